/** Numbers and times, as text. */
import type { Reading, Threshold } from "../core/values.ts";

/** Cut, not rounded, so that a figure under a threshold never prints as the threshold. */
function oneDecimal(value: number): number {
  return Math.floor(value * 10 + 1e-6) / 10;
}

/** `370k`, `1M`. */
export function tokensText(tokens: number): string {
  if (tokens >= 1e6) return `${oneDecimal(tokens / 1e6)}M`;
  return tokens >= 1e3 ? `${oneDecimal(tokens / 1e3)}k` : `${tokens}`;
}

/** The share of the whole window, or null if the reading is unknown. */
export function percentOf({ tokens, window }: Pick<Reading, "tokens" | "window">): number | null {
  return tokens === null ? null : tokens * 100 / window;
}

/** `37% (370k of 1M)`. A percent never stands alone, since Claude Code's own may be of something else. */
export function readingText(reading: Reading): string {
  const window = tokensText(reading.window) + (reading.windowSource === "guess" ? ", a guess" : "");
  if (reading.tokens === null) return `unknown (of ${window})`;
  return `${oneDecimal(percentOf(reading) ?? 0)}% (${tokensText(reading.tokens)} of ${window})`;
}

/** `30%`, `150k`. */
export function thresholdText(threshold: Threshold): string {
  return "percent" in threshold ? `${threshold.percent}%` : tokensText(threshold.tokens);
}

/** `45 s`, `14 min`, `3 h`, `2 d`. */
export function durationText(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

/** A time on this machine's clock, with its zone: `Dec 25, 17:47 UTC`. */
export function clockText(at: number): string {
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return new Date(at).toLocaleString("en-US", { ...parts, hourCycle: "h23" });
}

/** `1 round`, `2 rounds`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
