/** API errors and usage limits: what they stop, when it is tried again, and when the user is told. */
import type { Settings } from "../config/settings.ts";
import { canPrompt } from "./attempts.ts";
import type { Change, EventOf, FailureFacts, Means, StopFacts } from "./events.ts";
import {
  endTurn,
  hasLeft,
  isPaused,
  isUnattended,
  isWatched,
  type Lane,
  LIMIT_GRACE_MS,
  mayAct,
  mayTell,
  type Outage,
  START_UP_MS,
} from "./lane.ts";
import { closeAt, dismiss, report } from "./reports.ts";
import { cancelPending, requestClear } from "./request.ts";
import { cronsAfter, fateOfRound, setCrons, settleLoop } from "./schedule.ts";
import { type NoRevival, REPORTS, type Work } from "./sentences.ts";

const FIRST_WAIT_MS = 60_000;
const LONGEST_WAIT_MS = 1_800_000;
const GIVE_UP_MS = 12 * 3_600_000;
/** The user is told when this many tries have failed. */
const QUIET_TRIES = 3;
/** A conversation that the API has refused this often in a row is cleared, but not twice within the hour. */
const REFUSALS = 3;
const RESCUE_EVERY_MS = 3_600_000;

/** A turn has ended in an API error. A self-paced round that fails has scheduled no next one. */
export function onTurnFailed(change: Change, event: EventOf<"turn-failed">): void {
  const { lane, now } = change;
  cancelPending(change, "api-error");
  const hasNewTurn = lane.promptAt > event.facts.promptAt;
  const wasRound = hasNewTurn ? lane.inRound : endTurn(lane);
  lane.stopAt = now;
  lane.stopPosition = event.facts.position;
  lane.told = lane.told?.filter((what) => what !== "schedule");
  recordFailure(change, event, whatStopped(change, event.facts, wasRound));
}

/** The same for a session that was cleared before its hook could tell. The new session's turn is left as it is. */
export function onEarlierTurnFailed(change: Change, event: EventOf<"turn-failed">): void {
  const { lane } = change;
  const stopped = whatStopped(change, event.facts, lane.leftInRound);
  lane.leftInRound = undefined;
  // A Stop of the new session has found nothing scheduled, and may have taken that for the loop's end.
  if (stopped === "round") lane.loop = "running";
  recordFailure(change, event, stopped);
}

function recordFailure(change: Change, event: EventOf<"turn-failed">, stopped: Outage["stopped"]): void {
  const { lane, now, notes } = change;
  const { facts, settings } = event;
  const { error } = facts;
  lane.failures++;
  notes.push({ event: "failure", reason: "api-error", error, text: `A turn ended in an API error (${error}).` });

  const earlier = lane.outage;
  const wasJob = isUnattended(lane) ? facts.inJob : lane.inJob && !stopped;
  const job = (wasJob && !isPaused(lane, now)) || earlier?.job;
  if (!job && !lane.busy) lane.inJob = undefined;
  const refusals = facts.refused ? (earlier?.refusals ?? 0) + 1 : undefined;
  const outage = { ...outageAfter(now, facts, earlier, settings), stopped, job, refusals };
  // What was said of an earlier error, or of an earlier limit, is no longer true.
  const hasChanged = earlier?.cause === "fatal" !== (outage.cause === "fatal") ||
    (outage.isLasting && !earlier?.isLasting);
  if (earlier && hasChanged) dismiss(change, "api-error");
  if (outage.cause === "limit" && outage.since !== earlier?.since) dismiss(change, "usage-limit");
  lane.outage = outage;
  if (settings) watchOutage(change, settings, facts.means);
  if (settings && (refusals ?? 0) >= REFUSALS && !hasLeft(lane, event.place.session)) rescue(change, facts, settings);

  const work = workOf(outage);
  const hasTriedEnough = outage.tries >= QUIET_TRIES && now - outage.since >= GIVE_UP_MS;
  if (!work || !hasTriedEnough) return;
  outage.nextAt = undefined;
  outage.job = undefined;
  lane.inJob = undefined;
  report(change, "gave-up", REPORTS.gaveUp(error, work));
}

/** What an outage keeps from going on. */
function workOf({ stopped, job }: Outage): Work | undefined {
  return stopped ?? (job ? "job" : undefined);
}

/** Clears a conversation that the API refuses for good. No fresh handoff can be had, so the last one must do. */
function rescue(change: Change, { refused, rescue, means }: FailureFacts, settings: Settings): void {
  const { lane, now, notes } = change;
  if (!refused || !rescue || lane.busy || !isWatched(lane) || !mayAct(lane, settings, now)) return;
  if (whyNoRevival(lane, settings, means) || Math.abs(now - (lane.rescuedAt ?? 0)) < RESCUE_EVERY_MS) return;
  requestClear(change, rescue.id, rescue.handoff, true);
  if (lane.request) lane.request.refused = refused;
  const text = REPORTS.rescuing(refused, now - rescue.handoff.at);
  notes.push({ event: "forced", reason: "refused", text });
  dismiss(change, "api-error");
  report(change, "api-error", text);
}

