/**
 * Format 1 of a lane's state. During an upgrade an older worker reads it too, so its names stay as they were first
 * stored, and every later field is optional.
 */
import { object, parseObject } from "../base/files.ts";
import type { Damage } from "../lane/events.ts";
import type { Lane } from "../lane/lane.ts";
import { OBSTACLES } from "../lane/sentences.ts";

const TEXTS = ["key", "session", "transcript", "project", "claudeDir", "loop"];
const NUMBERS = ["promptAt", "stopAt", "failures", "asks", "askedAt"];
const LISTS = ["history", "crons", "tasks", "clears", "unsaid"];
const OBJECTS = ["variables", "memory", "reports"];

/** A lane as it is stored. */
export function encodeLane({ startedByClear, pendingPrompt, pendingMessages, ...rest }: Lane): string {
  return JSON.stringify({ ...rest, born: startedByClear, say: pendingPrompt, unsaid: pendingMessages, noticeAt: 0 });
}

/** The lane that a file holds, or what is wrong with it. */
export function decodeLane(text: string): Lane | Damage["cause"] {
  const state = parseObject(text);
  if (!text.trim()) return "empty";
  if (Number(state.v) > 1) return "newer";
  const handoff = object(object(state.request).handoff);
  const isWhole = state.v === 1 &&
    TEXTS.every((name) => typeof state[name] === "string") &&
    NUMBERS.every((name) => typeof state[name] === "number") &&
    LISTS.every((name) => Array.isArray(state[name])) &&
    OBJECTS.every((name) => object(state[name]) === state[name]) &&
    (state.request === undefined || (typeof handoff.text === "string" && typeof handoff.at === "number"));
  if (!isWhole) return "invalid";

  const { born, say, unsaid, noticeAt: _, ...rest } = state;
  // An obstacle was once stored as a sentence.
  if (!Object.hasOwn(OBSTACLES, String(rest.obstacle))) delete rest.obstacle;
  return { ...rest, startedByClear: born === true, pendingPrompt: say, pendingMessages: unsaid } as unknown as Lane;
}
