/** What a Stop, and `next-cycle clear`, do to a lane. */
import { isOver, limitOf, whyStale } from "../core/checks.ts";
import { nextWake } from "../claude/cron.ts";
import { allowedDrivers, canPrompt, driversFor } from "./attempts.ts";
import type { Candidate, Change, GateFacts, StopFacts } from "./events.ts";
import { gate, MAX_ASKS, type Verdict } from "./gate.ts";
import { asksSince, continueTurn, endTurn, inScope, isHalting, isPaused, type Lane, mayTell } from "./lane.ts";
import { endOutage } from "./outage.ts";
import { GOAL_STOPS } from "./progress.ts";
import { OWN_PROMPTS } from "./wording.ts";
import { closeAt, dismiss, report } from "./reports.ts";
import { cancelPending, requestClear, withdraw } from "./request.ts";
import { trackSchedule } from "./schedule.ts";
import { REPORTS, STALENESS, type Staleness, verdictText } from "./sentences.ts";
import { followGoal } from "./turn.ts";

const HISTORY = 24;
/** So many replies in a row with no usage mean that the lane cannot be measured. */
const BLIND_STOPS = 3;
/** A clear that so many Stops have put off is held up by a stream of prompts, and not by one long turn. */
const MANY_STOPS = 4;

/** A turn has ended: record it, see to the loop, then gate. */
export function onStop(change: Change, facts: StopFacts): void {
  const { lane } = change;
  const wasRound = recordTurn(change, facts);
  recordReading(change, facts);
  const askedToSchedule = trackSchedule(change, facts, wasRound);
  endOutage(change, facts);
  followNeed(change, facts);
  if (askedToSchedule) return;

  const verdict = decide(change, facts, { round: !facts.continued && !lane.byEvent, again: false });
  if (verdict?.action === "ask") ask(change, facts);
  if (verdict?.reason === "continued") lane.pendingPrompt = { text: OWN_PROMPTS.writeNow, at: change.now };
  if (verdict?.action === "clear") speedClear(change, facts);
  else if (!lane.busy) makeWay(change, facts);
  if (lane.dueSince !== undefined) reportIfPutOff(change, facts, verdict);
  if (!lane.busy && !facts.queued && !lane.outage?.job) lane.inJob = undefined;
}

/** `next-cycle clear` was run: an idle lane is gated now, and a busy one at its next Stop. */
export function onClearCommanded(change: Change, facts: GateFacts, idle: boolean): void {
  const { lane, now, notes, effects } = change;
  lane.forced = true;
  lane.asks = 0;
  notes.push({ event: "forced", reason: "command", text: "next-cycle clear was run." });
  if (!idle) return;

  lane.reading = facts.reading;
  const verdict = decide(change, facts, { round: false, again: true });
  if (verdict?.action === "clear" && lane.driver === "marker") effects.push({ type: "act-now" });
  if (verdict?.action === "ask" && canPrompt(lane, facts.settings, facts.means)) {
    lane.pendingPrompt = { text: OWN_PROMPTS.writeNow, at: now };
  }
}

/** Gives whether the turn was a round. */
function recordTurn(change: Change, facts: StopFacts): boolean {
  const { lane, now } = change;
  if (!facts.continued) lane.continuedByOther = undefined;
  else if (!lane.continuedByUs) {
    lane.continuedByOther = true;
    lane.staleBefore = lane.stopAt;
  }
  // A goal is one long turn, so its asks cannot wait for a next prompt to start again.
  if (now - lane.askedAt >= facts.settings.handoffMaxAge * 1000) lane.asks = 0;
  followGoal(change, facts.goal);
  if (lane.goalState === "held") lane.goalState = undefined;
  const isBarren = lane.goal !== undefined && facts.toolSucceeded === false;
  lane.barrenStops = isBarren ? (lane.barrenStops ?? 0) + 1 : undefined;
  lane.stopAt = now;
  lane.stopPosition = facts.position;
  lane.cwd = facts.cwd;
  lane.tasks = facts.tasks;
  lane.briefing = undefined;
  lane.pendingPrompt = undefined;
  closeAt(change, "stop");
  if ((lane.barrenStops ?? 0) < GOAL_STOPS) closeAt(change, "progress");
  if (lane.pendingMessages.length === 0) dismiss(change, "damaged");
  return endTurn(lane);
}

