/** What the worker's look at a lane means: what no hook told of, what became of our jobs, and what is to be reported. */
import type { Scheduling } from "../claude/turn.ts";
import { driversFor, onJobFailed, retryDrivers, takeBack } from "./attempts.ts";
import type { Change, TickFacts } from "./events.ts";
import { jobOf, landJob } from "./jobs.ts";
import {
  endTurn,
  freshFrom,
  isLimited,
  isStarting,
  isUnattended,
  type Lane,
  mayTell,
  type Report,
  SETTLED_MS,
  START_UP_MS,
  whyNotAct,
} from "./lane.ts";
import { watchOutage } from "./outage.ts";
import { awakeFor, check, watchProgress } from "./progress.ts";
import { isStall, openReports, recover, report } from "./reports.ts";
import { cancelPending, clearObstacle, withdraw } from "./request.ts";
import { cronsAfter, fateOfRound, setCrons, settleLoop } from "./schedule.ts";
import { REPORTS } from "./sentences.ts";
import { followGoal } from "./turn.ts";

/** A session that Claude Code began to clear this long ago, and that is still there, is not going to end. */
const ENDING_MS = 60_000;

/** How long it is since the latest of some times, leaving out any time in which the machine slept. */
type Waited = (...times: number[]) => number;

/** The worker has looked at its lane. */
export function onTick(change: Change, facts: TickFacts): void {
  const { lane, now } = change;
  const { settings, activity, means } = facts;
  // The machine may have slept, or the lane moved on, since the look.
  const hasMovedOn = Math.max(lane.promptAt, lane.stopAt) !== activity.hookAt || lane.session !== activity.session;
  if (hasMovedOn || Math.abs(now - activity.at) > SETTLED_MS) return;
  const waited: Waited = (...times) => awakeFor(facts.awake, ...times);

  if (settings.mode !== "on") cancelPending(change, "off");
  followSession(change, facts, waited);
  settleAttempt(change, facts, waited);
  expireRequest(change, facts, waited);
  retryDrivers(change, settings, means);
  const why = whyNotAct(lane, settings, now);
  lane.unsaid = why === "paused" ? unsaidOf(change, facts, waited) : undefined;
  if (mayTell(lane, settings, now)) watch(change, facts, waited);
  if (why !== "released") check(change, facts);
}

function watch(change: Change, facts: TickFacts, waited: Waited): void {
  watchOutage(change, facts.settings, facts.means);
  watchHooks(change, facts, waited);
  watchDrivers(change, facts, waited);
  watchProgress(change, facts);
}

/** What the watch would report of a paused lane. It is tried on a copy, and its first words are kept. */
function unsaidOf({ lane, now }: Change, facts: TickFacts, waited: Waited): Report | undefined {
  const trial: Change = { lane: structuredClone({ ...lane, pausedUntil: undefined }), now, notes: [], effects: [] };
  watch(trial, facts, waited);
  const code = openReports(trial.lane).find(isStall);
  return code && (lane.unsaid ?? trial.lane.reports[code]);
}

/** Follows what no hook tells of: a turn that was cut off, a goal that has ended, and a rewind. */
function followSession(change: Change, { activity, scheduling }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  if (lane.endingAt && waited(lane.endingAt) >= ENDING_MS) lane.endingAt = undefined;
  if (lane.goal !== undefined) followGoal(change, activity.goal);
  if (lane.outage?.stopped === "goal" && lane.goal === undefined) lane.outage.stopped = undefined;
  if (activity.dialog === "menu" && lane.request && !lane.attempt) {
    cancelPending(change, "rewind");
    lane.request = undefined;
    lane.staleBefore = now;
  }
  if (activity.state !== "idle" || waited(activity.since) < SETTLED_MS) return;
  if (lane.busy && scheduling) settleCutOff(change, scheduling, activity.repliedAt >= lane.promptAt);
  if (!lane.outage?.job) lane.inJob = undefined;
  const isUnderWay = lane.request?.phase === "requested" || lane.request?.marker || lane.attempt || lane.pendingPrompt;
  if (!isUnderWay) cancelPending(change, "interrupt");
}

/** A turn has ended with no Stop and no error: by Escape, a refusal in a dialog, or another tool's hook. */
export function settleCutOff(change: Change, scheduling: Scheduling, wasAnswered: boolean): void {
  const { lane, now } = change;
  const { wakeAt } = lane;
  const crons = cronsAfter(lane, scheduling);
  const fate = fateOfRound(lane, crons, scheduling, endTurn(lane));
  setCrons(lane, crons, now);
  // A round that got no reply is still owed.
  if (!wasAnswered && wakeAt && lane.wakeAt) lane.wakeAt = Math.min(wakeAt, lane.wakeAt);
  // Whoever interrupted a try wants no more of them.
  if (lane.outage?.nextAt === undefined && !isLimited(lane, now)) lane.outage = undefined;
  if (fate === "ended" && lane.outage) lane.outage.stopped = undefined;
  const isRetried = lane.outage?.stopped === "round";
  settleLoop(change, fate === "goes-on" || fate === "ended" ? fate : isRetried ? "goes-on" : "interrupted");
}

