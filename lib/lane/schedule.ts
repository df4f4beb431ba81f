/** What is scheduled in a lane, and whether its loop goes on after a turn, however that turn has ended. */
import {
  type Cron,
  isListedAs,
  isRoundPrompt,
  isSameCron,
  namesInterval,
  nextWake,
  roundPromptOf,
} from "../claude/cron.ts";
import { type Moment, noScheduling, type Scheduling } from "../claude/turn.ts";
import type { Change, StopFacts } from "./events.ts";
import { continueTurn, isHalting, type Lane, type LaneState, mayAct, mayTell } from "./lane.ts";
import { closeAt, report } from "./reports.ts";
import { REPORTS } from "./sentences.ts";

/** What has become of a loop in a turn. One that is `dropped` or `interrupted` has nothing scheduled, and no word. */
export type Fate = "goes-on" | "ended" | "dropped" | "interrupted";

/** Whether a cron keeps a loop going. A reminder, made in a session that runs no loop, does not. */
export function isOfLoop(lane: Lane, { recurring, wakeUp, prompt = "/loop" }: Cron): boolean {
  return recurring || isRoundPrompt(prompt) || Boolean(wakeUp && lane.loop === "running");
}

/** Stores what is scheduled, and when the next round is due. */
export function setCrons(lane: LaneState, crons: Cron[], now: number): void {
  const ofLoop = crons.filter((cron) => isOfLoop(lane, cron));
  const wakeUp = ofLoop.find((cron) => cron.wakeUp);
  lane.crons = crons;
  lane.wakeAt = nextWake(ofLoop, lane.promptAt || now, { latest: true });
  if (wakeUp) lane.roundPrompt = roundPromptOf(wakeUp);
}

/** From when on the transcript can add to what the lane knows. It does not show what the mod has ended for a `stop`. */
export function unsettledSince({ stopAt, stopPosition, loop, loopEnd }: Lane): Moment {
  const at = loop === "ended" && loopEnd?.onPurpose ? Math.max(stopAt, loopEnd.at) : stopAt;
  return { at, position: stopPosition };
}

/** Whether the model has deleted a cron. One that was restored is known by its id only from the model's own list. */
export function isDeleted(cron: Cron, { deleted, listed }: Scheduling): boolean {
  const id = cron.id || listed.find((other) => isSameCron(cron, other))?.id;
  return deleted.includes(id ?? "");
}

/** Whether a one-off cron or a wake-up has fired. One that no Stop has listed has no id, and is any that is unknown. */
function hasFired({ crons }: Lane, { id }: Cron, { fired }: Scheduling): boolean {
  return fired.some((other) => id ? other === id : !crons.some((known) => known.id === other));
}

/** What is scheduled after a turn that had no Stop to list it, going by the transcript. */
export function cronsAfter(lane: Lane, scheduling: Scheduling): Cron[] {
  const { made, stopped } = scheduling;
  const kept = lane.crons.filter((cron) => {
    if (isDeleted(cron, scheduling) || (!cron.recurring && hasFired(lane, cron, scheduling))) return false;
    if (cron.wakeUp) return !stopped && !made.some((other) => other.wakeUp);
    return !made.some((other) => other.id === cron.id);
  });
  return [...kept, ...made];
}

/** The fate of the loop in a turn that leaves `after` scheduled. `inRound` is whether that turn owed the next round. */
export function fateOfRound(before: Lane, after: Cron[], scheduling = noScheduling(), inRound = false): Fate {
  const { crons, roundPrompt = "" } = before;
  const wokeUp = crons.some((cron) => cron.wakeUp && isOfLoop(before, cron) && hasFired(before, cron, scheduling));
  // `/loop 5m X` needs no wake-up once a cron runs X, perhaps in other words.
  const runsRound = (cron: Cron): boolean => {
    if (!cron.recurring) return isOfLoop(before, cron);
    const isNew = !crons.some((known) => isSameCron(cron, known));
    return roundPrompt.includes(cron.prompt || "/loop") || (isNew && !wokeUp && namesInterval(roundPrompt));
  };
  if (after.some(runsRound)) return "goes-on";
  const wasRound = inRound || wokeUp;
  const deleted = scheduling.deletedLast;
  const unrelated = crons.filter((cron) => wasRound && !runsRound(cron) && isDeleted(cron, { ...scheduling, deleted }));
  if (scheduling.stopped || deleted.length > unrelated.length) return "ended";
  if (!wasRound) return "goes-on";
  return scheduling.interrupted ? "interrupted" : "dropped";
}

