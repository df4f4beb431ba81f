/** What each look does to a lane before a step is chosen, and what taking a step does to it. */
import { beginStop } from "./commands.ts";
import { type Change, hasStopCome, isPaused, type Snapshot } from "./lane.ts";
import { trouble } from "./reports.ts";
import { differences, followLoop, followSchedule } from "./schedule.ts";
import { isExhausted, jobsBeforeStop, startStep, type Step } from "./steps.ts";
import { endJob, onTurnEnded, updateReceipt } from "./turn.ts";

/** The command line has read its answer long before this. */
const RECEIPT_MS = 60_000;

/** Begins a stop that has nothing left to wait for. */
export function beginDueStop(change: Change): void {
  const { lane, now } = change;
  if (hasStopCome(lane, now) && jobsBeforeStop(lane) === 0 && !lane.turn) beginStop(change);
}

/** Brings a lane up to what Claude Code says, and to the time. */
export function settle(change: Change, seen: Snapshot): void {
  const { lane, settings, now } = change;
  // A mod that is loaded again just as a turn ends does not hear of that.
  if (lane.turn && seen.isAtRest) onTurnEnded(change, "answer");
  // A prompt of ours that is on its way would start the work again.
  if (!seen.hasQueuedPrompt && !seen.isSubmitting) beginDueStop(change);

  if (lane.isSyncOwed || lane.stopped?.holds) lane.isSyncOwed = !differences(lane, seen).isNone || undefined;
  if (!lane.isSyncOwed) {
    delete lane.tries.sync;
    followSchedule(change, seen.schedule);
    // A goal that Claude Code has brought back by itself is no work until a turn takes it up.
    if (lane.turn) lane.goal ??= seen.goal;
  }
  if (!lane.turn) followLoop(change);
  if (!lane.turn && lane.start && !startStep(lane)) lane.start = undefined;
  if (lane.pause && !isPaused(lane, now)) lane.pause = undefined;

  // A clear that could not be carried out in time must not come later, with a handoff that is old by then.
  const { clear, handoff } = lane;
  const isOld = handoff !== undefined && Math.abs(now - handoff.at) >= settings.handoffMaxAge * 1000;
  const isExpired = clear?.waitsFor === "us" && isOld && !clear.refused && !clear.foreign;
  if (isExpired || settings.mode !== "on") lane.clear = undefined;

  if (!seen.isEscaped && !seen.isActing) giveUpRefusedJob(change);
  lane.receipts = lane.receipts.filter(({ at, job = "ended" }) => job !== "ended" || Math.abs(now - at) < RECEIPT_MS);
}

/** A job that Claude Code keeps refusing, as when a hook of the user's blocks it, must not hold up those behind it. */
function giveUpRefusedJob(change: Change): void {
  const { lane, now } = change;
  const cause = "Claude Code refused a job three times, so the job was dropped.";
  const id = isExhausted(lane, "finish") ? lane.job?.id ?? "typed" : isExhausted(lane, "send") && lane.queue[0]?.id;
  if (!id) return;
  if (isExhausted(lane, "finish")) endJob(change, cause);
  else updateReceipt(lane, lane.queue.shift()?.id, { job: "ended", at: now, ok: false, text: cause });
  lane.tries = {};
  lane.noted.unprompted = { ...trouble(cause, "A hook may block it. Look at the session."), sign: id };
}

const REVIVED: Partial<Record<Step, string>> = {
  finish: "The model was told to finish the job that was cut off.",
  round: "The loop's round was submitted again.",
  goal: "The goal was set going again.",
};

/** A step is about to be taken. It counts as a try until its prompt is heard, or its effect is seen. */
export function onStep({ lane, notes }: Change, step: Step): void {
  const tries = lane.tries[step] = (lane.tries[step] ?? 0) + 1;
  const [text, cause] = [REVIVED[step], lane.start?.cause];
  const isRevival = cause === "error" || cause === "limit" || cause === "crash";
  if (text && isRevival && tries === 1) {
    notes.push({ event: "revived", reason: step === "finish" ? "job" : cause, text });
  }
}
