/** What is scheduled in a lane, and whether its loop still runs. */
import { type Cron, isSameCron, nextWake, roundPromptOf } from "../claude/cron.ts";
import type { Change, StopFacts } from "./events.ts";
import { isPaused, type LaneState, mayAct } from "./lane.ts";
import { dismiss, recover, report } from "./reports.ts";
import { REPORTS } from "./sentences.ts";

/** Stores what is scheduled, and when the next round is due. */
export function setCrons(lane: LaneState, crons: Cron[], now: number): void {
  const wakeUp = crons.find((cron) => cron.wakeUp);
  lane.crons = crons;
  lane.wakeAt = nextWake(crons, lane.promptAt || now, { latest: true });
  if (wakeUp) lane.roundPrompt = roundPromptOf(wakeUp);
}

/** Notes that no loop runs any more. */
export function endLoop(lane: LaneState, now: number, onPurpose: boolean): void {
  if (lane.loop === "unknown") lane.loop = "never";
  if (lane.loop !== "running") return;
  lane.loop = "ended";
  lane.loopEnd = { at: now, onPurpose };
}

/** Follows a Stop's list of wake-ups and crons. True if it has asked the model to schedule the next round. */
export function trackSchedule(change: Change, facts: StopFacts): boolean {
  const { lane, now } = change;
  const { crons, scheduling, settings } = facts;
  if (!crons) return false;
  const hasWakeUp = crons.some((cron) => cron.wakeUp);
  const isListed = (cron: Cron): boolean => cron.wakeUp ? hasWakeUp : crons.some((other) => isSameCron(cron, other));
  const gone = lane.crons.filter((cron) => cron.prompt !== undefined && !isListed(cron));
  const isNew = crons.some((cron) => !lane.crons.some((known) => isSameCron(cron, known)));
  const onPurpose = Boolean(scheduling?.stopped || scheduling?.deleted.length);
  const ran = (cron: Cron): boolean => Boolean(scheduling?.fired.includes(cron.id ?? "") && !scheduling.interrupted);

  // `/loop 5m X` needs no wake-up if a cron already runs X.
  const hasItsCron = crons.some(({ recurring, prompt = "" }) => recurring && lane.roundPrompt?.includes(prompt));
  const hadWakeUp = gone.some((cron) => cron.wakeUp && ran(cron)) || lane.told?.includes("schedule");
  const wasRound = hadWakeUp || (lane.inRound && !hasItsCron);
  const dropped = wasRound && !hasWakeUp && !isNew && !onPurpose && !scheduling?.interrupted;
  const vanished = gone.filter((cron) => cron.recurring || (cron.wakeUp && !ran(cron)));
  if (onPurpose || isNew) lane.vanishedAt = undefined;
  else if (vanished.length > 0 && !dropped) lane.vanishedAt = nextWake(vanished, lane.promptAt, { latest: true });

  setCrons(lane, crons, now);
  lane.lostCrons = lane.lostCrons?.filter((cron) => !isListed(cron));
  // The `/loop` that marked this turn as a round may be the prompt that is still queued.
  if (dropped && facts.queued) {
    lane.vanishedAt = now;
    return false;
  }
  if (dropped && mayAct(lane, settings, now) && !lane.told?.includes("schedule")) {
    askToSchedule(change, facts);
    return true;
  }
  const isSettled = hasWakeUp || hasItsCron || onPurpose || lane.inRound;
  if (lane.outage?.stopped === "round" && isSettled) lane.outage.stopped = undefined;
  lane.inRound = undefined;
  lane.told = lane.told?.filter((what) => what !== "schedule");

  if (isNew) recover(change, "wake-late", "loop-dropped");
  if (crons.length > 0 || lane.lostCrons?.length || lane.outage?.stopped === "round") lane.loop = "running";
  else endLoop(lane, now, onPurpose);
  if (onPurpose) dismiss(change, "wake-late", "loop-dropped", "gave-up", "not-restarted");
  if (dropped && settings.mode !== "off" && !isPaused(lane, now)) report(change, "loop-dropped", REPORTS.loopDropped());
  return false;
}

function askToSchedule({ lane, notes, effects }: Change, { settings, continued }: StopFacts): void {
  const text = "The round scheduled no next one, and did not end the loop: asked for one or the other.";
  lane.told = [...lane.told ?? [], "schedule"];
  lane.busy = true;
  lane.continuedByUs = true;
  notes.push({ event: "stop", action: "ask", reason: "no-wake-up", mode: settings.mode, round: !continued, text });
  effects.push({ type: "tell-model", what: "schedule" });
}
