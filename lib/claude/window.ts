import type { Reading } from "../base/format.ts";

const SMALL = 200_000;
const LARGE = 1_000_000;

type WindowSource = Reading["windowSource"];

export interface WindowFacts {
  tokens: number | null;
  /** The model of the newest reply, which never carries `[1m]`. */
  model: string;
  setting?: number;
  event?: number;
  learnt?: { model: string; window: number };
  /** The model as it was chosen, such as `sonnet[1m]`. */
  chosen?: string;
  /** Whether Claude Code holds every model to 200k: always, or unless it is chosen with `[1m]`. */
  capped?: "always" | "unless-chosen";
}

/** Whether a model has 200k unless it is chosen with `[1m]`. */
export function isSmallModel(model: string): boolean {
  return /claude-([23]|instant|haiku-4|(opus|sonnet)-4(-[0-6](?!\d)|-\d{8}|(?![-\d])))/.test(model);
}

/** Whether `chosen`, an id or an alias, can be the model of a reply. */
export function names(chosen: string, model: string): boolean {
  const name = chosen.toLowerCase().replace("[1m]", "");
  return model.includes(name) || name.includes(model) || name === "opusplan";
}

function byName({ model, chosen = "", capped }: WindowFacts): [number, WindowSource] {
  if (capped === "always") return [SMALL, "model"];
  if (/\[1m\]/i.test(model) || (/\[1m\]/i.test(chosen) && names(chosen, model))) return [LARGE, "model"];
  if (capped || isSmallModel(model)) return [SMALL, "model"];
  return [LARGE, /claude-(opus|sonnet|mythos)-(4-[78]|5)(?!\d)/.test(model) ? "model" : "guess"];
}

/** The model's whole window, and how it is known. An unknown model gets 1M, which clears late rather than early. */
export function windowOf(facts: WindowFacts): { window: number; windowSource: WindowSource } {
  const { tokens, model, setting, event, learnt } = facts;
  if (setting) return { window: setting, windowSource: "setting" };
  if (event) return { window: event, windowSource: "event" };
  const [window, windowSource] = learnt && (!model || learnt.model === model)
    ? [learnt.window, "learnt"] as const
    : byName(facts);
  if (tokens !== null && tokens > window) return { window: Math.ceil(tokens / LARGE) * LARGE, windowSource: "reading" };
  return { window, windowSource };
}
