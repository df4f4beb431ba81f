/**
 * The watch's one rule: watched work owes its next sign of progress by some time, and is late after it, whatever the
 * cause. A cause that is known only chooses the words.
 */
import type { Settings } from "../config/settings.ts";
import type { Change, Span, TickFacts } from "./events.ts";
import { jobOf } from "./jobs.ts";
import {
  hasStopCome,
  isStarting,
  isWatched,
  type Lane,
  LIMIT_GRACE_MS,
  type Report,
  type ReportCode,
  SETTLED_MS,
  START_UP_MS,
} from "./lane.ts";
import { closeAt, isStall, KINDS, openReports, recover, report } from "./reports.ts";
import { setCrons, settleLoop } from "./schedule.ts";
import { REPORTS } from "./sentences.ts";

/** A turn may be silent for this many times `stallAfter`. */
const IN_TURN = 3;
/** A goal owes a tool call that succeeds once in so many Stops. */
export const GOAL_STOPS = 10;
/** The worker records this often that it watches, and with that sends the heartbeat. */
const CHECK_MS = 300_000;

/** For how long the machine has been awake since the latest of some times that have passed. */
export function awakeFor(spans: Span[], ...times: number[]): number {
  const since = (time: number): number => {
    const index = spans.findLastIndex(({ from, to }) => from <= time && time <= to);
    const counted = index < 0 ? spans.filter(({ from }) => from > time) : spans.slice(index);
    return counted.reduce((sum, { from, to }) => sum + to - from, 0) - (time - (spans[index]?.from ?? time));
  };
  return Math.min(...times.map(since));
}

/** What the work owes next. It is owed from the latest of the times in `since`, and may take `within` milliseconds. */
interface Debt {
  what: "answer" | "progress" | "prompt" | "round" | "goal";
  since: number[];
  within: number;
}

/** `stallAfter` for a round or a turn. Claude Code itself takes a second or so to start one. */
function patienceOf({ stallAfter }: Settings): number {
  return Math.max(stallAfter * 1000, SETTLED_MS);
}

/** What a lane owes; undefined if it is not watched, or if nothing is due yet. */
function owed(lane: Lane, { settings, activity, progress }: TickFacts, now: number): Debt | undefined {
  const stallAfter = settings.stallAfter * 1000;
  const patience = patienceOf(settings);
  const { outage, obstacle, obstacleSince = now } = lane;
  const job = jobOf(lane, settings, now);
  const isOurTurn = job !== undefined && job.kind !== "clear";
  const moveOn = (...times: number[]): Debt => (
    { what: "progress", since: [progress.at, ...times], within: IN_TURN * patience + progress.toolMs }
  );

  if (activity.dialog && (isWatched(lane) || lane.dueSince)) {
    return { what: "answer", since: [activity.since], within: stallAfter };
  }
  if (isOurTurn && obstacle && obstacle !== "busy" && obstacle !== "dialog" && !lane.attempt) {
    const within = isStarting(lane) && obstacle !== "draft" ? Math.max(stallAfter, START_UP_MS) : stallAfter;
    return { what: "prompt", since: [obstacleSince], within };
  }
  if (!isWatched(lane)) return;
  if (activity.state === "busy") return moveOn(activity.busySince);
  if (activity.queued || lane.busy) return moveOn(activity.since);

  const limitEnd = outage?.cause === "limit" ? outage.since + LIMIT_GRACE_MS : 0;
  const retryAt = outage?.stopped || outage?.job ? outage.nextAt : undefined;
  const roundAt = Math.min(lane.wakeAt ?? Infinity, lane.vanishedAt ?? Infinity);
  if (limitEnd > now || (retryAt ?? 0) > now) return;
  if (isOurTurn || retryAt || (lane.goalState && roundAt > now)) {
    return moveOn(activity.since, retryAt ?? 0, limitEnd, lane.pausedAt ?? 0, lane.pausedUntil ?? 0);
  }
  if (roundAt <= now) return { what: "round", since: [roundAt, limitEnd, activity.since], within: patience };
  // After a fault at Stop, what that turn scheduled is unknown.
  if (roundAt < Infinity || (lane.reports.fault && lane.goal === undefined)) return;
  if (lane.goal === undefined || lane.tasks.length > 0) return moveOn(activity.since, limitEnd);
  return { what: "goal", since: [activity.since, limitEnd], within: patience };
}

