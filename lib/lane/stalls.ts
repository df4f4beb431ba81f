/** The watch: what the worker's look at a lane means. Only time in which the machine was awake counts as waiting. */
import type { Change, TickFacts } from "./events.ts";
import { driversFor, jobOf, landJob, onJobFailed, retryDrivers, takeBack } from "./jobs.ts";
import { freshFrom, isLimited, isUnattended, LIMIT_GRACE_MS, phaseOf } from "./lane.ts";
import { START_UP_MS, watchOutage } from "./outage.ts";
import { dismiss, openReports, recover, report, STALLS } from "./reports.ts";
import { cancelPending, clearObstacle, withdraw } from "./request.ts";
import { endLoop, setCrons } from "./schedule.ts";
import { REPORTS } from "./sentences.ts";

/** A lane that has been idle this long has run every hook of its last turn, and all that was sent to it. */
const SETTLED_MS = 5000;
/** A session that Claude Code began to clear this long ago, and that is still there, is not going to end. */
const ENDING_MS = 60_000;
const HEARTBEAT_MS = 300_000;

/** How long it is since the latest of some times, leaving out a time in which the machine slept. */
type Waited = (...times: number[]) => number;

/** The worker has looked at its lane. */
export function onTick(change: Change, facts: TickFacts): void {
  const { lane, now } = change;
  const { settings, activity, means } = facts;
  // The machine may have slept, or the lane moved on, since the look.
  if (Math.abs(now - activity.at) > SETTLED_MS || Math.max(lane.promptAt, lane.stopAt) !== activity.hookAt) return;
  const waited: Waited = (...times) => now - Math.max(facts.awakeSince, ...times);

  if (settings.mode !== "on") cancelPending(change, "off");
  followSession(change, facts, waited);
  settleAttempt(change, facts, waited);
  expireRequest(change, facts);
  retryDrivers(change, settings, means);
  if (settings.mode === "off" || lane.released) return;
  if (phaseOf(lane, now) !== "paused") {
    watchOutage(change, settings, means);
    watchHooks(change, facts, waited);
    watchDialog(change, facts, waited);
    watchJob(change, facts, waited);
    watchRound(change, facts, waited);
  }
  beat(change, facts);
}

/** Follows what no hook tells of: an interrupt, a goal that was met or removed, and a rewind. */
function followSession(change: Change, { activity }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  if (lane.endingAt && waited(lane.endingAt) >= ENDING_MS) lane.endingAt = undefined;
  if (lane.goal !== undefined && lane.goalState !== "lost" && activity.goal === null) {
    lane.goal = undefined;
    lane.goalState = undefined;
    dismiss(change, "goal-paused", "goal-no-driver");
  }
  if (lane.outage?.stopped === "goal" && lane.goal === undefined) lane.outage.stopped = undefined;
  if (activity.dialog === "menu" && lane.request && !lane.attempt) {
    cancelPending(change, "rewind");
    lane.request = undefined;
    lane.staleBefore = now;
  }
  if (activity.state !== "idle" || waited(activity.since) < SETTLED_MS) return;
  if (lane.busy) {
    lane.busy = false;
    lane.inRound = undefined;
    lane.continuedByUs = undefined;
    // Whoever interrupted a try wants no more of them.
    if (lane.outage?.nextAt === undefined) lane.outage = undefined;
    if (lane.crons.length === 0 && !lane.outage && !lane.lostCrons?.length) endLoop(lane, now, false);
  }
  const isUnderWay = lane.request?.phase === "requested" || lane.request?.marker || lane.attempt || lane.pendingPrompt;
  if (!isUnderWay) cancelPending(change, "interrupt");
}

/** Judges what a driver has sent by what Claude Code has done since. */
function settleAttempt(change: Change, { activity }: TickFacts, waited: Waited): void {
  const { lane, notes } = change;
  const { attempt } = lane;
  if (!attempt || lane.endingAt) return;
  if (activity.state !== "idle" || activity.queued || waited(attempt.at, activity.since) < SETTLED_MS) return;
  const { job, driver } = attempt;
  const isSinceSending = (time: number): boolean => time >= attempt.at && time <= change.now;
  const hadTurn = isSinceSending(activity.seenAt);
  // With the hooks gone, nothing tells our prompt from another.
  if (hadTurn && job.kind !== "clear" && lane.promptAt < attempt.at) return landJob(change);
  // A prompt that came just before the send makes the mod drop its order, which is no failure.
  const wasQuiet = !hadTurn && !isSinceSending(activity.repliedAt);
  if (attempt.sent && wasQuiet) return onJobFailed(change, { type: "job-failed", job, driver, failure: "no-effect" });
  takeBack(change, job);
  if (job.kind === "clear") notes.push({ event: "unsent", reason: "lost", text: "The clear did not arrive." });
}

