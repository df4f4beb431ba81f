/** The rule of a Stop: whether to pass, to ask the model for something, or to clear. */
import { isOver, type Reading } from "../core/values.ts";
import { readingText, thresholdText, tokensText } from "../base/format.ts";
import { ours, type Remedy, type Sentence, sentence } from "../base/remedy.ts";
import type { Settings } from "../config/settings.ts";
import { hasStopCome, HOUR_MS, inScope, isPaused, type Lane, owesRound } from "./lane.ts";

/** How often one turn is asked for a handoff. */
const MOST_ASKS = 2;

/** What the rule goes by, besides the lane and the settings. */
export interface Facts {
  reading: Reading;
  /** Why no handoff is fresh; undefined if one is. */
  stale?: string;
  /** The only fresh handoff is this shared file, and nothing shows that this session wrote it. */
  foreign?: string;
  /** Whether the mod is there. Without it only the base rule of `driver marker` works. */
  hasMod: boolean;
  /** Whether a wake-up is pending. */
  hasWakeUp?: boolean;
  /** Whether another Stop hook has kept the turn going. */
  isContinued?: boolean;
}

/** What a Stop does, and why. `report` passes too, and tells the user. */
export interface Decision extends Sentence {
  action: "pass" | "report" | "ask" | "clear";
  reason: string;
}

/** All that the gate leaves for the mod, in the lane's folder. */
export interface Verdict extends Decision, Pick<Facts, "reading" | "foreign"> {
  /** The gate has ended a turn that would have gone on. */
  endsTurn?: boolean;
  /** Why the context could not be measured. */
  blind?: "no-transcript" | "unmeasured";
  answer: string;
  tasks: string[];
  permissionMode?: string;
}

/** How often this turn has lately been given a verdict with that reason. A goal is one long turn, so old ones expire. */
export function timesTold({ turn }: Lane, reason: string, settings: Settings, now: number): number {
  const stops = turn?.stops ?? [];
  return stops.filter((stop) => stop.reason === reason && now - stop.at < settings.handoffMaxAge * 1000).length;
}

/** Whether the turn is about to end a loop by saying nothing. While we owe the round a retry, it is not. */
function dropsLoop(lane: Lane, facts: Facts, settings: Settings, now: number): boolean {
  const isItsTask = lane.turn?.isRound || !lane.start;
  const mayAsk = settings.mode === "on" && !hasStopCome(lane, now) && !lane.turn?.hasQueuedPrompt;
  return owesRound(lane) && !facts.hasWakeUp && isItsTask && mayAsk && !timesTold(lane, "no-wake-up", settings, now);
}

/** Decides a Stop. The first row that applies wins. */
export function decide(lane: Lane, facts: Facts, settings: Settings, now: number): Decision {
  const { reading, foreign, hasMod } = facts;
  const { maxClearsPerHour, minGrowth } = settings;
  const size = readingText(reading);
  const threshold = thresholdText(settings.threshold);
  const isForced = lane.clear?.isForced;
  const over = isForced ? `A clear was asked for at ${size}` : `The context is at ${size}, which is over ${threshold}`;
  const row = (action: Decision["action"], reason: string, cause: string, advice?: string | Remedy): Decision => {
    const lead = settings.mode === "observe" ? "Observing only, so nothing is done. " : "";
    return { action, reason, ...sentence(lead + cause, advice) };
  };

  if (settings.mode === "off") return row("pass", "off", `The context is at ${size}, and mode is off.`);
  if (isPaused(lane, now)) return row("pass", "paused", `The context is at ${size}, and the lane is paused.`);
  if (dropsLoop(lane, facts, settings, now)) {
    return row("ask", "no-wake-up", "The round scheduled no next one, so the model is asked to do that or to stop.");
  }
  if (reading.tokens === null) return row("pass", "unknown", "The context's size is unknown, as no reply shows it.");
  if (!isForced && !isOver(reading, settings.threshold)) {
    return row("pass", "below", `The context is at ${size}, which is under ${threshold}.`);
  }

  const asks = timesTold(lane, "not-fresh", settings, now);
  const isAsked = isForced || inScope(lane, settings);
  const asksFirst = foreign !== undefined && hasMod && isAsked && asks < MOST_ASKS;
  const stale = asksFirst ? "the handoff is in a shared place, and this session did not write it" : facts.stale;
  const isBaseRule = settings.driver === "marker" && !stale;
  if (!isAsked && !isBaseRule) {
    const advice = ours("Set scope to all, or run", "clear", "--lane", lane.key);
    return row("report", "out-of-scope", `${over}, but no loop is running, so it is not cleared.`, advice);
  }
  if (!hasMod && !isBaseRule) return row("report", "driver", `${over}, but it cannot be cleared without the mod.`);
  if (lane.clears.filter(({ at }) => now - at < HOUR_MS).length >= maxClearsPerHour) {
    const advice = ours("Raise the threshold, or run", "config", "maxClearsPerHour", `${maxClearsPerHour * 2}`);
    return row("report", "max-clears", `${over}, but maxClearsPerHour (${maxClearsPerHour}) is reached.`, advice);
  }
  const { isAfterClear, firstTokens = reading.tokens } = lane.context;
  if (isAfterClear && minGrowth > 0 && reading.tokens - firstTokens < minGrowth) {
    const [first, least] = [firstTokens, minGrowth].map(tokensText);
    const cause = `${over}, but it began at ${first}, within minGrowth (${least}) of that.`;
    return row("report", "min-growth", cause, "Raise the threshold, or load less at the start.");
  }
  if (lane.turn?.hasQueuedPrompt) return row("pass", "queued", `${over}, but a prompt is queued, and it runs first.`);
  if (!stale) return row("clear", "fresh", `${over}, and the handoff is fresh, so a clear is due.`);
  if (facts.isContinued && lane.goal === undefined && lane.turn?.by !== "us") {
    return row("pass", "continued", `${over}, but another Stop hook keeps the turn going, so the ask waits.`);
  }
  if (asks < MOST_ASKS) return row("ask", "not-fresh", `${over}, but ${stale}, so the model is asked for a new one.`);
  return row("report", "no-handoff", `${over}, but after two asks ${stale}.`, "The next prompt tries again.");
}

/** Whether the gate must end the turn. A goal would keep it going for ever, and leave no gap for us. */
export function mustEndTurn(lane: Lane, { action }: Decision, settings: Settings, now: number): boolean {
  const isClearing = action === "clear" && settings.mode === "on";
  const isCommanded = lane.queue.length > 0 || hasStopCome(lane, now);
  // After Escape, Claude Code keeps a goal that we have stopped until someone has typed, and that prompt sets it going.
  if (lane.isSyncOwed && lane.stopped?.work.goal !== undefined) return true;
  if (isClearing && lane.turn?.by === "us") return true;
  return lane.goal !== undefined && (isClearing || isCommanded);
}