/** Records whether a loop runs, by what is now scheduled or to be started again. */
export function settleLoop(change: Change, fate: Fate): void {
  const { lane, now } = change;
  const isScheduled = [...lane.crons, ...lane.lostCrons ?? []].some((cron) => isOfLoop(lane, cron));
  if (fate === "ended") {
    lane.vanishedAt = undefined;
    closeAt(change, "loop-ended");
  }
  // Whoever interrupted the round may have meant to end the loop, so that is only reported.
  if (fate === "interrupted") lane.vanishedAt ??= now;
  if (isScheduled || lane.outage?.stopped === "round") lane.loop = "running";
  else if (lane.loop === "unknown") lane.loop = "never";
  else if (lane.loop === "running") {
    lane.loop = "ended";
    lane.directiveAt = undefined;
    lane.loopEnd = { at: now, onPurpose: fate === "ended" };
  }
}

/** Whether a cron is one that `stop` has ended, and that a resume has brought back for a moment. */
function isToBeDeleted({ deleted }: Lane, cron: Cron): boolean {
  return Boolean(deleted?.areBack && deleted.crons.some((stopped) => isListedAs(stopped, cron)));
}

/** Follows a Stop's list of wake-ups and crons. True if it has asked the model to schedule the next round. */
export function trackSchedule(change: Change, facts: StopFacts, inRound: boolean): boolean {
  const { lane, now } = change;
  const { scheduling, settings } = facts;
  const crons = facts.crons?.filter((cron) => !isToBeDeleted(lane, cron));
  if (!crons) return false;
  const wasAsked = lane.told?.includes("schedule") ?? false;
  const fate = fateOfRound(lane, crons, scheduling, inRound || wasAsked);
  const hasWakeUp = crons.some((cron) => cron.wakeUp);
  const isListed = (cron: Cron): boolean => cron.wakeUp ? hasWakeUp : crons.some((other) => isSameCron(cron, other));
  const ofLoop = crons.filter((cron) => isOfLoop(lane, cron));
  const isNew = ofLoop.some((cron) => !lane.crons.some((known) => isSameCron(cron, known)));

  // Escape cancels a wake-up, and a cron expires, with no word from the model.
  const vanished = lane.crons.filter((cron) => cron.prompt !== undefined && isOfLoop(lane, cron) && !isListed(cron))
    .filter((cron) => cron.recurring || !hasFired(lane, cron, scheduling ?? noScheduling()));
  if (isNew) lane.vanishedAt = undefined;
  else if (vanished.length > 0 && fate !== "dropped") {
    lane.vanishedAt = nextWake(vanished, lane.promptAt, { latest: true });
  }
  setCrons(lane, crons, now);
  lane.lostCrons = lane.lostCrons?.filter((cron) => !isListed(cron));

  // The `/loop` that marked this turn as a round may be the prompt that is still queued.
  if (fate === "dropped" && facts.queued) {
    lane.vanishedAt = now;
    lane.inRound = true;
    return false;
  }
  if (fate === "dropped" && isHalting(lane, now)) return false;
  if (fate === "dropped" && mayAct(lane, settings, now) && !wasAsked) {
    askToSchedule(change, facts);
    return true;
  }
  const runsRound = fateOfRound(lane, crons, undefined, true) === "goes-on";
  const isSettled = runsRound || fate === "ended" || inRound;
  if (lane.outage?.stopped === "round" && isSettled) lane.outage.stopped = undefined;
  lane.told = lane.told?.filter((what) => what !== "schedule");

  if (isNew && fate === "goes-on") closeAt(change, "scheduled");
  settleLoop(change, fate);
  if (fate === "dropped" && mayTell(lane, settings, now)) report(change, "loop-dropped", REPORTS.loopDropped());
  return false;
}

function askToSchedule(change: Change, { settings, continued }: StopFacts): void {
  const text = "The round scheduled no next one, and did not end the loop: asked for one or the other.";
  const { mode } = settings;
  change.notes.push({ event: "stop", action: "ask", reason: "no-wake-up", mode, round: !continued, text });
  change.effects.push(continueTurn(change.lane, "schedule"));
  change.lane.inRound = true;
}
