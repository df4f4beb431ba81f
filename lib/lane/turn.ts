/** What a turn does to a lane, from its prompt to its end. Only what cannot be asked for later is noted here. */
import { excerpt } from "../base/text.ts";
import {
  type Change,
  hasStopCome,
  inScope,
  isUnattended,
  type Lane,
  type Origin,
  owesRound,
  type Receipt,
} from "./lane.ts";
import { onFailure } from "./outage.ts";
import { trouble } from "./reports.ts";
import { followLoop, namesInterval, onNewWork } from "./schedule.ts";
import { jobsBeforeStop } from "./steps.ts";
import { addWord } from "./words.ts";

/** The most that is kept of an answer of the model's. */
const ANSWER_LENGTH = 4000;
/** A retry that still gets replies after this long has worked, though its turn goes on. */
const WORKING_MS = 120_000;

/** A prompt that the model is given. */
export interface Prompt {
  by: Origin;
  text: string;
  /** The slash command that it runs. */
  command?: { name: string; args: string };
  /** The id of the job that it gives. */
  jobId?: string;
  /** It takes up the job that was cut off: it is our retry, or Claude Code's own after a usage limit. */
  isRetry?: boolean;
  /** Its row in the conversation. */
  row?: string;
}

/** Whether a command begins a loop or a goal. */
export function startsWork(command: Prompt["command"]): boolean {
  return command?.name === "loop" || command?.name === "goal";
}

/** Whether the model may schedule. After a stop, only a turn that works for the user may. */
export function maySchedule({ stopped, turn, job }: Lane): boolean {
  return !stopped || turn?.by === "user" || (job !== undefined && !job.isCutOff);
}

/** Whether a stop keeps a prompt from starting a turn. While a stop waits for jobs, it keeps only the loop back. */
export function isKeptBack(lane: Lane, { by, isRetry }: Prompt, now: number): boolean {
  if (by === "user" || by === "us") return false;
  if (lane.stopped?.holds) return true;
  if (!hasStopCome(lane, now)) return false;
  return isRetry ? jobsBeforeStop(lane) === 0 : by === "schedule";
}

/** A stop has kept a prompt back. If the stop is taken back, a wake-up that was used up is made good. */
export function onKeptBack({ lane, now }: Change, prompt: Prompt): void {
  if (lane.stopped?.holds && prompt.by === "event" && !prompt.isRetry) lane.stopped.holds.missed++;
  if (!lane.round || !isWakeUpOf(lane, prompt)) return;
  lane.round.at = undefined;
  lane.start ??= { at: now, cause: "resume" };
}

function isWakeUpOf({ crons }: Lane, { by, text }: Prompt): boolean {
  return by === "schedule" && !crons.some(({ prompt }) => prompt === text);
}

/** The later word wins: a typed prompt takes the place of a job that was cut off, and of our plan to start anything. */
function onUsersPrompt(change: Change, { text, command, jobId, row }: Prompt): void {
  const { lane, settings, now, notes } = change;
  const queued = lane.queue.find(({ id }) => id === jobId);
  addWord(lane, { at: now, text, row });
  if (lane.stopped) lane.stopped.holds = undefined;
  if (lane.handoff && !isUnattended(lane)) lane.handoff.needsYou = undefined;
  if (lane.outage?.final) lane.outage.since = now;
  delete lane.noted.unprompted;
  if (lane.job?.isCutOff) endJob(change, "Someone typed a prompt in the session, which took the place of this job.");
  if (queued) {
    lane.queue = lane.queue.filter((other) => other !== queued);
    lane.job = { id: queued.id, at: queued.at, text };
    notes.push({ event: "given", reason: "send", text: "The model was given a job." });
    return;
  }
  lane.start = undefined;
  // The lane holds one round, so a `/loop` that comes while a wake-up is pending is kept as a job.
  const isSecondLoop = command?.name === "loop" && lane.round?.at !== undefined && !lane.round.lapse;
  if (inScope(lane, settings) && (!startsWork(command) || isSecondLoop)) lane.job ??= { at: now, text };
}