/** The report for a debt that is overdue. */
function wordsFor(lane: Lane, debt: Debt, { activity, progress }: TickFacts): [ReportCode, Report] {
  switch (debt.what) {
    case "answer":
      return ["dialog", REPORTS.dialog(lane, activity.dialog ?? "menu", progress.tool)];
    case "prompt":
      return ["unprompted", REPORTS.unprompted(lane.obstacle ?? "no-driver")];
    case "round":
      return ["wake-late", REPORTS.wakeLate(activity.cutOffBy)];
    case "goal":
      return ["goal-paused", REPORTS.goalPaused()];
    case "progress":
      return ["no-progress", REPORTS.noProgress(activity.state === "busy" ? "turn" : "idle")];
  }
}

/** Reports work that is late. Nothing is interrupted or started again for it: a person may have meant it. */
export function watchProgress(change: Change, facts: TickFacts): void {
  const { lane, now } = change;
  const { settings, activity, progress, awake } = facts;
  if (!activity.dialog) recover(change, "dialog");
  if ((lane.barrenStops ?? 0) >= GOAL_STOPS) report(change, "no-progress", REPORTS.goalSpins(GOAL_STOPS));
  else if (Math.abs(now - progress.at) < patienceOf(settings)) closeAt(change, "progress");

  const debt = owed(lane, facts, now);
  if (!debt || awakeFor(awake, ...debt.since) < debt.within) return;
  // One stall is told once. A usage limit promised that the work would go on, so it excuses nothing after its end.
  const isTold = openReports(lane).some((code) => isStall(code) && code !== "usage-limit");
  const needsHand = debt.what === "answer" || (debt.what === "prompt" && lane.obstacle !== "no-driver");
  if (isTold && !needsHand) return;
  const [code, words] = wordsFor(lane, debt, facts);
  report(change, code, { ...words, since: Math.min(now, Math.max(...debt.since)) });
  // A stop is not done while that round may yet come.
  if (debt.what === "round" && !hasStopCome(lane, now)) forgetLateRound(change);
}

function forgetLateRound(change: Change): void {
  const { lane, now } = change;
  setCrons(lane, lane.crons.filter((cron) => cron.recurring || (cron.at ?? 0) > now), now);
  lane.vanishedAt = undefined;
  settleLoop(change, "dropped");
}

/** How a lane's work is doing. */
export type Health = "well" | "late" | "stopped" | "unwatched";

/** The one judgement that `status`, `report` and the heartbeat go by. `well` takes a hook or a worker that saw it so. */
export function healthOf(lane: Lane, now: number): Health {
  const troubles = openReports(lane).map((code) => KINDS[code].work);
  if (lane.end?.crashed || troubles.includes("stopped")) return "stopped";
  if (lane.unsaid || troubles.includes("late")) return "late";
  const isSeen = now - lastSeen(lane) < 2 * CHECK_MS || !lane.pid;
  return isSeen || !isWatched(lane) ? "well" : "unwatched";
}

/** When a hook or the worker last looked at a lane. */
export function lastSeen({ checkedAt = 0, promptAt, stopAt }: Lane): number {
  return Math.max(checkedAt, promptAt, stopAt);
}

/** Records that the work is well, and lets the targets that listen for it know. */
export function check({ lane, now, effects }: Change, { settings }: TickFacts): void {
  if (!isWatched(lane) || Math.abs(now - (lane.checkedAt ?? 0)) < CHECK_MS) return;
  if (healthOf({ ...lane, checkedAt: now }, now) !== "well") return;
  lane.checkedAt = now;
  const isWanted = settings.mode !== "off" && settings.notify.some((target) => target.events.includes("heartbeat"));
  if (isWanted) effects.push({ type: "heartbeat" });
}