/** The outage that a failed turn begins or prolongs. The wait doubles with each try. */
function outageAfter(now: number, facts: FailureFacts, earlier?: Outage, settings?: Settings): Outage {
  const { error, resetsAt, outlook } = facts;
  if (outlook === "policy") return { cause: "fatal", error, since: now, tries: 0 };

  const cause = resetsAt === undefined ? "error" : "limit";
  const goesOn = earlier?.cause === cause && (cause === "error" || earlier.since === resetsAt);
  const tries = goesOn ? earlier.tries : 0;
  const firstWait = Math.min(FIRST_WAIT_MS, (settings?.stallAfter ?? Infinity) * 1000);
  const soonest = now + Math.min(firstWait * 2 ** tries, LONGEST_WAIT_MS);
  if (resetsAt === undefined) {
    return {
      cause,
      error,
      isLasting: outlook === "lasting",
      since: goesOn ? earlier.since : now,
      tries,
      nextAt: soonest,
    };
  }
  return { cause, error, since: resetsAt, tries, nextAt: Math.max(soonest, resetsAt + LIMIT_GRACE_MS) };
}

/** Brings the crons up to date, as a failed turn lists none, and tells what will not go on by itself. */
function whatStopped(change: Change, { scheduling }: FailureFacts, inRound = false): Outage["stopped"] {
  const { lane, now } = change;
  const crons = cronsAfter(lane, scheduling);
  const fate = fateOfRound(lane, crons, scheduling, inRound || lane.outage?.stopped === "round");
  setCrons(lane, crons, now);
  if (fate === "dropped") return "round";
  if (lane.outage) lane.outage.stopped = undefined;
  // A newer round may have begun.
  if (!lane.inRound) settleLoop(change, fate);
  if (lane.goal !== undefined) return "goal";
}

/** Why what has stopped will not be started again; undefined if it will. */
function whyNoRevival(lane: Lane, settings: Settings, means: Means): NoRevival | undefined {
  if (settings.mode !== "on") return "observing";
  if (settings.revive === "off") return "revive-off";
  // A driver that has failed is tried again, and is reported by itself.
  if (!canPrompt(lane, settings, means) && !lane.failedDrivers?.length) return "no-driver";
}

/** Tells the user of an outage when it is time to. */
export function watchOutage(change: Change, settings: Settings, means: Means): void {
  const { lane, now } = change;
  const { outage } = lane;
  if (!outage || lane.busy || !mayTell(lane, settings, now)) return;
  const { cause, error } = outage;
  const stopped = workOf(outage);
  const unattended = isWatched(lane);
  const why = whyNoRevival(lane, settings, means);

  if (cause === "limit") {
    if (unattended) report(change, "usage-limit", REPORTS.usageLimit(outage.since, !stopped || !why));
  } else if (cause === "restart") {
    const settled = why !== "no-driver" || now - outage.since >= START_UP_MS;
    if (stopped && why && settled) report(change, "not-restarted", REPORTS.notRestarted(stopped, why));
  } else if (cause === "fatal") {
    if (unattended || lane.failures > 1) report(change, "api-error", REPORTS.policyRefusal(stopped));
  } else if (stopped && why) {
    report(change, "api-error", REPORTS.notRevived(error, stopped, why));
  } else if (outage.refusals) {
    if (unattended || lane.failures > 1) report(change, "api-error", REPORTS.refused(unattended && !why));
  } else if (outage.isLasting) {
    if (unattended || lane.failures > 1) report(change, "api-error", REPORTS.lastingError(error, unattended));
  } else if (stopped ? outage.tries >= QUIET_TRIES : lane.failures >= QUIET_TRIES) {
    report(change, "api-error", REPORTS.keepsFailing(error, unattended));
  }
}

/** A turn has ended well, so the API works. A round or a job that failed earlier may still need starting. */
export function endOutage(change: Change, { settings, means }: StopFacts): void {
  const { lane, now } = change;
  const { outage } = lane;
  lane.failures = 0;
  if (outage) outage.refusals = undefined;
  // A turn that is asked to schedule its next round has not shown yet whether the loop goes on.
  if (lane.continuedByUs) return;
  const isOwed = (outage?.stopped === "round" && outage.nextAt !== undefined) || (outage?.job && isWatched(lane));
  if (outage && isOwed && !whyNoRevival(lane, settings, means)) {
    if (outage.cause !== "restart") outage.cause = "error";
    outage.nextAt = Math.min(outage.nextAt ?? now, now);
    return;
  }
  lane.outage = undefined;
  closeAt(change, "api-answered");
  if (outage?.stopped !== "round") {
    if (isUnattended(lane)) closeAt(change, "work-goes-on");
    return;
  }
  settleLoop(change, "dropped");
  const isTold = lane.reports["gave-up"] || lane.reports["not-restarted"];
  if (!isTold && mayTell(lane, settings, now)) report(change, "loop-dropped", REPORTS.loopDropped());
}
