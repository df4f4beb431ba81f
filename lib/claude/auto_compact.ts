/** Where Claude Code compacts a conversation by itself. Nothing here does I/O. */
import { type Json, object, string } from "../base/files.ts";
import type { Env } from "../base/runtime.ts";
import { isOn } from "./measure.ts";
import { isOlder } from "./versions.ts";
import { windowOf } from "./window.ts";

// Each version is the oldest that was seen to do so. The change may have come a few versions earlier.

/** From this version, `/autocompact` saves under `modelSettings`. */
const FIRST_PER_MODEL = "2.1.288";
/** From this version, the auto-compact window is 400k unless it is set. Before, it is the model's whole window. */
const FIRST_WITH_DEFAULT = "2.1.345";
/** From this version, the variable may be written like `200k`. Before, that is read as 200. */
const FIRST_WITH_UNITS = "2.1.316";

const DEFAULT_WINDOW = 400_000;
const SMALLEST_WINDOW = 100_000;
/** Claude Code compacts this far short of its auto-compact window. */
const RESERVE = 20_000;

/** What decides the point. */
export interface CompactFacts {
  version: string | undefined;
  /** The session's variables. */
  variables: Env;
  /** Claude Code's settings files, strongest first. */
  files: Json[];
  /** Our own `window` setting. */
  window?: number;
}

/** Where one model is compacted. */
export interface CompactPoint {
  /** Empty for the account's default model. */
  model: string;
  /** The model's whole window. */
  window: number;
  tokens: number;
}

function windowInVariable({ variables, version }: CompactFacts): number | undefined {
  const text = variables.CLAUDE_CODE_AUTO_COMPACT_WINDOW?.replace(/[,_]/g, "") ?? "";
  const [, digits, unit = ""] = /^\s*(\d+(?:\.\d+)?)\s*([km]?)/i.exec(text) ?? [];
  const units: Record<string, number> = isOlder(version, FIRST_WITH_UNITS) ? {} : { k: 1e3, m: 1e6 };
  const tokens = Number(digits) * (units[unit.toLowerCase()] ?? 1);
  return tokens > 0 ? Math.max(tokens, SMALLEST_WINDOW) : undefined;
}

function perModelWindows(file: Json, version: string | undefined): Map<string, unknown> {
  const entries = isOlder(version, FIRST_PER_MODEL) ? [] : Object.entries(object(file.modelSettings));
  const windows = entries.map(([model, settings]) => [model, object(settings).autoCompactWindow] as const);
  return new Map(windows.filter(([, window]) => window !== undefined));
}

function windowInFiles({ files, version }: CompactFacts, model: string): number | undefined {
  for (const file of files) {
    const value = perModelWindows(file, version).get(model) ?? file.autoCompactWindow;
    if (value === "auto") return;
    if (typeof value === "number" && value >= SMALLEST_WINDOW) return value;
  }
}

/** Whether a key of `modelSettings` may stand for the chosen model. Which model an alias means, only Claude Code knows. */
function mayBe(key: string, chosen: string): boolean {
  const name = chosen.toLowerCase().replace("[1m]", "");
  if (["", "default", "best", "opusplan"].includes(name)) return !key.includes("haiku");
  const isAlias = (model: string): boolean => /^[a-z]+$/.test(model);
  if (isAlias(name) || isAlias(key)) return key.includes(name) || name.includes(key);
  // A dated, Bedrock or Vertex id wraps the plain one.
  return /claude-[a-z]+(-\d\d?(?!\d))+/.exec(name)?.[0] === key || name === key;
}

/** The point for each model that the session may be using; none if auto-compaction is off. */
export function compactPoints(facts: CompactFacts): CompactPoint[] {
  const { variables, files, version } = facts;
  const strongest = (key: string): unknown => files.map((file) => file[key]).find((value) => value !== undefined);
  if (isOn(variables.DISABLE_AUTO_COMPACT) || isOn(variables.DISABLE_COMPACT)) return [];
  if (strongest("autoCompactEnabled") === false) return [];

  const chosen = variables.ANTHROPIC_MODEL ?? string(strongest("model"));
  const keys = new Set(files.flatMap((file) => [...perModelWindows(file, version).keys()]));
  const models = [...keys].filter((key) => mayBe(key, chosen));
  const capped = isOn(variables.CLAUDE_CODE_DISABLE_1M_CONTEXT) ? "always" : undefined;
  const { window } = windowOf({ tokens: null, model: chosen, capped, setting: facts.window });
  const usual = isOlder(version, FIRST_WITH_DEFAULT) ? window : DEFAULT_WINDOW;
  const share = Math.min(1, Number(variables.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE) / 100 || 1);

  return (models.length > 0 ? models : [chosen]).map((model) => {
    const compactWindow = windowInVariable(facts) ?? windowInFiles(facts, model) ?? usual;
    return { model, window, tokens: (Math.min(window, compactWindow) - RESERVE) * share };
  });
}
