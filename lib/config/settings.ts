/** The settings, and their one parser. Pure, so that the mod can use it too. */
import type { Env, Json } from "../core/json.ts";
import {
  parseAt,
  parsePath,
  parseSeconds,
  parseThreshold,
  parseTokens,
  parseWindow,
  type Threshold,
  typed,
} from "../core/values.ts";
import { checkFields, checkVersion } from "../base/edited_json.ts";
import { nearest } from "../base/text.ts";
import { targetEntries } from "./targets.ts";

/** The settings in force. Lengths of time are in seconds. */
export interface Settings {
  threshold: Threshold;
  handoffMaxAge: number;
  handoffWhen: "always" | "near";
  window: number | undefined;
  driver: "auto" | "mod" | "clear" | "marker";
  marker: string;
  scope: "loops" | "all";
  mode: "on" | "observe" | "off";
  maxClearsPerHour: number;
  minGrowth: number;
  stallAfter: number;
  revive: "on" | "off";
  /** The shell command that starts Claude Code. */
  relaunch: string | undefined;
  /** The targets, unchecked. One that is not valid stops nothing else: the sender and doctor name it. */
  notify: unknown[];
}

/** A setting that is one value, and has a flag: all but `notify`. */
export type Key = Exclude<keyof Settings, "notify">;

interface Setting<Value> {
  /** The default, as a person would type it. */
  usual: string;
  help: string;
  /** It has no variable, since a project can set those. */
  fileOnly?: boolean;
  parse(value: unknown, home: string): Value;
}

/** A whole number from 1. */
function parseCount(value: unknown): number {
  if (!/^0*[1-9]\d{0,8}$/.test(typed(value))) throw new Error("must be a whole number, 1 or more.");
  return Number(typed(value));
}

/** One of a few words, in any case. */
export function parseChoice<Word extends string>(value: unknown, words: readonly Word[]): Word {
  const word = words.find((word) => word === typed(value));
  if (word) return word;
  const near = nearest(typed(value), words, 2);
  throw new Error(`must be one of ${words.join(", ")}.${near ? ` Did you mean ${near}?` : ""}`);
}

function parseRelaunch(value: unknown): string | undefined {
  if (value === null || /^(none|off|)$/.test(typed(value))) return;
  const command = String(value).trim();
  if (/^(on|yes|true|\d+)$/i.test(command) || /\p{Cc}|[;&|]$/u.test(command)) {
    throw new Error("must be none, or one line that starts Claude Code, like claude --permission-mode acceptEdits.");
  }
  return command;
}

function parseDriver(value: unknown): Settings["driver"] {
  if (typed(value) === "tmux") throw new Error("is no longer a driver. Write clear in its place.");
  return parseChoice(value, ["auto", "mod", "clear", "marker"]);
}

function choice<const Word extends string>(words: [Word, ...Word[]], help: string): Setting<Word> {
  return { usual: words[0], help, parse: (value) => parseChoice(value, words) };
}

/** Every setting's default, help and parser. */
export const SETTINGS: { [K in Key]: Setting<Settings[K]> } = {
  threshold: { usual: "30%", help: "Clear at this percent or number of tokens", parse: parseThreshold },
  handoffMaxAge: { usual: "10m", help: "Ask for a new handoff if the last is this old", parse: parseSeconds },
  handoffWhen: choice(["always", "near"], "Have a handoff written always, or only near the threshold"),
  window: { usual: "auto", help: "Take the context window to be this many tokens", parse: parseWindow },
  driver: { usual: "auto", help: "Choose how to clear: auto, mod, clear or marker", parse: parseDriver },
  marker: { usual: "/tmp/do-session-clear", help: "Have the marker driver create this file", parse: parsePath },
  scope: choice(["loops", "all"], "Clear only loops and goals, or all sessions"),
  mode: choice(["on", "observe", "off"], "Set next-cycle to on, observe or off"),
  maxClearsPerHour: { usual: "6", help: "Clear a lane at most this often in an hour", parse: parseCount },
  minGrowth: { usual: "20k", help: "Clear again only after the context has grown this much", parse: parseTokens },
  stallAfter: { usual: "5m", help: "Report work that is late or blocked for this long", parse: parseSeconds },
  revive: choice(["on", "off"], "Try again after an API error if on, and only report it if off"),
  relaunch: {
    usual: "none",
    help: "Start Claude Code again with this command after a crash",
    fileOnly: true,
    parse: parseRelaunch,
  },
};

/** The keys of `SETTINGS`. */
export const KEYS = Object.keys(SETTINGS) as Key[];

/** The settings when nothing is set. */
export const DEFAULTS = {
  ...Object.fromEntries(KEYS.map((key) => [key, SETTINGS[key].parse(SETTINGS[key].usual, "")])),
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

/** Our variables that are set and not blank. */
export function variablesIn(env: Env): Record<string, string> {
  const names = Object.keys(env).filter((name) => name.startsWith("NEXT_CYCLE_") && env[name]?.trim());
  return Object.fromEntries(names.map((name) => [name, env[name] ?? ""]));
}

/** Parses one setting. `where` names the flag, variable or file entry in the error. */
export function parseSetting(key: Key, value: unknown, where: string, home: string): Settings[Key] {
  return parseAt(where, value, (value) => SETTINGS[key].parse(value, home));
}

/** Defaults, under the file's entries, under the variables. Any fault throws, so that nothing runs on a wrong value. */
export function settingsFrom(config: Json, path: string, variables: Env, home: string): Settings {
  checkVersion(config.version, path);
  checkFields(config, ["version", "notify", ...KEYS], path);
  const parsed: Json = { notify: targetEntries(config, path) };
  for (const key of KEYS.filter((key) => key in config)) {
    parsed[key] = parseSetting(key, config[key], `${key} in ${path}`, home);
  }
  for (const [name, value] of Object.entries(variables)) {
    const key = KEYS.find((key) => variableOf(key) === name);
    if (key && !SETTINGS[key].fileOnly) parsed[key] = parseSetting(key, value, name, home);
    // Other NEXT_CYCLE_ names may belong to the user's own scripts.
    const meant = key ? undefined : nearest(name, KEYS.map(variableOf), 2);
    if (meant) throw new Error(`The variable ${name} is unknown. Did you mean ${meant}?`);
  }
  return { ...DEFAULTS, ...parsed };
}
