/** Everything that the decision at a Stop depends on. */
export interface Facts {
  off: boolean;
  paused: boolean;
  subagent: boolean;
  interactive: boolean;
  tokens: number | null;
  /** The threshold, in tokens. */
  limit: number;
  /** `next-cycle clear` was run: threshold and scope do not apply. */
  forced: boolean;
  clearsInHour: number;
  maxClearsPerHour: number;
  /** The first reading, if this session was born of our clear. */
  firstTokens?: number;
  minGrowth: number;
  /** A prompt is typed and not yet seen. */
  queued: boolean;
  fresh: boolean;
  inScope: boolean;
  /** Asks since the last prompt. */
  asks: number;
}

export type Verdict =
  | { action: "pass"; reason: "off" | "paused" | "subagent" | "not-interactive" | "unknown" | "below" | "queued" }
  | { action: "report"; reason: "max-clears" | "min-growth" | "no-handoff" | "out-of-scope" }
  | { action: "clear"; reason: "fresh" }
  | { action: "ask"; reason: "not-fresh" };

/** The rows of the gate that need no reading. */
export function exempt(facts: Pick<Facts, "off" | "paused" | "subagent" | "interactive">): Verdict | undefined {
  if (facts.off) return { action: "pass", reason: "off" };
  if (facts.paused) return { action: "pass", reason: "paused" };
  if (facts.subagent) return { action: "pass", reason: "subagent" };
  if (!facts.interactive) return { action: "pass", reason: "not-interactive" };
}

/** Decides what a Stop does. The first row that applies wins; `report` passes too, and tells the user. */
export function gate(facts: Facts): Verdict {
  const { tokens, forced, firstTokens } = facts;
  const exemption = exempt(facts);
  if (exemption) return exemption;
  if (tokens === null) return { action: "pass", reason: "unknown" };
  if (tokens < facts.limit && !forced) return { action: "pass", reason: "below" };
  if (facts.clearsInHour >= facts.maxClearsPerHour) return { action: "report", reason: "max-clears" };
  if (firstTokens !== undefined && facts.minGrowth > 0 && tokens - firstTokens < facts.minGrowth) {
    return { action: "report", reason: "min-growth" };
  }
  if (facts.queued) return { action: "pass", reason: "queued" };
  if (facts.fresh) return { action: "clear", reason: "fresh" };
  if (!facts.inScope && !forced) return { action: "report", reason: "out-of-scope" };
  return facts.asks < 2 ? { action: "ask", reason: "not-fresh" } : { action: "report", reason: "no-handoff" };
}
