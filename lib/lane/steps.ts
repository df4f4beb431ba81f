/**
 * The one step that brings Claude Code closer to what a lane wants. It goes by the state, and not by how that came
 * about: an API error, a crash and `resume` all leave a loop with no next round, and the same step starts one.
 */
import type { Settings } from "../config/settings.ts";
import {
  hasStopCome,
  isLimited,
  isPaused,
  isUnattended,
  type Lane,
  nextRoundAt,
  owesRound,
  type Snapshot,
} from "./lane.ts";
import { differences } from "./schedule.ts";

/**
 * `sync` makes and deletes crons, and `probe` sends a small request. All others but `clear` submit a prompt: the next
 * job, or our own to ask for a handoff, to finish a job, or to start the round, the goal or the handoff's next step.
 */
export type Step = "sync" | "probe" | "clear" | "ask" | "send" | "finish" | "round" | "goal" | "go-on";

/** No step is tried more often than this with nothing changed. Then it is a problem. */
const MOST_TRIES = 3;

/** Whether a step has been tried too often. */
export function isExhausted(lane: Lane, step: Step): boolean {
  return (lane.tries[step] ?? 0) >= MOST_TRIES;
}

/** How many jobs must end before a stop begins. */
export function jobsBeforeStop({ stopAt = 0, job, queue }: Lane): number {
  const sent = job?.id ? [job, ...queue] : queue;
  return sent.filter(({ at }) => at < stopAt).length;
}

/** The prompt that a new start needs; undefined if nothing is left to start. */
export function startStep(lane: Lane): Step | undefined {
  if (lane.job?.isCutOff) return "finish";
  if (owesRound(lane)) return "round";
  if (lane.goal !== undefined) return "goal";
  if (lane.start?.cause === "cleared" && !isUnattended(lane)) return "go-on";
}

function promptStep(lane: Lane, seen: Snapshot, now: number): Step | undefined {
  const { job, queue, start, turn, outage } = lane;
  const isStopping = hasStopCome(lane, now);
  if (!job && queue.length > 0 && (!isStopping || jobsBeforeStop(lane) > 0)) {
    // A round that is already due starts the moment a turn ends, so the job is queued before that.
    const isEnding = turn?.stops.at(-1)?.action === "pass" && (nextRoundAt(lane) ?? Infinity) < now + 1000;
    return !turn || isEnding ? "send" : undefined;
  }
  if (turn || !start || now < start.at) return;
  if (outage && (isPaused(lane, now) || seen.fault)) return;
  const step = startStep(lane);
  if (!isStopping || (step === "finish" && jobsBeforeStop(lane) > 0)) return step;
}

/** The steps that are wanted now, the most urgent first. */
export function wantedSteps(lane: Lane, seen: Snapshot, settings: Settings, now: number): Step[] {
  const { clear, turn } = lane;
  const steps: Step[] = [];
  if ((lane.isSyncOwed || lane.stopped?.holds) && !differences(lane, seen).isNone) steps.push("sync");
  if (lane.outage?.refused === "unknown") return [...steps, "probe"];
  if (seen.hasQueuedPrompt || isLimited(lane, now)) return steps;

  // A clear is queued while its turn still ends, or a round that is already due would come first.
  const mayClear = settings.mode === "on" && !seen.fault;
  if (mayClear && clear?.waitsFor === "us") steps.push("clear");
  if (mayClear && clear?.waitsFor === "ask" && !turn) steps.push("ask");
  const awaitsScript = clear?.waitsFor === "script" && !lane.reports.overdue;
  const prompt = seen.dialog || awaitsScript ? undefined : promptStep(lane, seen, now);
  return prompt ? [...steps, prompt] : steps;
}

/** The step to take now, if there is one. */
export function nextStep(lane: Lane, seen: Snapshot, settings: Settings, now: number): Step | undefined {
  if (seen.isActing) return;
  return wantedSteps(lane, seen, settings, now).find((step) => !isExhausted(lane, step));
}
