/** What becomes of a lane when its process ends, and how another process takes it over. */
import { array, object, parseShallow } from "../core/json.ts";
import { counted } from "../base/format.ts";
import { shellWord } from "../base/remedy.ts";
import {
  type Change,
  DAY_MS,
  type End,
  hasStopCome,
  isUnattended,
  isWatched,
  type Lane,
  type Place,
  standing,
} from "./lane.ts";
import { whyNoRetry } from "./outage.ts";
import { type Problem, trouble } from "./reports.ts";
import { roundCommand } from "./schedule.ts";
import { jobsBeforeStop } from "./steps.ts";
import { endJob } from "./turn.ts";

const WEEK_MS = 7 * DAY_MS;
const CRON_LIFE_MS = 30 * DAY_MS;

/** The lane that a file holds; undefined if the file is damaged, or of another format. */
export function parseLane(text: string): Lane | undefined {
  const lane = parseShallow(text);
  const lists = [lane.crons, lane.queue, lane.clears, lane.history, lane.receipts, object(lane.context).words];
  const objects = [lane.place, lane.view, lane.tries, lane.noted, lane.reports];
  const isWhole = lists.every((value) => array(value) === value) && objects.every((value) => object(value) === value);
  return lane.v === 3 && isWhole ? lane as unknown as Lane : undefined;
}

/** Whether a lane's process has gone from under its work, and nobody has stopped that work since. */
export function hasCrashed(lane: Lane): boolean {
  return (lane.end?.how === "crash" || lane.end?.how === "signal") && isWatched(lane);
}

/** Claude Code has told the mod that it ends. */
export function onExit({ lane, now, notes }: Change, how: End["how"]): void {
  lane.end = { at: now, how };
  if (hasCrashed(lane)) return;
  const text = how === "moved" ? "The session was moved to the background." : "Claude Code was closed.";
  notes.push({ event: "exit", reason: how === "moved" ? how : "exit", text });
  if (how === "exit" && isUnattended(lane)) {
    notes.push({ event: "ended", reason: "exit", text: "Claude Code was closed, with its work unfinished." });
  }
}

/** For how long a dead lane is kept, for another process to take it over. */
export function keptMs(lane: Lane): number {
  if (lane.crons.length > 0 || lane.stopped?.work.crons.length) return CRON_LIFE_MS;
  if (isWatched(lane) || lane.stopped) return WEEK_MS;
  return lane.handoff || lane.pause ? DAY_MS : 0;
}

/** Claude Code's arguments for the same session. One that has had no reply yet is not saved, and nor is its model. */
export function resumeArguments({ place, context: { briefing } }: Lane): string[] {
  const model = briefing && place.model ? ["--model", place.model] : [];
  return ["--resume", briefing?.previous ?? place.session, ...model];
}

/** The problem of a crashed lane. */
export function crashProblem(lane: Lane): Problem {
  const why = lane.end?.why ?? "";
  const { project, permissionMode = "default" } = lane.place;
  const jobs = lane.queue.length + (lane.job?.id ? 1 : 0);
  const waiting = jobs > 0 ? ` ${counted(jobs, "job")} that you sent ${jobs > 1 ? "are" : "is"} waiting.` : "";
  const cause = `Claude Code has died.${waiting} ${why}`.trim();
  if (lane.end?.relaunch) return { code: "crashed", ...trouble(cause, "It is being started again."), mending: true };
  // `--continue` passes over a session that began with /loop, and `--resume` forgets the flags.
  const mode = permissionMode === "default" ? [] : ["--permission-mode", permissionMode];
  const command = ["claude", ...resumeArguments(lane), ...mode].map(shellWord).join(" ");
  const advice = `In a terminal on that machine, run \`cd ${shellWord(project)}\` and then \`${command}\`. ` +
    "Add any other flags that it was started with.";
  return { code: "crashed", ...trouble(cause, advice), sign: `by hand. ${why}` };
}

/** Whether a prompt in another Claude Code starts the loop or the goal that a dead lane has left unfinished. */
export function startsWorkOf(dead: Lane, prompt: string, now: number): boolean {
  const plain = (text: string): string => text.replace(/\s+/g, " ").trim().normalize();
  const { round, crons, goal } = dead;
  const starts = [round?.began, round && roundCommand(round.prompt), goal && `/goal ${goal}`];
  const isCron = prompt.startsWith("/loop") && crons.some((cron) => plain(prompt).endsWith(` ${plain(cron.prompt)}`));
  const isSame = isCron || starts.some((text) => text && plain(text) === plain(prompt));
  return isSame && isUnattended(dead) && now - (dead.end?.at ?? dead.view.at) < WEEK_MS;
}

/** The lane in `change` is a dead one, whose session the process at `place` has resumed or has got from `/bg`. */
export function onResumed(change: Change, place: Place): void {
  const { lane, settings, now, notes } = change;
  const { round, key, end } = lane;
  const age = now - (end?.at ?? lane.view.at);
  lane.key = `${place.pid}`;
  lane.place = { ...place, permissionMode: lane.place.permissionMode };
  lane.end = lane.turn = lane.clear = undefined;
  lane.tries = {};
  lane.view = { at: now, calls: [], progressAt: now };
  notes.push({ event: "start", reason: "resume", text: `It takes over from process ${key}.`, resumes: key });
  if (end?.relaunch === "started") {
    notes.push({ event: "relaunched", reason: "crash", text: "next-cycle started it again." });
  }
  if (end?.how === "moved") return;

  // Claude Code restores some crons, also ones that we had deleted, and never a wake-up.
  lane.isSyncOwed = true;
  lane.context.tasks = [];
  lane.crons = standing(lane.crons, now);
  if (round && !round.lapse) round.at = undefined;
  if (lane.job) lane.job.isCutOff = true;
  const hasStart = lane.job !== undefined || lane.goal !== undefined || (round !== undefined && !round.lapse);
  const why = age > DAY_MS ? "the crash was over a day ago" : whyNoRetry(settings) && "revive or mode is not on";
  // A stop that has come due meanwhile begins before anything is started, and keeps the work for `resume`.
  const isStopping = hasStopCome(lane, now) && jobsBeforeStop(lane) === 0;
  if (end?.how !== "exit" && (!why || isStopping)) {
    lane.start = { at: Math.max(now, lane.start?.cause === "limit" ? lane.start.at : 0), cause: "crash" };
    return;
  }
  if (lane.job) endJob(change, "Claude Code ended before the job did.");
  lane.round =
    lane.goal =
    lane.start =
    lane.outage =
      undefined;
  if (lane.loop) lane.loop.endedAt ??= now;
  // After an exit that someone meant, what Claude Code itself brings back is all that there is.
  if (end?.how === "exit" && !lane.stopped) {
    lane.crons = [];
    lane.isSyncOwed = undefined;
  }
  if (end?.how === "exit" || !hasStart) return;
  const cause = `Claude Code is back, but its work is not, as ${why}.`;
  lane.noted["not-restarted"] = trouble(cause, "To go on, send the loop, the goal or the job again.");
}
