/**
 * next-cycle's library: how full a Claude Code context is, and whether it may be cleared. It runs under Bun and Deno,
 * and imports nothing from outside this folder. `hooks/gate.ts` shows it at work.
 *
 * @module
 */

/** `readUsage(path).tokens` is the size of the context in a transcript; null if that is unknown. */
export { readUsage, type Usage } from "./transcript.ts";
/** In a Stop hook, the same once the turn's last reply has reached the transcript. */
export { awaitUsage } from "./transcript.ts";
/** `windowOf({ tokens, model }).window` is the most that the model's context can hold. */
export { type WindowFacts, windowOf } from "./window.ts";
/** Whether `{ tokens, window }` is at or above `{ percent }` or `{ tokens }`. */
export { isOver, type Threshold } from "./checks.ts";
/** Reads a handoff's file, with its time. */
export { type HandoffFile, readHandoff } from "./checks.ts";
/** Whether such a handoff is not blank, and is younger than so many seconds. */
export { isFresh } from "./checks.ts";
