/** The two checks of the rule: the context is over the threshold, and there is a fresh handoff. */
import { codeOf, readUtf8, stat } from "./runtime.ts";

export { isOver, type Threshold } from "./values.ts";

/** A handoff's file. `flaw` is why it cannot count, whatever its age. */
export interface HandoffFile {
  path: string;
  /** When it was written, in milliseconds since the epoch. */
  at: number;
  text: string;
  flaw?: "too-large" | "not-utf-8";
}

const MAX_HANDOFF_BYTES = 1 << 20;
/** A file's time may be this far ahead of the clock, as on a shared disk. */
const CLOCK_SKEW_MS = 5000;

/** Reads a handoff; undefined if there is no such file. */
export function readHandoff(path: string): HandoffFile | undefined {
  const info = stat(path);
  if (!info) return;
  const found = { path, at: info.mtime, text: "" };
  if (info.size > MAX_HANDOFF_BYTES) return { ...found, flaw: "too-large" };
  try {
    const text = readUtf8(path) ?? "";
    return { ...found, text: /(?<!\r)\n/.test(text) ? text : text.replaceAll("\r\n", "\n") };
  } catch (error) {
    if (codeOf(error)) throw error;
    return { ...found, flaw: "not-utf-8" };
  }
}

/** Why a handoff is not fresh; undefined if it is. */
export function whyStale({ at, text }: Pick<HandoffFile, "at" | "text">, maxAgeSeconds: number, now: number) {
  if (!text.trim()) return "blank";
  if (now - at >= maxAgeSeconds * 1000) return "old";
  if (now - at < -CLOCK_SKEW_MS) return "future";
}

/** Whether there is a handoff that is not blank, and is younger than `maxAgeSeconds`. */
export function isFresh(handoff: HandoffFile | undefined, maxAgeSeconds: number, now = Date.now()): boolean {
  return handoff !== undefined && !whyStale(handoff, maxAgeSeconds, now);
}
