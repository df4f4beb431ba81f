/** What the user's commands do to a lane. Each answer says what will then really happen. */
import { abridge, clockText, counted, durationText } from "../base/format.ts";
import { ours, type Sentence, sentence } from "../base/remedy.ts";
import { forceClear } from "./clearing.ts";
import { type Change, hasStopCome, isLimited, isPaused, owesRound, type Receipt } from "./lane.ts";
import { obstacleOf } from "./problems.ts";
import { jobsBeforeStop } from "./steps.ts";
import { endJob, updateReceipt } from "./turn.ts";
import { addWord, markStopped } from "./words.ts";

const MOST_QUEUED = 20;

/** A command, as its file in a lane's inbox has it. A `stop` or a `pause` with no `ms` is now, or has no end. */
export type Order =
  | { verb: "send"; text: string }
  | { verb: "stop" | "pause"; ms?: number }
  | { verb: "cancel" | "stop-never" | "resume" | "clear" | "uninstall" };
export type Command = Order & { id: string; at: number };

/** A step that Claude Code has been handed, with the id of its job. */
export type Acting = { jobId?: string };

/** What a command is answered with. */
export type Answer = Sentence & Partial<Receipt>;

export const STOPPED = sentence("It is stopped.", ours("To start it again, run", "resume"));
export const PAUSED = sentence("It is paused.", ours("To end the pause, run", "resume"));

/** The start and the end of a job, on one line. */
export function beginningOf(text: string): string {
  return abridge(text.replace(/\s+/g, " "), 60);
}

function send({ lane, notes }: Change, id: string, at: number, text: string): Answer {
  if (lane.queue.length >= MOST_QUEUED) {
    const cause = `${MOST_QUEUED} jobs wait there already, so this one was not queued.`;
    return { ok: false, ...sentence(cause, ours("See", "show")) };
  }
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
    if (/^\/goal\b/.test(lane.job.text)) Object.assign(lane, { goal: undefined, isSyncOwed: true });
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
  Object.assign(lane, { round: undefined, crons: [], goal: undefined, start: undefined, isSyncOwed: true });
  if (lane.job) endJob(change, "The lane was stopped.");
  // An error that has just ended the last job for good is still to be reported.
  const isUntold = lane.outage?.final && !["api-error", "gave-up", "usage-limit"].some((code) => code in lane.reports);
  if (lane.outage && !isUntold) lane.outage = isLimited(lane, now) ? { ...lane.outage, final: "stopped" } : undefined;
  if (lane.clear?.waitsFor === "ask") lane.clear = undefined;
  if (lane.loop) lane.loop.endedAt ??= now;
  delete lane.noted["not-restarted"];
  delete lane.noted["gave-up"];
  markStopped(lane, now);
  const text = `The ${goal === undefined ? "loop" : "goal"} was stopped.`;
  if (hadWork) notes.push({ event: "ended", reason: "stop", text });
  notes.push({ event: "halt", reason: "done", ...STOPPED });
}

function stop(change: Change, at: number, ms = 0, acting?: Acting): Answer {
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

function takeStopBack({ lane, notes }: Change): Answer {
  if (lane.stopAt === undefined) return lane.stopped ? STOPPED : { text: "No stop was still to come." };
  lane.stopAt = undefined;
  notes.push({ event: "halt", reason: "command", text: "The stop is taken back." });
  return { text: "The stop is taken back." };
}

function pause({ lane, now, notes }: Change, ms?: number): Answer {
  const since = isPaused(lane, now) ? lane.pause?.since : undefined;
  lane.pause = { since: since ?? now, until: ms ? now + ms : Number.MAX_SAFE_INTEGER };
  lane.clear = undefined;
  lane.noted = {};
  if (lane.round?.lapse) [lane.round, lane.loop] = [undefined, { endedAt: now }];
  const said = ms ? sentence(`It is paused for ${durationText(ms)}.`) : PAUSED;
  notes.push({ event: "paused", reason: "command", ...said });
  return said;
}

function resume(change: Change): Answer {
  const { lane, settings, now, notes } = change;
  const { stopped, end } = lane;
  if (isPaused(lane, now)) {
    lane.pause = undefined;
    notes.push({ event: "resumed", reason: "command", text: "The pause is over." });
    const stillStopped = "The pause is over, and the loop is still stopped.";
    if (stopped) return sentence(stillStopped, ours("To start it again, run", "resume"));
    if (!end || !settings.relaunch) return { text: "The pause is over." };
  }
  if (end && !settings.relaunch) {
    return { ok: false, ...sentence("Claude Code is not running there.", ours("To see how to start it, run", "show")) };
  }
  if (end) {
    end.relaunch = "due";
    return { text: "Claude Code is being started again." };
  }
  if (hasStopCome(lane, now)) return takeStopBack(change);
  if (!stopped) return { text: "It was neither paused nor stopped." };

  const { round, crons, goal } = stopped.work;
  const standing = crons.filter(({ recurring, nextFireAt = 0 }) => recurring || nextFireAt > now);
  Object.assign(lane, { stopped: undefined, crons: standing, goal, isSyncOwed: true, tries: {} });
  lane.round = round && { prompt: round.prompt, began: round.began };
  lane.start = { at: now, cause: "resume" };
  addWord(lane, { at: now, text: "I started again what I had stopped.", note: "command" });
  notes.push({ event: "resumed", reason: "stop", text: "What was stopped is started again." });
  if (!round && goal === undefined && standing.length === 0) return { text: "The stop is over. It had ended no work." };
  const obstacle = obstacleOf(lane, now);
  return {
    text: obstacle ? `What was stopped will be started again. ${obstacle}` : "What was stopped is started again.",
  };
}

/** With the gate gone, a clear would come with no briefing after it. A goal that we hold is still set going. */
function uninstall(change: Change): Answer {
  const { lane } = change;
  const stopsLater = lane.stopAt !== undefined;
  const dropped = dropJobs(change);
  lane.clear = undefined;
  lane.stopAt = undefined;
  const losses = [stopsLater && "The stop that you had set is dropped, so the loop will now run on.", dropped];
  return { text: losses.filter(Boolean).join(" ") };
}

function answerTo(change: Change, command: Command, acting?: Acting): Answer {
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
  const answer = answerTo(change, command, acting);
  change.lane.receipts.push({ id: command.id, at: change.now, ok: true, ...answer });
}
