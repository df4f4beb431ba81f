/** What the user's commands do to a lane. Each answer says what will then really happen. */
import { clockText, counted, durationText } from "../base/format.ts";
import { ours, type Remedy, type Sentence, sentence } from "../base/remedy.ts";
import { abridge } from "../base/text.ts";
import { decide } from "./gate.ts";
import { type Change, hasStopCome, isLimited, isPaused, owesRound, type Receipt, setWork, standing } from "./lane.ts";
import { obstacleOf } from "./problems.ts";
import { forget } from "./reports.ts";
import { jobsBeforeStop } from "./steps.ts";
import { endJob, updateReceipt } from "./turn.ts";
import { addWord, STOP_WORD } from "./words.ts";

const MOST_QUEUED = 20;

/** A command, as its file in a lane's inbox has it. A `stop` or a `pause` with no `ms` is now, or has no end. */
export type Order =
  | { verb: "send"; text: string }
  | { verb: "stop" | "pause"; ms?: number }
  | { verb: "cancel" | "stop-never" | "resume" | "clear" | "uninstall" };
export type Command = Order & { id: string; at: number };

/** A step that Claude Code has been handed, with the id of its job. */
type Acting = { jobId?: string };

/** What a command is answered with. */
type Result = Sentence & Partial<Receipt>;

export const STOPPED = sentence("It is stopped.", ours("To start it again, run", "resume"));
export const PAUSED = sentence("It is paused.", ours("To end the pause, run", "resume"));

/** The start and the end of a job, on one line. */
export function beginningOf(text: string): string {
  return abridge(text.replace(/\s+/g, " "), 60);
}

function refusal(cause: string, advice?: string | Remedy): Result {
  return { ok: false, ...sentence(cause, advice) };
}

function send({ lane, notes }: Change, id: string, at: number, text: string): Result {
  const tooMany = `${MOST_QUEUED} jobs wait there already, so this one was not queued.`;
  if (lane.queue.length >= MOST_QUEUED) return refusal(tooMany, ours("See", "show"));
  lane.queue.push({ id, at, beginning: beginningOf(text) });
  notes.push({ event: "queued", reason: "send", text: "A job was queued." });
  return { job: "queued", text: "It is queued." };
}

/** Drops the jobs that wait, but for one that is already on its way to the model. Gives a sentence that names them. */
function dropJobs(change: Change, onItsWay?: string): string | undefined {
  const { lane, now, notes } = change;
  const why = "The job was taken back.";
  const queued = lane.queue.filter(({ id }) => id !== onItsWay);
  const names = queued.map(({ beginning }) => beginning);
  for (const { id } of queued) updateReceipt(lane, id, { job: "ended", at: now, ok: false, text: why });
  lane.queue = lane.queue.filter(({ id }) => id === onItsWay);
  if (lane.job?.isCutOff && (!onItsWay || lane.job.id !== onItsWay)) {
    names.unshift(beginningOf(lane.job.text));
    addWord(lane, { at: now, text: `I took this job back, so do not finish it: ${names[0]}`, note: "command" });
    if (/^\/loop\b/.test(lane.job.text) && owesRound(lane)) lane.round = undefined;
    if (/^\/goal\b/.test(lane.job.text)) {
      lane.goal = undefined;
      lane.isSyncOwed = true;
    }
    endJob(change, why);
  }
  if (names.length === 0) return;
  const taken = `${counted(names.length, "job")} ${names.length > 1 ? "were" : "was"} taken back`;
  notes.push({ event: "cancelled", reason: "command", text: `${taken}.` });
  return `${taken}: ${names.map((name) => `"${name}"`).join(", ")}.`;
}