function recordReading(change: Change, { reading, memory, settings, transcript, continued }: StopFacts): void {
  const { lane } = change;
  lane.reading = reading;
  lane.memory = memory;
  if (reading.tokens !== null) {
    // A turn is one point of the history, however often it is asked.
    if (continued && lane.goal === undefined) lane.history.pop();
    const share = reading.tokens / limitOf(settings.threshold, reading.window);
    lane.history = [...lane.history, Math.round(share * 100) / 100].slice(-HISTORY);
  }
  lane.blindStops = transcript === "no-usage" ? (lane.blindStops ?? 0) + 1 : undefined;
  if (transcript === "measured") closeAt(change, "measured");
  if (settings.mode === "off") return;
  if (transcript === "missing") report(change, "no-transcript", REPORTS.noTranscript(lane.transcript));
  if ((lane.blindStops ?? 0) >= BLIND_STOPS) report(change, "unmeasured", REPORTS.unmeasured(BLIND_STOPS));
}

/** Why a handoff is not fresh; undefined if it is. */
function staleness(handoff: Candidate, lane: Lane, facts: GateFacts, now: number): Staleness | undefined {
  if (handoff.flaw) return handoff.flaw;
  // The two runtimes round a file's time differently.
  if (lane.lastHandoff?.path === handoff.path && Math.abs(lane.lastHandoff.at - handoff.at) <= 1) return "used";
  const stale = whyStale(handoff, facts.settings.handoffMaxAge, now);
  if (stale) return stale;
  if (handoff.at < Math.max(facts.seenAt, lane.promptAt)) return "before-prompt";
  if (handoff.at < (lane.staleBefore ?? 0)) return "before-work";
  const isAsked = lane.forced || inScope(lane, facts.settings);
  const canAsk = facts.live && isAsked && asksSince(lane, facts.seenAt) < MAX_ASKS;
  if (handoff.foreign && canAsk) return "foreign";
}

/** Gates the lane and carries the verdict into it. In observe mode it only journals the verdict, and gives none. */
function decide(change: Change, facts: GateFacts, how: { round: boolean; again: boolean }): Verdict | undefined {
  const { lane, now, notes } = change;
  const { settings, reading, handoffs } = facts;
  const faults = handoffs.map((handoff) => staleness(handoff, lane, facts, now));
  const fresh = handoffs[faults.indexOf(undefined)];
  const promptable = canPrompt(lane, settings, facts.means);
  if (lane.startedByClear) lane.firstTokens ??= facts.firstTokens;
  lane.driver = driversFor(lane, "clear", settings, facts.means)[0] ?? lane.driver;

  const verdict = gate({
    off: settings.mode === "off",
    paused: isPaused(lane, now),
    tokens: reading.tokens,
    over: isOver(reading, settings.threshold),
    forced: lane.forced,
    clearsInHour: lane.clears.filter((at) => now - at < 3_600_000).length,
    maxClearsPerHour: settings.maxClearsPerHour,
    firstTokens: lane.startedByClear ? lane.firstTokens ?? reading.tokens ?? undefined : undefined,
    minGrowth: settings.minGrowth,
    byMarker: settings.driver === "marker",
    hasDriver: allowedDrivers("clear", settings, facts.means).length > 0,
    goalWouldBeLost: lane.goal !== undefined && !promptable,
    queued: facts.queued,
    fresh: fresh !== undefined,
    inScope: inScope(lane, settings),
    continued: Boolean(lane.continuedByOther && !lane.wrappingUp && !how.again) && lane.goal === undefined &&
      promptable,
    asks: asksSince(lane, facts.seenAt),
  });
  const { action, reason } = verdict;
  const fault = STALENESS[faults[0] ?? "none"](now - (handoffs[0]?.at ?? now));
  const words = verdictText(verdict, lane, facts, { fault, atStop: !how.again });
  const observing = settings.mode === "observe";
  const text = observing ? `Observing only. ${words.text}` : words.text;
  notes.push({ event: "stop", action, reason, mode: settings.mode, round: how.round, ...words, text });

  const putOff = reason === "continued" || (reason === "queued" && (lane.forced || inScope(lane, settings)));
  const wanted = action === "clear" || action === "ask" || putOff;
  if (observing || !wanted) {
    cancelPending(change, "decided");
    lane.forced = false;
  }
  if (observing) return;
  if (reason === "below") closeAt(change, "below");
  if (verdict.action === "report") report(change, verdict.reason, words);
  if (wanted) lane.dueSince ??= now;
  if (fresh && action === "clear") {
    const { path, at, text, foreign } = fresh;
    requestClear(change, facts.id, { path, at, text, foreign }, how.again);
  } else {
    withdraw(change, "stale");
    if (lane.request) lane.request.marker = undefined;
  }
  return verdict;
}