/** Gives up a request whose handoff has grown too old, or that keeps a goal waiting. */
function expireRequest(change: Change, { settings }: TickFacts): void {
  const { lane, now, notes } = change;
  const { request } = lane;
  if (!request || lane.attempt || lane.endingAt || (request.phase === "sent" && !request.marker)) return;
  const isStale = now - freshFrom(request) >= settings.handoffMaxAge * 1000;
  const keepsGoalWaiting = lane.goalState === "held" && now - request.at >= settings.stallAfter * 1000;
  if (!isStale && !keepsGoalWaiting) return;
  const cause = request.marker ? "marker" : lane.obstacle;
  if (cause && cause !== "busy" && cause !== "no-driver" && cause !== "dialog" && !isLimited(lane, now)) {
    report(change, "overdue", REPORTS.overdue(now - (lane.dueSince ?? request.at), cause));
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

function watchDialog(change: Change, { activity, settings }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  if (!activity.dialog) return recover(change, "dialog");
  const matters = isUnattended(lane) || lane.dueSince !== undefined;
  if (!matters || waited(activity.since) < settings.stallAfter * 1000) return;
  report(change, "dialog", REPORTS.dialog(activity.dialog, now - activity.since));
}

/** Reports a job that no driver can do, or that something has held up for too long. */
function watchJob(change: Change, { settings, means, activity }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  const patience = settings.stallAfter * 1000;
  const { request, obstacle } = lane;
  if (request?.marker && activity.state === "idle" && waited(request.at) >= patience) {
    report(change, "overdue", REPORTS.overdue(now - (lane.dueSince ?? request.at), "marker"));
  }
  if (lane.lostCrons?.length && settings.mode === "observe") {
    report(change, "not-restarted", REPORTS.notRestarted("round", "observing"));
  }
  const job = jobOf(lane, settings, now);
  if (!job) return clearObstacle(lane);
  if (lane.attempt) return;

  const failed = lane.failedDrivers?.at(-1);
  const noDriver = driversFor(lane, job.kind, settings, means).length === 0;
  const isStarting = lane.outage?.cause === "restart" || lane.lostCrons?.length;
  if (noDriver && failed && !(isStarting && waited(failed.at) < START_UP_MS)) {
    report(change, "driver", REPORTS.driver(failed.driver, failed.failure));
  }
  // With no way to ask for it, the next step or the handoff waits for the user's next prompt.
  if (noDriver && !failed && job.kind === "prompt") lane.pendingPrompt = undefined;
  if (noDriver && lane.goalState === "held") withdraw(change, "goal");

  if (!obstacle || obstacle === "busy" || obstacle === "dialog" || waited(lane.obstacleSince ?? now) < patience) return;
  if (obstacle === "no-box" && isStarting && waited(lane.obstacleSince ?? now) < START_UP_MS) return;
  if (obstacle === "no-driver" && (failed || job.kind === "revive" || job.kind === "finish-job")) return;
  if (job.kind === "clear") report(change, "overdue", REPORTS.overdue(now - (lane.dueSince ?? now), obstacle));
  else report(change, "unprompted", REPORTS.unprompted(obstacle));
}

/** Reports a round that has not come, and a goal that has stopped. Neither is restarted: a person may have meant it. */
function watchRound(change: Change, { settings, activity }: TickFacts, waited: Waited): void {
  const { lane, now } = change;
  // Claude Code itself takes a second or so to start a round.
  const patience = Math.max(settings.stallAfter * 1000, SETTLED_MS);
  const phase = phaseOf(lane, now);
  if (activity.state !== "idle" || activity.queued || lane.reports["hooks-gone"]) return;
  if (phase === "limited" || phase === "working" || phase === "asking" || phase === "stopped") return;

  const isAtWork = phase !== "resting" || lane.tasks.length > 0 || lane.crons.length > 0;
  if (lane.goal !== undefined && !isAtWork && waited(activity.since) >= patience) {
    report(change, "goal-paused", REPORTS.goalPaused(now - activity.since));
  }

  const due = Math.min(lane.wakeAt ?? Infinity, lane.vanishedAt ?? Infinity);
  const limitEnd = lane.outage?.cause === "limit" ? lane.outage.since + LIMIT_GRACE_MS : 0;
  if (waited(due, limitEnd, activity.since) < patience) return;
  report(change, "wake-late", REPORTS.wakeLate(now - due));
  setCrons(lane, lane.crons.filter((cron) => cron.recurring || (cron.at ?? 0) > now), now);
  lane.vanishedAt = undefined;
  if (lane.wakeAt !== undefined && lane.wakeAt <= now) lane.wakeAt = undefined;
  if (lane.crons.length === 0) endLoop(lane, now, false);
}

/** Lets targets that listen for it know that a loop is alive and well. */
function beat({ lane, now, effects }: Change, { settings }: TickFacts): void {
  const isWanted = settings.notify.some((target) => target.events.includes("heartbeat"));
  const isHealthy = isUnattended(lane) && !openReports(lane).some((code) => STALLS.includes(code));
  if (!isWanted || !isHealthy || Math.abs(now - (lane.heartbeatAt ?? 0)) < HEARTBEAT_MS) return;
  lane.heartbeatAt = now;
  effects.push({ type: "heartbeat" });
}