/** Ends the work. From here on nothing starts a turn, and a later step deletes what Claude Code has scheduled. */
export function beginStop(change: Change): void {
  const { lane, now, notes } = change;
  const { round, crons, goal, stopped } = lane;
  const hadWork = round !== undefined || goal !== undefined || crons.length > 0;
  lane.stopAt = undefined;
  lane.stopped = { work: stopped && !hadWork ? stopped.work : { round, crons, goal }, holds: { missed: 0 } };
  setWork(lane, { crons: [] });
  lane.start = undefined;
  lane.isSyncOwed = true;
  if (lane.job) endJob(change, "The lane was stopped.");
  // An error that has just ended the last job for good is still to be reported.
  const isUntold = lane.outage?.final && !["api-error", "gave-up", "usage-limit"].some((code) => code in lane.reports);
  if (lane.outage && !isUntold) lane.outage = isLimited(lane, now) ? { ...lane.outage, final: "stopped" } : undefined;
  if (lane.clear?.waitsFor === "ask") lane.clear = undefined;
  if (lane.loop) lane.loop.endedAt ??= now;
  forget(lane, "not-restarted", "gave-up");
  addWord(lane, { at: now, text: STOP_WORD, note: "command" });
  const text = `The ${goal === undefined ? "loop" : "goal"} was stopped.`;
  if (hadWork) notes.push({ event: "ended", reason: "stop", text });
  // In the journal, the event `stop` is the Stop hook, so this verb's is `halt`.
  notes.push({ event: "halt", reason: "done", ...STOPPED });
}

function stop(change: Change, at: number, ms = 0, acting?: Acting): Result {
  const { lane, now, notes } = change;
  if (lane.stopped?.holds && lane.queue.length === 0) return { text: "It is stopped already." };
  lane.stopAt = at + ms;
  const later = `It stops in ${durationText(ms)}, at ${clockText(at + ms)}.`;
  notes.push({ event: "halt", reason: "command", text: ms > 0 ? later : "A stop was asked for." });
  if (ms > 0) return { text: later };
  if (lane.end) {
    const dropped = dropJobs(change) ?? "";
    beginStop(change);
    lane.end = { at: lane.end.at, how: "exit", isTold: true };
    return { text: `The work of the crashed lane was stopped, and is not started again. ${dropped}`.trim() };
  }
  const jobs = jobsBeforeStop(lane);
  const obstacle = obstacleOf(lane, now) ?? "";
  if (jobs > 0) {
    const cause = `It stops after ${counted(jobs, "job")} that you sent before. ${obstacle}`.trim();
    return sentence(cause, ours("To take back the jobs that wait, run", "send", "--cancel"));
  }
  if (lane.turn || acting) return { text: `It stops once no turn is under way. ${obstacle}`.trim() };
  beginStop(change);
  return STOPPED;
}

function takeStopBack({ lane, notes }: Change): Result {
  if (lane.stopAt === undefined) return lane.stopped ? STOPPED : { text: "No stop was still to come." };
  lane.stopAt = undefined;
  notes.push({ event: "halt", reason: "command", text: "The stop is taken back." });
  return { text: "The stop is taken back." };
}

function pause({ lane, now, notes }: Change, ms?: number): Result {
  const since = isPaused(lane, now) ? lane.pause?.since : undefined;
  lane.pause = { since: since ?? now, until: ms ? now + ms : Number.MAX_SAFE_INTEGER };
  lane.clear = undefined;
  lane.noted = {};
  if (lane.round?.lapse) {
    lane.round = undefined;
    lane.loop = { endedAt: now };
  }
  const said = ms ? sentence(`It is paused for ${durationText(ms)}.`) : PAUSED;
  notes.push({ event: "paused", reason: "command", ...said });
  return said;
}

