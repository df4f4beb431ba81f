/** The window that tokens are a share of, by all that the model, the transcript, the settings and the variables say. */
import { type Env, type Json, object, peekJson, stat, string } from "./runtime.ts";
import { rowsBackward, type Usage } from "./transcript.ts";
import type { Reading } from "./values.ts";

const SMALL = 200_000;
const LARGE = 1_000_000;

const SMALL_MODELS = /claude-([23]|instant|haiku-4|(opus|sonnet)-4(-[0-6](?!\d)|-\d{8}|(?![-\d])))/;
const LARGE_MODELS = /claude-(opus|sonnet|mythos|fable)-(4-[78]|5)(?!\d)/;

type Window = Pick<Reading, "window" | "windowSource">;

/** Gives the value of one of the session's variables; empty if it is not set. */
type Variables = (name: string) => string;

/** All that may be known of a window. */
export interface WindowFacts {
  tokens: number | null;
  /** The model of the newest reply. It never carries `[1m]`, and a gateway or a fallback may put any name there. */
  model?: string;
  /** Our own `window` setting. */
  setting?: number;
  /** The window that the hook's event states. */
  event?: number;
  /** The model that Claude Code works with, such as `claude-sonnet-4-6[1m]`. It counts before the reply's. */
  chosen?: string;
  /** `CLAUDE_CODE_MAX_CONTEXT_TOKENS`, where Claude Code obeys it. */
  declared?: number;
  /** Whether Claude Code holds every model to 200k. */
  capped?: boolean;
}

/** Whether one of Claude Code's switch variables is set to yes. */
export function isOn(value = ""): boolean {
  return /^(1|true|yes|on)$/i.test(value);
}

/** Whether a model's name asks for the 1M window. */
function asksFor1M(model: string): boolean {
  return /\[1m\]/i.test(model);
}

/** What a session's variables do to the window of `model`. */
function limitsOf(model: string, variable: Variables): Pick<WindowFacts, "declared" | "capped"> {
  const no1M = isOn(variable("CLAUDE_CODE_DISABLE_1M_CONTEXT"));
  const declared = Number(variable("CLAUDE_CODE_MAX_CONTEXT_TOKENS"));
  if (Number.isSafeInteger(declared) && declared > 0) {
    if (isOn(variable("DISABLE_COMPACT"))) return { declared };
    const isForeign = model !== "" && !/claude-/i.test(model);
    const gets1M = asksFor1M(model) && !no1M;
    if (isForeign && !gets1M) return { declared };
  }
  return { capped: no1M };
}

function windowByModel({ model = "", chosen, declared, capped }: WindowFacts): Window {
  const name = chosen || model;
  if (declared) return { window: declared, windowSource: "model" };
  if (capped || (SMALL_MODELS.test(name) && !asksFor1M(name))) return { window: SMALL, windowSource: "model" };
  if (asksFor1M(name) || LARGE_MODELS.test(name)) return { window: LARGE, windowSource: "model" };
  return { window: LARGE, windowSource: "guess" };
}

/** The model's whole window, and how it is known. An unknown model gets 1M, which clears late rather than early. */
export function windowOf(facts: WindowFacts): Window {
  const { tokens, setting, event } = facts;
  if (setting) return { window: setting, windowSource: "setting" };
  if (event) return { window: event, windowSource: "event" };
  const expected = windowByModel(facts);
  if (tokens === null || tokens <= expected.window) return expected;
  // A reading above the window proves it wrong.
  return { window: Math.ceil(tokens / LARGE) * LARGE, windowSource: "reading" };
}

/** What the caller knows of the window, and where to look for more. */
interface MeasureOptions extends Pick<WindowFacts, "setting" | "event"> {
  env: Env;
  /** Claude Code's settings files, strongest first. */
  settingsFiles?: string[];
}

const SEARCHED_BYTES = 2 << 20;

/** Claude Code writes a model row whenever its model changes, with any alias resolved and any `[1m]` kept. */
function newestChoice(path: string): string | undefined {
  const from = Math.max(0, (stat(path)?.size ?? 0) - SEARCHED_BYTES);
  for (const row of rowsBackward(path, /"modelId"/, { from })) {
    const { type, identity } = object(row.attachment);
    if (type === "model") return string(object(identity).modelId) || undefined;
  }
}

/** A hook inherits the `env` of the settings files; the command line has to read it there. */
function variablesOf(env: Env, files: Json[]): Variables {
  return (name) => {
    const inFiles = files.map((file) => object(file.env)[name]).find((value) => value !== undefined);
    return env[name] ?? String(inFiles ?? "");
  };
}

/** The model that the variables and settings ask for, with an alias replaced by the model that is pinned to it. */
function configuredModel(variable: Variables, files: Json[]): string {
  const inFiles = files.map((file) => string(file.model)).find(Boolean);
  const name = (variable("ANTHROPIC_MODEL") || inFiles || "").toLowerCase();
  const alias = /^(opus|sonnet|haiku|fable)(\[1m\])?$/.exec(name)?.[1];
  const pinned = alias && variable(`ANTHROPIC_DEFAULT_${alias.toUpperCase()}_MODEL`);
  return pinned ? name.replace(alias, pinned.toLowerCase()) : name;
}

/** The reply's model, with `[1m]` if it is configured so. Another configured model was overruled, as by `--model`. */
function likelyChoice(model: string, configured: string): string {
  if (!asksFor1M(configured)) return model;
  const name = configured.replaceAll("[1m]", "");
  const isSame = model.includes(name) || name.includes(model) || name === "opusplan";
  return isSame ? `${model}[1m]` : model;
}

/** Puts a transcript's usage against its window. Other sources are read only where the window is in doubt. */
export function measure(path: string, { tokens, model = "" }: Usage, options: MeasureOptions): { reading: Reading } {
  const { setting, event } = options;
  if (setting || event) return { reading: { tokens, ...windowOf({ tokens, setting, event }) } };
  const files = options.settingsFiles?.map(peekJson) ?? [];
  const variable = variablesOf(options.env, files);
  const chosen = newestChoice(path) ?? likelyChoice(model, configuredModel(variable, files));
  return { reading: { tokens, ...windowOf({ tokens, model, chosen, ...limitsOf(chosen, variable) }) } };
}
