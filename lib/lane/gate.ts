/** Everything that the decision at a Stop depends on. */
export interface Facts {
  off: boolean;
  paused: boolean;
  tokens: number | null;
  over: boolean;
  /** `next-cycle clear` was run: threshold and scope do not apply. */
  forced: boolean;
  clearsInHour: number;
  maxClearsPerHour: number;
  /** The first reading, if our clear began this session. */
  firstTokens?: number;
  minGrowth: number;
  /** The driver is `marker`, for which a fresh handoff is enough in any session. That is the base rule. */
  byMarker: boolean;
  /** The session has a means of clearing that the setting allows. */
  hasDriver: boolean;
  /** There is a goal, and no driver could set it again after a clear. */
  goalWouldBeLost: boolean;
  /** A prompt is typed and not yet seen. */
  queued: boolean;
  fresh: boolean;
  inScope: boolean;
  /** Another Stop hook keeps the turn going, and the handoff can be asked for once it has ended. */
  continued: boolean;
  /** Asks since the last prompt. */
  asks: number;
}

/** What a Stop does, and why. */
export type Verdict =
  | { action: "pass"; reason: "off" | "paused" | "unknown" | "below" | "queued" | "continued" }
  | {
    action: "report";
    reason: "max-clears" | "min-growth" | "goal-no-driver" | "driver" | "no-handoff" | "out-of-scope";
  }
  | { action: "clear"; reason: "fresh" }
  | { action: "ask"; reason: "not-fresh" };

/** How often one turn is asked for a handoff. */
export const MAX_ASKS = 2;

/** Decides what a Stop does. The first row that applies wins; `report` passes too, and tells the user. */
export function gate(facts: Facts): Verdict {
  const { tokens, forced, firstTokens } = facts;
  if (facts.off) return { action: "pass", reason: "off" };
  if (facts.paused) return { action: "pass", reason: "paused" };
  if (tokens === null) return { action: "pass", reason: "unknown" };
  if (!facts.over && !forced) return { action: "pass", reason: "below" };
  const mayClear = facts.inScope || forced || (facts.byMarker && facts.fresh);
  if (!mayClear) return { action: "report", reason: "out-of-scope" };
  if (facts.clearsInHour >= facts.maxClearsPerHour) return { action: "report", reason: "max-clears" };
  if (firstTokens !== undefined && facts.minGrowth > 0 && tokens - firstTokens < facts.minGrowth) {
    return { action: "report", reason: "min-growth" };
  }
  if (facts.goalWouldBeLost) return { action: "report", reason: "goal-no-driver" };
  if (!facts.hasDriver) return { action: "report", reason: "driver" };
  if (facts.queued) return { action: "pass", reason: "queued" };
  if (facts.fresh) return { action: "clear", reason: "fresh" };
  if (facts.continued) return { action: "pass", reason: "continued" };
  if (facts.asks < MAX_ASKS) return { action: "ask", reason: "not-fresh" };
  return { action: "report", reason: "no-handoff" };
}
