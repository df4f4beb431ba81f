/** Readings, thresholds, times and paths, and how people type them. Pure. */
import { messageOf } from "./json.ts";

/** How full a context is. */
export interface Reading {
  tokens: number | null;
  window: number;
  /** How the window is known. */
  windowSource: "setting" | "event" | "model" | "guess" | "reading";
}

/** When to clear: at a share of the whole window, or at a number of tokens. */
export type Threshold = { percent: number } | { tokens: number };

/** The threshold in tokens. */
export function limitOf(threshold: Threshold, window: number): number {
  return "tokens" in threshold ? threshold.tokens : Math.ceil(window * threshold.percent / 100 - 1e-6);
}

/** Whether a context is at the threshold or above it. One whose size is unknown never is. */
export function isOver({ tokens, window }: Pick<Reading, "tokens" | "window">, threshold: Threshold): boolean {
  return tokens !== null && tokens >= limitOf(threshold, window);
}

function withinLimit(text: string): string {
  if (text.length > 4096) throw new Error("is above the limit of 4,096 characters.");
  return text;
}

/** Each parser takes a value as people type it, and throws the end of a sentence that begins with that value. */
export function typed(value: unknown): string {
  if (typeof value !== "string" && typeof value !== "number") throw new Error("must be a string or a number.");
  return withinLimit(String(value)).normalize("NFKC").trim().toLowerCase();
}

function ambiguous(one: string, other: string): never {
  throw new Error(`could mean ${one} or ${other}. Write the one that you mean.`);
}

/** `150k`, `150,000`, `1M`, `0`. */
export function parseTokens(value: unknown): number {
  const text = typed(value).replace(/(?<=\d)[,_ ](?=\d{3}(?!\d))/g, "");
  const [, digits, unit] = /^(\d+(?:\.\d+)?) *([km]?)(?: *tokens)?$/.exec(text) ?? [];
  if (!digits) throw new Error("is not a number of tokens. Write it like 150k, 150,000 or 1M.");
  const number = Number(digits);
  if (!unit && !text.endsWith("tokens") && number > 1 && number < 1000) ambiguous(`${number}k`, `${number} tokens`);
  return Math.round(number * (unit === "m" ? 1e6 : unit === "k" ? 1e3 : 1));
}

/** `30`, `30%`, or a number of tokens. */
export function parseThreshold(value: unknown): Threshold {
  const text = typed(value);
  const [, digits, sign] = /^(\d*\.?\d+) *(%?)$/.exec(text) ?? [];
  const number = Number(digits);
  if (!/^[\d.]/.test(text) || (!digits && text.endsWith("%"))) {
    throw new Error("is not a threshold. Write a percent like 30% or tokens like 150k.");
  }
  if (!sign && number > 0 && number <= 1) ambiguous(`${Number((number * 100).toPrecision(12))}%`, `${number}%`);
  if (!sign && number <= 100 && /\.\d{3}$/.test(text)) ambiguous(`${number}%`, `${number}k`);
  if (sign || number <= 100) {
    if (number > 0 && number <= 100) return { percent: number };
    throw new Error("must be above 0% and at most 100%.");
  }
  return { tokens: parseSize(value) };
}

/** A number of tokens that a context can have. */
function parseSize(value: unknown): number {
  const tokens = parseTokens(value);
  if (tokens < 1000) throw new Error("must be at least 1k tokens.");
  return tokens;
}

/** A window's size, or undefined for `auto`. */
export function parseWindow(value: unknown): number | undefined {
  return value === null || typed(value) === "auto" ? undefined : parseSize(value);
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86400 };
const SPAN = /(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) */g;

/** `600`, `600s`, `10m`, `1h30m`; in seconds. */
export function parseSeconds(value: unknown): number {
  const text = typed(value).replace(/^[\d.]+$/, "$&s");
  let seconds = 0;
  const rest = text.replace(SPAN, (_, number: string, unit: string) => {
    seconds += Number(number) * UNIT_SECONDS[unit[0]!]!;
    return "";
  });
  if (rest || !(seconds > 0)) throw new Error("is not a length of time above zero. Write it like 600s, 10m or 2h.");
  return seconds;
}

/** A path with a leading `~/` spelt out. */
export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=\/)/, () => home);
}

/** An absolute path, or one that starts with `~/`. */
export function parsePath(value: unknown, home: string): string {
  const path = typeof value === "string" ? withinLimit(expandHome(value.trim(), home)) : "";
  if (!path.startsWith("/") || path.endsWith("/")) throw new Error("must be a file's path that starts with / or ~/.");
  return path;
}

/** A value for a message, in which a long one would bury the cause. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value) ?? "";
  return text.length > 100 ? `${[...text].slice(0, 80).join("")}…` : text;
}

/** Parses a value. `where` names the flag, the variable or the file's entry in the error. */
export function parseAt<T>(where: string, value: unknown, parse: (value: unknown) => T): T {
  try {
    return parse(value);
  } catch (error) {
    throw new Error(`${where}: ${quoted(value)} ${messageOf(error)}`);
  }
}
