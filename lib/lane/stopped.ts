import { type Cron, nextWake } from "../claude/cron.ts";
import { durationText, readingText, thresholdText, tokensText } from "../base/format.ts";
import { gate, type Verdict } from "./gate.ts";
import type { Reading } from "../base/format.ts";
import { limitOf, type Settings } from "../config/settings.ts";
import { type Change, isPaused, type Lane, report, resolve } from "./lane.ts";
import { inScope, standDown, watchOverdue, withdraw } from "./moves.ts";
import { advance, type Handoff } from "./request.ts";

/** A file in one of the handoff's places. `flaw` is why it cannot count, whatever its age. */
export interface Candidate extends Handoff {
  flaw?: string;
}

/** What a Stop found out. */
export interface Stop {
  /** The id for a request, should one be made. */
  id: string;
  settings: Settings;
  reading: Reading;
  /** Absent if Claude Code did not say. */
  crons?: Cron[];
  seenAt: number;
  queued: boolean;
  handoffs: Candidate[];
  /** `next-cycle clear` is gating an idle lane. */
  byCommand?: boolean;
}

/** Why a handoff is not fresh; undefined if it is. */
function staleness(handoff: Candidate, lane: Lane, seenAt: number, settings: Settings, now: number) {
  if (handoff.flaw) return handoff.flaw;
  if (!handoff.text.trim()) return "the handoff is blank";
  // The two runtimes round a file's time differently.
  if (lane.used?.path === handoff.path && Math.abs(lane.used.at - handoff.at) <= 1) return "the handoff is used";
  const age = now - handoff.at;
  if (age >= settings.handoffMaxAge * 1000) return `the handoff is ${durationText(age)} old`;
  if (age < -5000) return "the handoff is dated in the future";
  if (handoff.at < Math.max(seenAt, lane.promptAt)) return "the handoff is older than the last prompt";
}

/** Asks since the model last saw a prompt. */
export function asksSince(lane: Lane, seenAt: number): number {
  return Math.max(seenAt, lane.promptAt) > lane.askedAt ? 0 : lane.asks;
}

/** Gates a Stop and carries the verdict into the lane. In observe mode it only journals it, and gives none. */
export function stopped(change: Change, stop: Stop): Verdict | undefined {
  const { lane, now, notes } = change;
  const { settings, reading, crons, seenAt } = stop;
  const limit = limitOf(settings.threshold, reading.window);
  const asks = asksSince(lane, seenAt);
  // A turn is one point of the history, however often it is asked.
  if (lane.busy && asks > 0) lane.history.pop();
  Object.assign(lane, { reading, busy: false, failures: 0 });
  if (reading.tokens !== null) {
    lane.history = [...lane.history.slice(-23), Math.round(reading.tokens / limit * 100) / 100];
  }
  if (crons) {
    lane.crons = crons;
    lane.loop = crons.length > 0 ? "running" : lane.loop === "unknown" || lane.loop === "never" ? "never" : "ended";
    if (lane.wakeAt) {
      lane.wakeAt = Math.max(nextWake(crons, lane.promptAt || now, { latest: true }) ?? lane.wakeAt, now);
    }
  }
  resolve(lane, "api-error", "fault");

  const faults = stop.handoffs.map((handoff) => staleness(handoff, lane, seenAt, settings, now));
  const handoff = stop.handoffs[faults.indexOf(undefined)];
  const verdict = gate({
    ...settings,
    off: settings.mode === "off",
    paused: isPaused(lane, now),
    subagent: false,
    interactive: true,
    tokens: reading.tokens,
    limit,
    forced: lane.forced,
    clearsInHour: lane.clears.filter((at) => now - at < 3_600_000).length,
    firstTokens: lane.born ? lane.firstTokens ?? reading.tokens ?? undefined : undefined,
    queued: stop.queued,
    fresh: handoff !== undefined,
    inScope: inScope(lane, settings),
    asks,
  });
  const { action, reason } = verdict;
  const observing = settings.mode === "observe";
  const text = sentence(verdict, lane, stop, faults[0] ?? "there is no handoff");
  notes.push({
    event: "stop",
    action,
    reason,
    mode: settings.mode,
    text: observing ? `Observing only. ${text}` : text,
  });

  const wanted = action === "clear" || action === "ask" ||
    (reason === "queued" && (lane.forced || inScope(lane, settings)));
  if (observing || !wanted) {
    standDown(change, reason, "the next Stop decided otherwise");
    lane.forced = false;
  }
  if (observing) return;
  if (reason === "below") resolve(lane, "overdue", "max-clears", "min-growth", "no-handoff", "out-of-scope");
  if (action === "report") report(change, reason, text);
  if (action === "ask") Object.assign(lane, { asks: asks + 1, askedAt: Math.max(now, seenAt), busy: true });
  if (action === "clear" && handoff) {
    lane.request = advance(lane.request, { type: "request", id: stop.id, at: now, handoff, again: stop.byCommand });
  } else {
    withdraw(change, reason, "its handoff is no longer fresh");
    if (lane.request) lane.request.marker = undefined;
  }
  if (wanted) lane.dueSince ??= now;
  watchOverdue(change);
  return verdict;
}

function sentence({ reason }: Verdict, lane: Lane, { settings, reading }: Stop, fault: string): string {
  const size = readingText(reading);
  const threshold = thresholdText(settings.threshold);
  const over = lane.forced ? `A clear was asked for at ${size}` : `${size} is over ${threshold}`;
  const [first, growth] = [lane.firstTokens ?? reading.tokens ?? 0, settings.minGrowth].map(tokensText);
  switch (reason) {
    case "unknown":
      return "The context's size is unknown, as the transcript has no reply to measure: passed.";
    case "below":
      return `${size} is under ${threshold}: passed.`;
    case "max-clears":
      return `${over}, but maxClearsPerHour (${settings.maxClearsPerHour}) is reached: not cleared. ` +
        "Raise it, or the threshold.";
    case "min-growth":
      return `${over}, but the session began at ${first}, within minGrowth (${growth}) of that: not cleared. ` +
        "Raise the threshold, or load less at start.";
    case "queued":
      return `${over}, but a prompt is queued: it runs first.`;
    case "fresh":
      return `${over}, and the handoff is fresh: requested a clear.`;
    case "not-fresh":
      return `${over}, but ${fault}: asked for a new one.`;
    case "no-handoff":
      return `${over}, but after two asks ${fault}: not cleared. The next prompt tries again.`;
    case "out-of-scope":
      return `${over}, but no loop is running and ${fault}: not cleared. Run \`next-cycle clear\`, or set scope to all.`;
    default:
      return `${size}; ${reason === "off" ? "mode is off" : "the lane is paused"}: passed.`;
  }
}