function ask({ lane, now, effects }: Change, { seenAt }: StopFacts): void {
  lane.asks = asksSince(lane, seenAt) + 1;
  lane.askedAt = now;
  lane.askedAfter = seenAt;
  effects.push(continueTurn(lane, "ask"));
}

/** What the Stop hook itself must do for a clear that it has requested. The worker does the rest. */
function speedClear({ lane, now, effects }: Change, facts: StopFacts): void {
  const isNew = lane.request?.phase === "requested";
  const byMarker = lane.driver === "marker";
  if (isNew && (byMarker || isRoundDue(lane, facts, now))) effects.push({ type: "act-now" });

  if (isNew && byMarker && facts.otherStopHooks && !lane.told?.includes("marker")) {
    // A clear script that is a Stop hook has looked already, so the turn goes on to a second Stop.
    effects.push(continueTurn(lane, "marker"));
  } else if (lane.goal !== undefined || lane.wrappingUp) {
    // A goal, or a hook like it, would keep the turn going for ever.
    if (lane.goal !== undefined) lane.goalState ??= "held";
    effects.push({ type: "end-turn" });
  }
}

/** A round that is already due starts the moment Stop ends, so a job has to be queued before that. */
function isRoundDue(lane: Lane, { seenAt }: StopFacts, now: number): boolean {
  return (nextWake(lane.crons, lane.promptAt || seenAt) ?? Infinity) < now + 1000;
}

/** Makes way for what the user has commanded: neither a goal nor rounds that follow at once would leave a gap. */
function makeWay({ lane, now, effects }: Change, facts: StopFacts): void {
  const isCommanded = lane.queue?.length || isHalting(lane, now);
  if (!isCommanded || !canPrompt(lane, facts.settings, facts.means)) return;
  if (lane.goal !== undefined) {
    lane.goalState ??= "held";
    effects.push({ type: "end-turn" });
  }
  if (isRoundDue(lane, facts, now)) effects.push({ type: "act-now" });
}

/** Reports a handoff's `Needs you:` line, until a handoff lacks it, or the work that writes handoffs is over. */
function followNeed(change: Change, { needsYou, settings }: StopFacts): void {
  const { lane, now } = change;
  if (needsYou && mayTell(lane, settings, now)) report(change, "needs-you", REPORTS.needsYou());
  const isMet = needsYou === undefined ? !inScope(lane, settings) : !needsYou;
  if (isMet) dismiss(change, "needs-you");
}

function reportIfPutOff(change: Change, { settings }: StopFacts, verdict?: Verdict): void {
  const { lane, now } = change;
  const due = lane.dueSince ?? now;
  if (!change.effects.some((effect) => effect.type === "tell-model")) lane.dueStops = (lane.dueStops ?? 0) + 1;
  if (now - due < settings.stallAfter * 1000) return;
  if (verdict?.reason === "continued") report(change, "overdue", REPORTS.overdue(due, "other-hook"));
  else if (lane.driver !== "marker" && !lane.reports.driver && (lane.dueStops ?? 0) >= MANY_STOPS) {
    report(change, "overdue", REPORTS.overdue(due, lane.continuedByOther ? "other-hook" : "prompts"));
  }
}