/** A prompt begins a turn, or joins the one that is under way. */
export function onPrompt(change: Change, prompt: Prompt): void {
  const { lane, now } = change;
  const { by, text, command } = prompt;
  const turn = lane.turn ??= { by, since: now, stops: [] };
  if (by === "user") turn.by = by;
  turn.stops = [];
  turn.hasQueuedPrompt = undefined;
  lane.context.promptAt = now;
  lane.tries = {};
  if (lane.handoff) lane.handoff.isCurrent = false;
  if (lane.clear) lane.clear.waitsFor = "stop";

  if (by === "user") onUsersPrompt(change, prompt);
  if (prompt.isRetry && lane.job) lane.job.isCutOff = false;
  if (by === "schedule") {
    if (!lane.round || !isWakeUpOf(lane, prompt)) return;
    lane.round = { prompt: lane.round.prompt, began: lane.round.began };
    turn.isRound = true;
  } else if (command?.name === "loop") {
    const pending = lane.round?.lapse ? undefined : lane.round;
    const began = by === "user" ? `/loop ${command.args}`.trim() : pending?.began;
    // A wake-up that is still pending will fire, whatever becomes of this round.
    // Nor does our retry of a `/loop` with an interval take the place of a round that is owed.
    const isBeside = pending && (pending.at || (prompt.isRetry && namesInterval(text)));
    lane.round = isBeside ? { ...pending, began } : { prompt: began && by === "user" ? began : text, began };
    turn.isRound = true;
    onNewWork(lane);
  } else if (command?.name === "goal") {
    lane.goal = command.args.trim();
    lane.start = owesRound(lane) ? lane.start : undefined;
    onNewWork(lane);
  } else if (by === "us" && lane.start?.cause === "cleared") lane.start = undefined;
}

/** The model has begun a reply. */
export function onReply({ lane, now }: Change): void {
  const { job, turn } = lane;
  lane.context.briefing = undefined;
  if (job && !job.isCutOff) updateReceipt(lane, job.id, { job: "begun", text: "The model has it." });
  if (turn && now - turn.since > WORKING_MS) lane.outage = undefined;
  // A goal or another Stop hook keeps the turn going, so the clear must be decided again.
  if (turn && lane.clear?.waitsFor === "us") lane.clear.waitsFor = "stop";
}

/** Changes the receipt of a job, if it has one. */
export function updateReceipt(lane: Lane, id: string | undefined, update: Partial<Receipt>): void {
  const receipt = lane.receipts.find((receipt) => receipt.id === id);
  if (receipt) Object.assign(receipt, update);
}

/** The job in hand leaves the lane: with the model's answer, or with the reason that there is none. */
export function endJob({ lane, now }: Change, failure?: string): void {
  const outcome = failure ? { ok: false, text: failure } : { text: "The model has it.", answer: lane.answer?.text };
  updateReceipt(lane, lane.job?.id, { job: "ended", at: now, ...outcome });
  lane.job = undefined;
}

/** How a turn has ended. `hook` is another tool's hook, which ends a turn with no Stop. */
export type Ending = "answer" | "hook" | "interrupted" | "error" | "refusal";

/** A turn has ended. */
export function onTurnEnded(change: Change, ending: Ending, answer = ""): void {
  const { lane, now } = change;
  const { turn, round, job } = lane;
  const turnsWords = lane.context.words.filter(({ at, note }) => turn && at >= turn.since && !note);
  lane.turn = undefined;
  if (ending !== "answer") lane.clear = undefined;
  if (ending === "error" || ending === "refusal") {
    onFailure(change, ending === "refusal");
    if (job && lane.outage?.final) endJob(change, "An API error cut the job off, and it is not tried again.");
    return;
  }

  if (ending === "interrupted") {
    for (const word of turnsWords) word.note = "stopped";
    if (job) endJob(change, "Someone interrupted the job in the session.");
    lane.start = undefined;
    lane.outage = undefined;
  } else {
    // After our ask for a handoff, the turn's last words are about that. The answer came before the first Stop.
    const isAnswered = turn !== undefined && (lane.answer?.at ?? 0) >= turn.since;
    if (!isAnswered) onAnswer(change, answer);
    for (const word of turnsWords) word.answer = lane.answer?.text;
    if (job && !job.isCutOff) endJob(change);
    if (lane.start) lane.start.at = now;
    lane.outage = undefined;
  }
  if (round && owesRound(lane) && (turn?.isRound || !lane.start || lane.start.cause === "held")) {
    round.lapse = ending === "answer" ? "dropped" : ending;
  }
  followLoop(change);
}

/** The model has answered. */
export function onAnswer({ lane, now }: Change, text: string): void {
  lane.answer = { at: now, text: excerpt(text, ANSWER_LENGTH, lane.place.transcript) };
}

const GOAL_ENDINGS = {
  "met": "The goal is met.",
  "given-up": "The goal was given up.",
  "removed": "The goal was removed.",
};

/** Claude Code's goal has ended. */
export function onGoalEnded({ lane, notes }: Change, end: keyof typeof GOAL_ENDINGS): void {
  if (lane.goal === undefined) return;
  lane.goal = undefined;
  lane.context.barrenStops = 0;
  notes.push({ event: "ended", reason: `goal-${end}`, text: GOAL_ENDINGS[end] });
  if (end !== "given-up") return;
  lane.noted["gave-up"] = trouble("Claude Code has given the goal up as impossible.", "Look at the session.");
}
