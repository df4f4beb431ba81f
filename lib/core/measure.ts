/** A reading: the usage against its window, with all that the transcript, settings and variables say of that. */
import { type Json, object, peekJson, string } from "./files.ts";
import { type Env, stat } from "./runtime.ts";
import { rowsBackward } from "./transcript.ts";
import type { Usage } from "./usage.ts";
import {
  asksFor1M,
  isCautious,
  isSmallModel,
  limitsOf,
  type Reading,
  type Variables,
  type WindowFacts,
  windowOf,
} from "./window.ts";

/** What one measurement passes on to the next. */
export interface Learnt extends Pick<WindowFacts, "learnt" | "chosen"> {
  /** How far the transcript has been searched for a change of model. */
  searched?: number;
}

/** What the caller knows of the window, and where to look for more. */
export interface MeasureOptions extends Learnt, Pick<WindowFacts, "setting" | "event"> {
  env: Env;
  /** Claude Code's settings files, strongest first. */
  settingsFiles?: string[];
}

const FIRST_SEARCH_BYTES = 2 << 20;

/** Claude Code writes a model row whenever its model changes, with any alias resolved and any `[1m]` kept. */
function newestChoice(path: string, from: number): string | undefined {
  for (const row of rowsBackward(path, /"modelId"/, { from })) {
    const { type, identity } = object(row.attachment);
    if (type === "model") return string(object(identity).modelId) || undefined;
  }
}

/** Brings the memory up to the transcript's end. A change of model outdates the window that was learnt. */
function followChoice(path: string, memory: Learnt): Learnt {
  const size = stat(path)?.size ?? 0;
  const from = memory.searched || Math.max(0, size - FIRST_SEARCH_BYTES);
  const chosen = newestChoice(path, from) ?? memory.chosen;
  const changed = memory.chosen !== undefined && chosen !== memory.chosen;
  return { learnt: changed ? undefined : memory.learnt, chosen, searched: size };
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

/** What the choice of model and the session's variables say of the window. */
function choiceFacts({ reply }: Usage, seen: string | undefined, options: MeasureOptions): Partial<WindowFacts> {
  const files = options.settingsFiles?.map(peekJson) ?? [];
  const variable = variablesOf(options.env, files);
  const chosen = seen ?? likelyChoice(reply?.model ?? "", configuredModel(variable, files));
  const cautious = seen !== undefined && isCautious(reply?.version ?? "");
  return { chosen, ...limitsOf(chosen, variable, cautious) };
}

/** Whether the window is known without a look at the choice of model. */
function isSettled({ reply }: Usage, { setting, event, learnt }: MeasureOptions): boolean {
  if (setting || event) return true;
  if (!reply || learnt?.model !== reply.model) return false;
  // For these, `[1m]` can come or go while the replies keep their name.
  return !isSmallModel(reply.model) && !isCautious(reply.version);
}

/** Puts a transcript's usage against its window. Other sources are read only where the window is in doubt. */
export function measure(path: string, usage: Usage, options: MeasureOptions): { reading: Reading; memory: Learnt } {
  const { setting, event, learnt, chosen } = options;
  const { tokens } = usage;
  const model = usage.reply?.model ?? "";

  const settled = isSettled(usage, options);
  const memory: Learnt = settled ? { learnt, chosen } : followChoice(path, options);
  const choice = settled ? {} : choiceFacts(usage, memory.chosen, options);
  const reading = { tokens, ...windowOf({ tokens, model, setting, event, learnt: memory.learnt, ...choice }) };

  const isProven = event !== undefined || reading.windowSource === "reading";
  if (model && isProven) memory.learnt = { model, window: event ?? reading.window };
  return { reading, memory };
}