/** Judges what a driver has sent by what Claude Code has done since. */
function settleAttempt(change: Change, { activity }: TickFacts, waited: Waited): void {
  const { lane, notes } = change;
  const { attempt } = lane;
  if (!attempt || lane.endingAt) return;
  if (activity.state !== "idle" || activity.queued || waited(attempt.at, activity.since) < SETTLED_MS) return;
  const { job, driver } = attempt;
  const isSinceSending = (time: number): boolean => time >= attempt.at && time <= change.now;
  // A clock that has stepped back can date an earlier prompt after the sending.
  const hadTurn = isSinceSending(activity.seenAt) && activity.seenAt !== attempt.seenAt;
  // With the hooks gone, nothing tells our prompt from another. Nor may a job run twice if Claude Code has reworded it.
  const isUnknown = job.kind === "send"
    ? attempt.sent && !attempt.overtaken
    : job.kind !== "clear" && lane.promptAt < attempt.at;
  if (hadTurn && isUnknown) return landJob(change);
  // A prompt that came just before the send makes the mod drop its order, which is no failure.
  const wasQuiet = !hadTurn && !isSinceSending(activity.repliedAt);
  if (attempt.sent && wasQuiet) return onJobFailed(change, { type: "job-failed", job, driver, failure: "no-effect" });
  takeBack(change, job);
  if (job.kind === "clear") notes.push({ event: "unsent", reason: "lost", text: "The clear did not arrive." });
}

/** Gives up a request whose handoff has grown too old, or that keeps a goal waiting. */
function expireRequest(change: Change, { settings, activity }: TickFacts, waited: Waited): void {
  const { lane, now, notes } = change;
  const { request } = lane;
  if (!request || lane.attempt || lane.endingAt) return;
  const isStale = now - freshFrom(request) >= settings.handoffMaxAge * 1000;
  if (request.phase === "sent" && !request.marker) {
    // A clear that has not come by now never will, and a later one is not ours.
    if (!isStale || activity.state !== "idle" || activity.queued || waited(activity.since) < SETTLED_MS) return;
    lane.request = undefined;
    notes.push({ event: "withdrawn", reason: "stale", text: "The clear that was sent has not come." });
    return;
  }
  const keepsGoalWaiting = lane.goalState === "held" && now - request.at >= settings.stallAfter * 1000;
  if (!isStale && !keepsGoalWaiting) return;
  const cause = request.marker ? "marker" : delayOf(lane);
  if (cause && !isLimited(lane, now)) {
    report(change, "overdue", REPORTS.overdue(lane.dueSince ?? request.at, cause));
  }
  withdraw(change, isStale ? "stale" : "goal");
  if (!request.marker) return;
  request.marker = undefined;
  notes.push({ event: "marker", reason: "stale", text: "Removed the marker: no script has used it in time." });
}

function watchHooks(change: Change, { activity, wired, settings }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  if (wired) lane.wired = true;
  if (wired && lane.unwiredSince) recover(change, "hooks-gone");
  lane.unwiredSince = lane.wired && !wired ? lane.unwiredSince ?? now : undefined;
  const patience = Math.min(SETTLED_MS, settings.stallAfter * 1000);
  const unwired = lane.unwiredSince !== undefined && waited(lane.unwiredSince) >= patience;
  // A whole turn has come and gone, and no hook has run.
  const hadTurn = activity.finished && activity.repliedAt > activity.hookAt;
  const unseen = hadTurn && activity.state === "idle" && waited(activity.since) >= SETTLED_MS;
  if (isUnattended(lane) && (unwired || unseen)) report(change, "hooks-gone", REPORTS.hooksGone());
}

/** What holds a clear up, where no other report would tell of it. */
function delayOf({ obstacle, busy, tasks }: Lane) {
  if (obstacle === "busy") return !busy && tasks.length > 0 ? "task" : undefined;
  return obstacle === "dialog" || obstacle === "no-driver" ? undefined : obstacle;
}

/** Reports a job that no driver can do, and a clear that something has held up for too long. */
function watchDrivers(change: Change, { settings, means, activity }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  const patience = settings.stallAfter * 1000;
  const { request } = lane;
  if (request?.marker && activity.state === "idle" && waited(request.at) >= patience) {
    report(change, "overdue", REPORTS.overdue(lane.dueSince ?? request.at, "marker"));
  }
  if (lane.lostCrons?.length && settings.mode === "observe") {
    report(change, "not-restarted", REPORTS.notRestarted("round", "observing"));
  }
  const job = jobOf(lane, settings, now);
  if (!job) return clearObstacle(lane);
  if (lane.attempt) return;

  const failed = lane.failedDrivers?.at(-1);
  const noDriver = driversFor(lane, job.kind, settings, means).length === 0;
  if (noDriver && failed && !(isStarting(lane) && waited(failed.at) < START_UP_MS)) {
    report(change, "driver", REPORTS.driver(failed.driver, failed.failure));
  }
  // With no way to ask for it, the next step or the handoff waits for the user's next prompt.
  if (noDriver && !failed && job.kind === "prompt") lane.pendingPrompt = undefined;
  if (noDriver && lane.goalState === "held") withdraw(change, "goal");

  const cause = lane.obstacle === "no-driver" && !failed ? "no-driver" : delayOf(lane);
  if (job.kind === "clear" && cause && waited(lane.obstacleSince ?? now) >= patience) {
    report(change, "overdue", REPORTS.overdue(lane.dueSince ?? now, cause));
  }
}
