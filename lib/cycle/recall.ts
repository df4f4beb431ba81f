/** What is worth recalling of a conversation: what the user said, and what came after the handoff. Pure. */
import { abridge } from "../base/format.ts";
import type { Happening, Prompt, ToolUse } from "../claude/conversation.ts";
import { commandOf } from "../claude/words.ts";
import { isOwnPrompt, OWN_PROMPTS } from "../lane/wording.ts";
import { type Said, saidText } from "../state/lane_files.ts";

/** A prompt of this length may be a standing rule. A longer one is taken for a job, and is the first to be cut. */
const SHORT = 300;
const NEWEST_CALLS = 20;
const NEWEST_PROMPTS = 10;
const LONGEST_ANSWER = 3000;

/** A prompt, with what the model said in the rest of its turn. */
export interface Exchange {
  at: number;
  prompt: string;
  answer: string;
}

/** What happened once the handoff had been written, and so cannot be in it. */
export interface Aftermath {
  calls: ToolUse[];
  /** How many earlier calls are left out. */
  earlierCalls: number;
  /** The closing reply, unless it answers one of the prompts. */
  reply: string;
  prompts: Exchange[];
}

function beginsTurn(step: Happening): boolean {
  return step.kind === "prompt" && !step.absorbed;
}

function isFromPerson(step: Happening): step is Happening & Prompt {
  return step.kind === "prompt" && (step.from === "user" || step.from === "other") && !isOwnPrompt(step.text);
}

/** Whether a step is a person's or a script's job, and not the start of a loop or a goal. */
function isJob(step: Happening): boolean {
  return isFromPerson(step) && !["loop", "goal"].includes(commandOf(step.text).name ?? "");
}

/** The steps after the one at `index`, to the end of its turn. */
function restOfTurn(steps: Happening[], index: number): Happening[] {
  const end = steps.findIndex((step, other) => other > index && beginsTurn(step));
  return steps.slice(index + 1, end < 0 ? undefined : end);
}

function exchangeAt(steps: Happening[], index: number): Exchange {
  const step = steps[index];
  const replies = restOfTurn(steps, index).flatMap((step) => step.kind === "reply" ? step.text : []);
  const answer = abridge(replies.join("\n\n"), LONGEST_ANSWER);
  return { at: step?.at ?? 0, prompt: step?.kind === "prompt" ? step.text : "", answer };
}

/** What people said in a conversation, oldest first. */
export function saidIn(steps: Happening[]): Said[] {
  const rounds = new Set<string>();
  return steps.flatMap((step, index): Said[] => {
    if (step.kind === "decision") return [{ at: step.at, text: step.text, note: "dialog" }];
    if (step.kind === "prompt" && step.from === "schedule") rounds.add(step.text);
    // What is typed after a wake-up with the same words is that round, submitted again.
    if (!isFromPerson(step) || rounds.has(step.text)) return [];
    const { at, text } = step;
    if (step.from === "other") return [{ at, text, note: "relayed" }];
    if (restOfTurn(steps, index).some(({ kind }) => kind === "interrupt")) return [{ at, text, note: "stopped" }];
    return [{ at, text, note: index === steps.length - 1 ? "unanswered" : undefined }];
  });
}

/** The older and the newer entries in one list. Words that were said again count from the last time. */
export function mergeSaid(older: Said[], newer: Said[]): Said[] {
  const newest = new Map<string, Said>();
  for (const entry of [...older, ...newer]) {
    const key = saidText({ at: 0, text: entry.text });
    newest.delete(key);
    newest.set(key, entry);
  }
  return [...newest.values()];
}

/**
 * As many entries as fit in `room` characters, oldest first. Short ones have first claim on half of it, so that a
 * standing rule outlasts any number of long jobs. The rest goes to the newest. A long one stays whole only if
 * `mayBeWhole` says so and it fits.
 */
export function chooseSaid(said: Said[], room: number, mayBeWhole: (entry: Said) => boolean): Said[] {
  const chosen = new Map<Said, Said>();
  let used = 0;
  const take = (entry: Said, form: Said, limit: number): void => {
    const size = saidText(form).length + 1;
    if (chosen.has(entry) || used + size > limit) return;
    chosen.set(entry, form);
    used += size;
  };
  const newestFirst = said.toReversed();
  for (const entry of newestFirst) if (entry.text.length <= SHORT) take(entry, entry, room / 2);
  for (const entry of newestFirst) {
    if (mayBeWhole(entry)) take(entry, entry, room);
    const hasRoom = entry.text.length <= SHORT || used + SHORT <= room;
    if (hasRoom && !chosen.has(entry)) take(entry, { ...entry, text: abridge(entry.text, SHORT) }, room);
  }
  return said.flatMap((entry) => chosen.get(entry) ?? []);
}

/** The calls and the closing reply that came after a handoff, and the prompts that came after `since`. */
export function aftermathOf(steps: Happening[], handoffAt: number, since: number): Aftermath {
  const ofModel = steps.filter((step) => step.kind === "call" || step.kind === "reply");
  // The calls that were made beside the handoff had no result yet when it was written.
  const writing = ofModel.findLast(({ at }) => at <= handoffAt)?.message;
  const calls = ofModel.filter((step) => step.kind === "call")
    .filter(({ at, message }) => at > handoffAt || message === writing)
    .filter(({ name, input }) => !(name === "Write" && input.includes('next-cycle.md"')));
  const isLate = (step: Happening): boolean => step.kind === "prompt" && step.from !== "event" && step.at > since;
  const late = [...steps.keys()].filter((index) => isLate(steps[index]!));
  const prompts = late.slice(-NEWEST_PROMPTS).map((index) => exchangeAt(steps, index));
  const last = ofModel.at(-1);
  const closes = last?.kind === "reply" && last.at > handoffAt && last.message !== writing && late.length === 0;
  return {
    calls: calls.slice(-NEWEST_CALLS),
    earlierCalls: Math.max(0, calls.length - NEWEST_CALLS),
    reply: closes ? abridge(last.text, LONGEST_ANSWER) : "",
    prompts,
  };
}

/** A person's last job with its answer, and whether no turn has come since. */
export function lastExchange(steps: Happening[]): (Exchange & { isLastTurn: boolean }) | undefined {
  const index = steps.findLastIndex(isJob);
  if (index < 0) return;
  return { ...exchangeAt(steps, index), isLastTurn: !steps.slice(index + 1).some(isLaterWork) };
}

function isLaterWork(step: Happening): boolean {
  return step.kind === "prompt" && !step.absorbed && !isOwnPrompt(step.text);
}

/** Whether the turn that has just failed had taken up a job since the lane's last Stop, or our prompt to finish one. */
export function failedInJob(steps: Happening[], stopAt: number): boolean {
  const errorAt = steps.findLastIndex((step) => step.kind === "error" && step.at >= stopAt);
  const before = errorAt < 0 ? steps : steps.slice(0, errorAt);
  const turn = before.slice(Math.max(0, before.findLastIndex(beginsTurn)));
  const isFinishing = (step: Happening): boolean => step.kind === "prompt" && step.text === OWN_PROMPTS.finishJob;
  return turn.some((step) => isFinishing(step) || (isJob(step) && step.at >= stopAt));
}

/** The skills that were loaded. `/loop` is one, and loads itself with each round. */
export function skillsIn(steps: Happening[]): string[] {
  const names = steps.flatMap((step) => step.kind === "skill" ? step.text : []);
  return [...new Set(names)].filter((name) => name && name !== "loop");
}
