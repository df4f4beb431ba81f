import { object, peekJson, string } from "../base/files.ts";
import type { Reading } from "../base/format.ts";
import { rowsBackward } from "./rows_backward.ts";
import { type Env, sleep, stat } from "../base/runtime.ts";
import { readUsage, type Usage } from "./usage.ts";
import { isSmallModel, names, type WindowFacts, windowOf } from "./window.ts";

/** What one measurement passes on to the next. */
export interface Learnt extends Pick<WindowFacts, "learnt" | "chosen"> {
  /** How far the transcript has been searched for a change of model. */
  searched?: number;
}

export interface MeasureOptions extends Learnt, Pick<WindowFacts, "setting" | "event"> {
  env: Env;
  /** Claude Code's settings files, strongest first. */
  settingsFiles: string[];
}

const WAIT_MS = 500;
const MODEL_LOOKBACK_BYTES = 2 << 20;

/**
 * Reads the usage once the reply that ended the turn is on disk, or after 500 ms. Its text alone is no proof, since the
 * same words may have ended an earlier turn.
 */
export async function awaitUsage(path: string, lastText: string, notBefore: number): Promise<Usage> {
  const deadline = Date.now() + WAIT_MS;
  let size = stat(path)?.size;
  let usage = readUsage(path);
  const landed = ({ reply, prompted }: Usage): boolean => {
    if (!reply || prompted || (reply.at && reply.at < notBefore)) return false;
    return !lastText.trim() || (reply.text.trim() !== "" && lastText.trim().endsWith(reply.text.trim()));
  };
  while (!landed(usage) && Date.now() < deadline) {
    await sleep(10);
    const before = size;
    size = stat(path)?.size;
    if (size !== before) usage = readUsage(path);
  }
  return usage;
}

/** Whether one of Claude Code's switch variables is set to yes. */
export function isOn(value = ""): boolean {
  return /^(1|true|yes|on)$/i.test(value);
}

function newestModelChoice(path: string, from: number): string | undefined {
  for (const row of rowsBackward(path, /"modelId"/, { from })) {
    const { type, identity } = object(row.attachment);
    if (type === "model") return string(object(identity).modelId) || undefined;
  }
}

/** Puts a transcript's usage against its window. Other sources are read only where the model's name leaves doubt. */
export function measure(path: string, usage: Usage, options: MeasureOptions): { reading: Reading; memory: Learnt } {
  const { env, setting, event } = options;
  const { tokens, reply } = usage;
  const model = reply?.model ?? "";
  let { learnt, chosen, searched } = options;
  let facts: WindowFacts = { tokens, model, setting, event, learnt };

  if (!setting && !event) {
    // Behind a gateway, 2.1.276 gives 200k to any model that is not chosen with [1m]. 2.1.358 does not.
    const gateway = /^2\.1\.(\d\d?|1\d\d|2[0-6]\d|27[0-6])$/.test(reply?.version ?? "") &&
      /^https?:\/\/(?!api\.anthropic\.com)/.test(env.ANTHROPIC_BASE_URL ?? "");
    if (gateway || isSmallModel(model)) {
      const size = stat(path)?.size ?? 0;
      const newer = newestModelChoice(path, Math.max(searched ?? 0, size - MODEL_LOOKBACK_BYTES));
      if (newer && chosen && newer !== chosen) learnt = undefined;
      [chosen, searched] = [newer ?? chosen, size];
    }
    const files = learnt?.model === model ? [] : options.settingsFiles.map(peekJson);
    const variable = (name: string): string =>
      env[name] ?? files.map((file) => string(object(file.env)[name])).find(Boolean) ?? "";
    const seen = chosen && names(chosen, model) ? chosen : undefined;
    const no1M = isOn(variable("CLAUDE_CODE_DISABLE_1M_CONTEXT"));
    facts = {
      ...facts,
      learnt,
      chosen: seen ?? (variable("ANTHROPIC_MODEL") || files.map((file) => string(file.model)).find(Boolean)),
      capped: no1M ? "always" : gateway && seen ? "unless-chosen" : undefined,
    };
  }

  const reading = { tokens, ...windowOf(facts) };
  if (model && (event || reading.windowSource === "reading")) learnt = { model, window: event ?? reading.window };
  return { reading, memory: { learnt, chosen, searched } };
}