function resume(change: Change): Result {
  const { lane, settings, now, notes } = change;
  const { stopped, end } = lane;
  if (isPaused(lane, now)) {
    lane.pause = undefined;
    notes.push({ event: "resumed", reason: "command", text: "The pause is over." });
    const stillStopped = "The pause is over, and the loop is still stopped.";
    if (stopped) return sentence(stillStopped, ours("To start it again, run", "resume"));
    if (!end || !settings.relaunch) return { text: "The pause is over." };
  }
  if (end) {
    if (!settings.relaunch) {
      return refusal("Claude Code is not running there.", ours("To see how to start it, run", "show"));
    }
    end.why = undefined;
    end.relaunch = "due";
    return { text: "Claude Code is being started again." };
  }
  if (hasStopCome(lane, now)) return takeStopBack(change);
  if (!stopped) return { text: "It was neither paused nor stopped." };

  const { round, crons, goal } = stopped.work;
  setWork(lane, { round: round && { prompt: round.prompt, began: round.began }, crons: standing(crons, now), goal });
  lane.stopped = undefined;
  lane.isSyncOwed = true;
  lane.tries = {};
  lane.start = { at: now, cause: "resume" };
  addWord(lane, { at: now, text: "I started again what I had stopped.", note: "command" });
  notes.push({ event: "resumed", reason: "stop", text: "What was stopped is started again." });
  if (!round && goal === undefined && lane.crons.length === 0) {
    return { text: "The stop is over. It had ended no work." };
  }
  const obstacle = obstacleOf(lane, now);
  return sentence(`What was stopped ${obstacle ? "will be" : "is"} started again.`, obstacle);
}

/** `next-cycle clear`: an idle lane is decided now, and a busy one at its next Stop. */
function forceClear({ lane, settings, now, notes }: Change): Result {
  if (settings.mode !== "on") return refusal(`Mode is ${settings.mode}.`, ours("First run", "config", "mode", "on"));
  if (isPaused(lane, now)) return refusal("It is paused.", ours("First run", "resume"));
  if (isLimited(lane, now)) return refusal("A clear would cancel its wait for a usage limit.", "Try again after that.");
  lane.clear = { waitsFor: "stop", delays: 0, isForced: true };
  lane.tries = {};
  notes.push({ event: "forced", reason: "command", text: "next-cycle clear was run." });
  if (lane.turn) return { text: "It will be cleared when this turn ends, once it has a fresh handoff." };

  const { handoff, view: { reading = { tokens: null, window: 0, windowSource: "guess" } } } = lane;
  const isFresh = handoff?.isCurrent && now - handoff.at < settings.handoffMaxAge * 1000;
  const facts = { reading, hasMod: true, stale: isFresh ? undefined : "there is no fresh handoff" };
  const { action, text, fix } = decide({ ...lane, round: undefined }, facts, settings, now);
  if (action === "pass" || action === "report") {
    lane.clear = undefined;
    return { ok: false, text, fix };
  }
  lane.clear.waitsFor = action === "clear" ? "us" : "ask";
  return { text: `${text} ${obstacleOf(lane, now) ?? ""}`.trim() };
}

/** With the gate gone, a clear would come with no briefing after it. A goal that we hold is still set going. */
function uninstall(change: Change): Result {
  const { lane } = change;
  const stopsLater = lane.stopAt !== undefined;
  const dropped = dropJobs(change);
  lane.clear = undefined;
  lane.stopAt = undefined;
  const losses = [stopsLater && "The stop that you had set is dropped, so the loop will now run on.", dropped];
  return { text: losses.filter(Boolean).join(" ") };
}

function carryOut(change: Change, command: Command, acting?: Acting): Result {
  switch (command.verb) {
    case "send":
      return send(change, command.id, command.at, command.text);
    case "cancel":
      return { text: dropJobs(change, acting?.jobId) ?? "No job was waiting." };
    case "stop":
      return stop(change, command.at, command.ms, acting);
    case "stop-never":
      return takeStopBack(change);
    case "pause":
      return pause(change, command.ms);
    case "resume":
      return resume(change);
    case "clear":
      return forceClear(change);
    case "uninstall":
      return uninstall(change);
  }
}

/** Carries a command out, and leaves its receipt in the lane. */
export function obey(change: Change, command: Command, acting?: Acting): void {
  const result = carryOut(change, command, acting);
  change.lane.receipts.push({ id: command.id, at: change.now, ok: true, ...result });
}
