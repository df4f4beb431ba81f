import { configPath, type Dirs } from "../base/paths.ts";
import { type Json, object, readText } from "../base/files.ts";
import { nearest, type Threshold } from "../base/format.ts";
import { type Env, messageOf, unseen } from "../base/runtime.ts";
import type { Target } from "./targets.ts";

/** The ways to type into a session. */
export type DriverName = "mod" | "tmux" | "marker";

/** The settings in force. Lengths of time are in seconds. */
export interface Settings {
  threshold: Threshold;
  handoffMaxAge: number;
  handoffWhen: "always" | "near";
  window: number | undefined;
  driver: DriverName | "auto";
  marker: string;
  scope: "loops" | "all";
  mode: "on" | "observe" | "off";
  maxClearsPerHour: number;
  minGrowth: number;
  stallAfter: number;
  revive: "on" | "off";
  notify: Target[];
}

/** A setting that has a variable and a flag: all but `notify`, since a project can set variables. */
export type Key = Exclude<keyof Settings, "notify">;

interface Setting<Value> {
  default: Value;
  /** The default, as a person would type it. */
  usual: string;
  help: string;
  /** It is handed the parsers, so that a hook with nothing to parse need not load them. */
  parse(parsers: typeof import("./values.ts"), value: unknown, home: string): Value;
}

function choice<const Word extends string>(words: [Word, ...Word[]], help: string): Setting<Word> {
  return { default: words[0], usual: words[0], help, parse: (parsers, value) => parsers.parseChoice(value, words) };
}

/** Every setting's default, help and parser. */
export const SETTINGS: { [K in Key]: Setting<Settings[K]> } = {
  threshold: {
    default: { percent: 30 },
    usual: "30%",
    help: "Clear at this percent or token count",
    parse: (parsers, value) => parsers.parseThreshold(value),
  },
  handoffMaxAge: {
    default: 600,
    usual: "10m",
    help: "The age at which a handoff is stale",
    parse: (parsers, value) => parsers.parseSeconds(value),
  },
  handoffWhen: choice(["always", "near"], "Which rounds write a handoff: always, or near the threshold"),
  window: {
    default: undefined,
    usual: "auto",
    help: "The context window, in tokens",
    parse: (parsers, value) => parsers.parseWindow(value),
  },
  driver: choice(["auto", "mod", "tmux", "marker"], "How to clear: auto, mod, tmux or marker"),
  marker: {
    default: "/tmp/do-session-clear",
    usual: "/tmp/do-session-clear",
    help: "The file that the marker driver creates",
    parse: (parsers, value, home) => parsers.parsePath(value, home),
  },
  scope: choice(["loops", "all"], "Who is cleared: loops and goals, or all"),
  mode: choice(["on", "observe", "off"], "on, observe or off"),
  maxClearsPerHour: {
    default: 6,
    usual: "6",
    help: "The most clears that a lane gets in an hour",
    parse: (parsers, value) => parsers.parseCount(value),
  },
  minGrowth: {
    default: 20_000,
    usual: "20k",
    help: "The least growth between two clears",
    parse: (parsers, value) => parsers.parseTokens(value),
  },
  stallAfter: {
    default: 300,
    usual: "5m",
    help: "How long anything may be late or blocked before it is reported",
    parse: (parsers, value) => parsers.parseSeconds(value),
  },
  revive: choice(["on", "off"], "Go on after a passing API fault: on, or off to report it only"),
};

/** The keys of `SETTINGS`. */
export const KEYS = Object.keys(SETTINGS) as Key[];

/** The settings when nothing is set. */
export const DEFAULTS = {
  ...Object.fromEntries(KEYS.map((key) => [key, SETTINGS[key].default])),
  notify: [],
} as unknown as Settings;

/** `handoffMaxAge` gives `handoff-max-age`. */
export function flagOf(key: string): string {
  return key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

/** `handoffMaxAge` gives `NEXT_CYCLE_HANDOFF_MAX_AGE`. */
export function variableOf(key: string): string {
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
  const parsers: typeof import("./values.ts") = await import(unseen("./values.ts"));
  try {
    return SETTINGS[key].parse(parsers, value, home);
  } catch (error) {
    throw new Error(`${where}: ${JSON.stringify(value)} ${messageOf(error)}`);
  }
}

async function parseNotify(value: unknown, path: string): Promise<Target[]> {
  const { parseTargets }: typeof import("./targets.ts") = await import(unseen("./targets.ts"));
  return parseTargets(value, path);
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
  const { parseTree }: typeof import("../base/parse_tree.ts") = await import(unseen("../base/parse_tree.ts"));
  parseTree(text, path);
  throw new Error(`${path} is not valid JSON. Mend it or delete it.`);
}

/** Defaults, under the file's entries, under the variables. Any fault throws, so that nothing runs on a wrong value. */
export async function settingsFrom(config: Json, path: string, variables: Env, home: string): Promise<Settings> {
  const parsed: Json = {};
  for (const [name, value] of Object.entries(config)) {
    const key = KEYS.find((key) => key === name);
    if (key) parsed[key] = await parseSetting(key, value, `${name} in ${path}`, home);
    else if (name === "notify") parsed.notify = await parseNotify(value, path);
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
