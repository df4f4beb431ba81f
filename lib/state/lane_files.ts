/**
 * Reading a lane's state files, and their format 1. During an upgrade an older worker reads them too, so the names stay
 * as they were first stored, and every later field is optional.
 */
import { object, parseObject, readText } from "../base/files.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import { list } from "../base/runtime.ts";
import type { Damage } from "../lane/events.ts";
import type { Lane } from "../lane/lane.ts";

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
  if (String(rest.obstacle).includes(" ")) delete rest.obstacle;
  return { ...rest, startedByClear: born === true, pendingPrompt: say, pendingMessages: unsaid } as unknown as Lane;
}

/** What a lane's folder holds. */
export interface Stored {
  /** The number of the newest file; 0 if there is none. */
  number: number;
  /** The newest whole state, and its text. */
  lane?: Lane;
  text?: string;
  /** What is wrong with the newest file, if that is not it. */
  damage?: Damage;
}

/** The numbers of the state files among some names, newest first. */
export function numbersIn(names: string[]): number[] {
  return names.filter((name) => /^\d+\.json$/.test(name)).map((name) => parseInt(name)).sort((a, b) => b - a);
}

/** Reads a lane's folder. */
export function readStored(dirs: Dirs, key: string): Stored {
  const dir = laneDir(dirs, key);
  const numbers = numbersIn(list(dir));
  const stored: Stored = { number: numbers[0] ?? 0 };
  for (const number of numbers) {
    const path = `${dir}/${number}.json`;
    const text = readText(path);
    if (text === undefined && numbersIn(list(dir))[0] !== stored.number) return readStored(dirs, key);
    const decoded = decodeLane(text ?? "");
    if (typeof decoded !== "string") return { ...stored, lane: decoded, text };
    stored.damage ??= { path, cause: decoded };
  }
  return stored;
}

/** The newest whole state of a lane. */
export function readLane(dirs: Dirs, key: string): Lane | undefined {
  return readStored(dirs, key).lane;
}
