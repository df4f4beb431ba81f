/** What a hook is given: its event, and the values of its settings as people type them. */
import { codeOf, type Env, env, type Json, messageOf, object, parseObject, readInput, sleep } from "./runtime.ts";
import type { Threshold } from "./checks.ts";

/** Who runs: the session at its terminal, a subagent in it, or `claude -p` and the SDK. */
export type Runner = "session" | "subagent" | "not-interactive";

/** All of standard input, which may have so many megabytes at most. With `fatal`, it must be UTF-8. */
export async function readAllInput(megabytes: number, { fatal = false } = {}): Promise<string> {
  const buffer = new Uint8Array(65536);
  const decoder = new TextDecoder("utf-8", { fatal });
  let text = "";
  let size = 0;
  while (true) {
    const count = await readSome(buffer);
    size += count;
    if (size > megabytes << 20) throw new Error(`standard input is above the limit of ${megabytes} MB`);
    try {
      text += decoder.decode(buffer.subarray(0, count), { stream: count > 0 });
    } catch {
      throw new Error("standard input is not UTF-8");
    }
    if (count === 0) return text;
  }
}

/** The JSON object on standard input. */
export async function readEvent(): Promise<Json> {
  const text = await readAllInput(32);
  const event = parseObject(text);
  if (event.session_id || event.transcript_path) return event;
  const found = text.trim() ? "is not a JSON object with a session_id" : "is empty";
  throw new Error(`standard input ${found}; pipe in the event as Claude Code sends it`);
}

async function readSome(buffer: Uint8Array): Promise<number> {
  while (true) {
    try {
      return readInput(buffer);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      await sleep(1);
    }
  }
}

/** The process id of the Claude Code that runs this hook. */
export function claudePid(): number | undefined {
  return /^[1-9]\d{0,8}$/.test(env.CLAUDE_PID ?? "") ? Number(env.CLAUDE_PID) : undefined;
}

/**
 * A session passes on an entry point that it has inherited, and `claude -p` too calls its kind `interactive`. But
 * Claude Code itself sets whether a session is attended, whatever it inherits.
 */
export function runnerOf(event: Json): Runner {
  if (event.agent_id) return "subagent";
  const isScripted = env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk") && env.CLAUDE_CODE_SESSION_ATTENDED !== "1";
  return isScripted ? "not-interactive" : "session";
}

/** The context window, where the event states it. */
export function statedWindow(event: Json): number | undefined {
  const window = object(event.context_window).context_window_size;
  return typeof window === "number" && window > 0 ? window : undefined;
}

function withinLimit(text: string): string {
  if (text.length > 4096) throw new Error("is above the limit of 4,096 characters");
  return text;
}

/** Each parser takes a value as people type it, and throws the end of a sentence that begins with that value. */
export function typed(value: unknown): string {
  if (typeof value !== "string" && typeof value !== "number") throw new Error("must be a string or a number");
  return withinLimit(String(value)).normalize("NFKC").trim().toLowerCase();
}

function ambiguous(one: string, other: string): never {
  throw new Error(`could mean ${one} or ${other}; write the one you mean`);
}

/** `150k`, `150,000`, `1M`, `0`. */
export function parseTokens(value: unknown): number {
  const text = typed(value).replace(/(?<=\d)[,_ ](?=\d{3}(?!\d))/g, "");
  const [, digits, unit] = /^(\d+(?:\.\d+)?) *([km]?)(?: *tokens)?$/.exec(text) ?? [];
  if (!digits) throw new Error("is not a number of tokens; write it like 150k, 150,000 or 1M");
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
    throw new Error("is not a threshold; write a percent like 30% or tokens like 150k");
  }
  if (!sign && number > 0 && number <= 1) ambiguous(`${Number((number * 100).toPrecision(12))}%`, `${number}%`);
  if (!sign && number <= 100 && /\.\d{3}$/.test(text)) ambiguous(`${number}%`, `${number}k`);
  if (sign || number <= 100) {
    if (number > 0 && number <= 100) return { percent: number };
    throw new Error("must be above 0% and at most 100%");
  }
  return { tokens: parseSize(value) };
}

/** A number of tokens that a context can have. */
function parseSize(value: unknown): number {
  const tokens = parseTokens(value);
  if (tokens < 1000) throw new Error("must be at least 1k tokens");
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
  if (rest || !(seconds > 0)) throw new Error("is not a length of time above zero; write it like 600s, 10m or 2h");
  return seconds;
}

/** A path with a leading `~/` spelt out. */
export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=\/)/, () => home);
}

/** Claude Code's config folder. */
export function claudeDirOf({ CLAUDE_CONFIG_DIR = "", HOME = "" }: Env): string {
  const home = HOME.replace(/\/+$/, "");
  return expandHome(CLAUDE_CONFIG_DIR, home).replace(/\/+$/, "") || `${home}/.claude`;
}

/** An absolute path, or one that starts with `~/`. */
export function parsePath(value: unknown, home = env.HOME ?? ""): string {
  const path = typeof value === "string" ? withinLimit(expandHome(value.trim(), home)) : "";
  if (!path.startsWith("/") || path.endsWith("/")) throw new Error("must be a file's path that starts with / or ~/");
  return path;
}

/** A value for a message, in which a long one would bury the cause. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value) ?? "";
  return text.length > 100 ? `${text.slice(0, 80).toWellFormed()}…` : text;
}

/** Parses a value. `where` names the flag, the variable or the file's entry in the error. */
export function parseAt<T>(where: string, value: unknown, parse: (value: unknown) => T): T {
  try {
    return parse(value);
  } catch (error) {
    throw new Error(`${where}: ${quoted(value)} ${messageOf(error)}`);
  }
}

/** The value of one of this process's variables; undefined if it is not set, or is blank. */
export function variable<T>(name: string, parse: (value: unknown) => T): T | undefined {
  return env[name]?.trim() ? parseAt(name, env[name], parse) : undefined;
}
