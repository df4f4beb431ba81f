import { configPath, type Dirs } from "./dirs.ts";
import { type Json, object, readText } from "./files.ts";
import { nearest } from "./format.ts";
import { type Env, messageOf } from "./sys.ts";
import type { Target } from "./targets.ts";

export type Threshold = { percent: number } | { tokens: number };
export type Driver = "mod" | "tmux" | "marker";

export interface Settings {
  threshold: Threshold;
  /** In seconds. */
  handoffMaxAge: number;
  window?: number;
  driver: Driver | "auto";
  marker: string;
  scope: "loops" | "all";
  mode: "on" | "observe" | "off";
  maxClearsPerHour: number;
  minGrowth: number;
  notify: Target[];
}

export const DEFAULTS: Settings = {
  threshold: { percent: 30 },
  handoffMaxAge: 600,
  window: undefined,
  driver: "auto",
  marker: "/tmp/do-session-clear",
  scope: "loops",
  mode: "on",
  maxClearsPerHour: 6,
  minGrowth: 20_000,
  notify: [],
};

/** A setting that has a variable and a flag: all but `notify`, since a project can set variables. */
export type Key = Exclude<keyof Settings, "notify">;
export const KEYS = Object.keys(DEFAULTS).filter((key) => key !== "notify") as Key[];

/** `handoffMaxAge` gives `handoff-max-age`. */
export function flagOf(key: string): string {
  return key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

/** `handoffMaxAge` gives `NEXT_CYCLE_HANDOFF_MAX_AGE`. */
function variableOf(key: string): string {
  return `NEXT_CYCLE_${flagOf(key).replaceAll("-", "_").toUpperCase()}`;
}

/** The threshold in tokens. A reading equal to it counts as over. */
export function limitOf(threshold: Threshold, window: number): number {
  return "tokens" in threshold ? threshold.tokens : Math.ceil(window * threshold.percent / 100 - 1e-6);
}

/** Our variables that are set and not blank. */
export function variablesIn(env: Env): Record<string, string> {
  const names = Object.keys(env).filter((name) => name.startsWith("NEXT_CYCLE_") && env[name]?.trim());
  return Object.fromEntries(names.map((name) => [name, env[name] ?? ""]));
}

/** Parses one setting. `where` names the flag, variable or file entry in the error. */
export async function parseSetting(key: Key, value: unknown, where: string, home: string): Promise<Settings[Key]> {
  const parse = await import("./values.ts");
  const parsers: { [K in Key]: () => Settings[K] } = {
    threshold: () => parse.parseThreshold(value),
    handoffMaxAge: () => parse.parseSeconds(value),
    window: () => value === null || /^\s*auto\s*$/i.test(String(value)) ? undefined : parse.parseSize(value),
    driver: () => parse.parseChoice(value, ["auto", "mod", "tmux", "marker"]),
    marker: () => parse.parsePath(value, home),
    scope: () => parse.parseChoice(value, ["loops", "all"]),
    mode: () => parse.parseChoice(value, ["on", "observe", "off"]),
    maxClearsPerHour: () => parse.parseCount(value),
    minGrowth: () => parse.parseTokens(value),
  };
  try {
    return parsers[key]();
  } catch (error) {
    throw new Error(`${where}: ${JSON.stringify(value)} ${messageOf(error)}`);
  }
}

/** The entries of config.json, unparsed. */
export async function readConfig(path: string): Promise<Json> {
  const text = readText(path);
  if (text === undefined) return {};
  // A save that failed must not bring the default threshold back.
  if (!text.trim()) throw new Error(`${path} is empty. Write {} in it, or delete it.`);
  try {
    const value: unknown = JSON.parse(text);
    if (object(value) === value) return object(value);
  } catch { /* The slower parser below says where and why. */ }
  (await import("./json_tree.ts")).parseTree(text, path);
  throw new Error(`${path} is not valid JSON. Mend it or delete it.`);
}

/** Defaults, under the file's entries, under the variables. Any fault throws, so that nothing runs on a wrong value. */
export async function settingsFrom(config: Json, path: string, variables: Env, home: string): Promise<Settings> {
  const parsed: Json = {};
  for (const [name, value] of Object.entries(config)) {
    const key = KEYS.find((key) => key === name);
    if (key) parsed[key] = await parseSetting(key, value, `${name} in ${path}`, home);
    else if (name === "notify") parsed.notify = (await import("./targets.ts")).parseTargets(value, path);
    else if (name !== "version") {
      throw new Error(`${path}: unknown setting "${name}". The nearest is "${nearest(name, Object.keys(DEFAULTS))}".`);
    } else if (value !== 1) throw new Error(`${path} is not in format version 1. Upgrade next-cycle.`);
  }
  for (const [name, value] of Object.entries(variables)) {
    const key = KEYS.find((key) => variableOf(key) === name);
    if (key) parsed[key] = await parseSetting(key, value, name, home);
    // Other NEXT_CYCLE_ names may belong to the user's own scripts.
    const meant = key ? undefined : nearest(name, KEYS.map(variableOf), 2);
    if (meant) throw new Error(`unknown variable ${name}. Did you mean ${meant}?`);
  }
  return { ...DEFAULTS, ...parsed };
}

/** The settings in force, given a session's variables. */
export async function loadSettings(dirs: Dirs, variables: Env): Promise<Settings> {
  const path = configPath(dirs);
  return settingsFrom(await readConfig(path), path, variables, dirs.home);
}
