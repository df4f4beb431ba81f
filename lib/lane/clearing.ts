/** What a verdict, a handoff and a clear do to a lane. */
import { isOver, limitOf } from "../core/values.ts";
import { readingText, thresholdText, tokensText } from "../base/format.ts";
import { ours, sentence } from "../base/remedy.ts";
import type { Answer } from "./commands.ts";
import { decide, type Verdict } from "./gate.ts";
import { type Change, DAY_MS, isLimited, isPaused, isUnattended, newContext } from "./lane.ts";
import { obstacleOf } from "./problems.ts";
import { type ReportCode, trouble } from "./reports.ts";
import { onAnswer } from "./turn.ts";

const HISTORY = 24;
/** So many replies in a row with no token counts mean that the lane cannot be measured. */
const BLIND_STOPS = 3;
const NOT_CLEARED: ReportCode[] = ["out-of-scope", "max-clears", "min-growth", "no-handoff"];

/** The model has written a handoff. */
export function onHandoff({ lane, now }: Change, needsYou?: string): void {
  lane.handoff = { at: now, isCurrent: true, needsYou };
}

function followMeasuring({ lane, settings }: Change, { blind, reading }: Verdict, isFirstStop: boolean): void {
  const { context, noted } = lane;
  context.blindStops = blind === "unmeasured" ? context.blindStops + 1 : 0;
  for (const code of ["unmeasured", "no-transcript", "hooks-gone", "fault"] as const) delete noted[code];
  if (blind === "no-transcript") {
    noted[blind] = trouble(
      `The transcript ${lane.place.transcript} is missing.`,
      "Nothing can be measured without it.",
    );
  } else if (context.blindStops >= BLIND_STOPS) {
    const cause = "The lane cannot be measured, because its replies have no token counts. So it is never cleared.";
    noted.unmeasured = trouble(cause, "If it uses a gateway, make that pass the API's usage on.");
  }
  if (reading.tokens === null) return;
  const share = Math.round(reading.tokens / limitOf(settings.threshold, reading.window) * 100) / 100;
  const earlier = isFirstStop || lane.goal !== undefined ? lane.history : lane.history.slice(0, -1);
  lane.history = [...earlier, share].slice(-HISTORY);
}

/** The gate has decided a Stop. */
export function onVerdict(change: Change, verdict: Verdict): void {
  const { lane, settings, now } = change;
  const { action, reason, text, fix, foreign } = verdict;
  const { stops, by } = lane.turn ??= { by: "event", since: now, stops: [] };
  const isOurContinuation = stops.at(-1)?.action === "ask" || (by === "us" && lane.clear !== undefined);
  if (!isOurContinuation) onAnswer(change, verdict.answer);
  followMeasuring(change, verdict, stops.length === 0);
  stops.push({ at: now, action, reason });
  stops.splice(0, stops.length - HISTORY);
  lane.outage = undefined;
  lane.context.tasks = verdict.tasks;
  lane.context.barrenStops = lane.goal === undefined ? 0 : lane.context.barrenStops + 1;
  lane.place.permissionMode = verdict.permissionMode;
  if (verdict.endsTurn && lane.goal !== undefined) lane.start ??= { at: now, cause: "held" };
  if (settings.mode !== "on" || reason === "no-wake-up") return;

  if (reason === "below") { for (const code of [...NOT_CLEARED, "damaged"] as const) delete lane.noted[code]; }
  if (action === "report") lane.noted[reason as ReportCode] ??= { text, fix };
  const isPutOff = reason === "queued" || reason === "continued";
  if (action !== "clear" && action !== "ask" && !isPutOff) return void (lane.clear = undefined);
  const byWhom = settings.driver === "marker" ? "script" : "us";
  const waitsFor = action === "clear" ? byWhom : reason === "continued" ? "ask" : "stop";
  const delays = (lane.clear?.delays ?? 0) + (action === "ask" ? 0 : 1);
  lane.clear = { waitsFor, delays, isForced: lane.clear?.isForced, foreign };
}

/** `next-cycle clear`: an idle lane is decided now, and a busy one at its next Stop. */
export function forceClear({ lane, settings, now, notes }: Change): Answer {
  const refusal = (cause: string, ...remedy: string[]) => ({
    ok: false,
    ...sentence(cause, ours("First run", ...remedy)),
  });
  if (settings.mode !== "on") return refusal(`Mode is ${settings.mode}.`, "config", "mode", "on");
  if (isPaused(lane, now)) return refusal("It is paused.", "resume");
  if (isLimited(lane, now)) {
    return { ok: false, text: "It waits for a usage limit, and a clear would cancel that wait. Try again after it." };
  }
  lane.clear = { waitsFor: "stop", delays: 0, isForced: true };
  lane.tries = {};
  notes.push({ event: "forced", reason: "command", text: "next-cycle clear was run." });
  if (lane.turn) return { text: "It will be cleared when this turn ends, once it has a fresh handoff." };

  const { handoff, view: { reading = { tokens: null, window: 0, windowSource: "guess" } } } = lane;
  const isFresh = handoff?.isCurrent && now - handoff.at < settings.handoffMaxAge * 1000;
  const facts = { reading, hasMod: true, stale: isFresh ? undefined : "there is no fresh handoff" };
  const { action, text, fix } = decide({ ...lane, round: undefined }, facts, settings, now);
  if (action === "pass" || action === "report") {
    lane.clear = undefined;
    return { ok: false, text, fix };
  }
  lane.clear.waitsFor = action === "clear" ? "us" : "ask";
  return { text: `${text} ${obstacleOf(lane, now) ?? ""}`.trim() };
}

/** A new context has begun, with this briefing. `previous` is the old session, if `/clear` has ended that. */
export function onCleared(change: Change, briefing: string, archived?: string, previous?: string): void {
  const { lane, now, notes } = change;
  const { clear, context, loop, view } = lane;
  lane.context = { ...newContext(), isAfterClear: clear && true, skills: context.skills, tasks: context.tasks };
  lane.context.briefing = { text: briefing, previous };
  lane.handoff = archived ? { at: now, ...lane.handoff, isCurrent: false, archived } : undefined;
  lane.clear = undefined;
  lane.tries = {};
  if (!clear) {
    notes.push({
      event: "start",
      reason: "clear",
      text: "Someone else cleared it, and it was briefed.",
      handoff: archived,
    });
    return;
  }
  const size = view.reading?.tokens ? ` at ${readingText(view.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  lane.clears = [...lane.clears.filter(({ at }) => now - at < DAY_MS), { at: now, isRescue: Boolean(clear.refused) }];
  for (const code of [...NOT_CLEARED, "compaction", "idle-compaction", "damaged"] as const) delete lane.noted[code];
  if (lane.outage) lane.outage.refusals = 0;
  if (lane.start) lane.start.at = now;

  // With no loop, nothing else would make the new context go on. A loop that has just ended has nothing to go on with.
  const hasNewerPrompt = context.words.some(({ at, note }) => !note && at > (loop?.endedAt ?? 0));
  const isFinished = lane.stopped?.holds || (loop !== undefined && !hasNewerPrompt);
  if (!isUnattended(lane) && !isFinished && lane.queue.length === 0) lane.start ??= { at: now, cause: "cleared" };
}

/** Claude Code has compacted the conversation by itself. Below the threshold, that means that no clear can ever come. */
export function onAutoCompaction({ lane, settings }: Change): void {
  const { reading } = lane.view;
  if (!reading?.tokens || isOver(reading, settings.threshold) || !isUnattended(lane)) return;
  const compacted = `Claude Code compacted the conversation at ${readingText(reading)}`;
  if (lane.turn) {
    const advice = ours("Lower it:", "config", "threshold", tokensText(Math.floor(reading.tokens * 0.8 / 1000) * 1000));
    lane.noted.compaction ??= trouble(
      `${compacted}, before the threshold of ${thresholdText(settings.threshold)}.`,
      advice,
    );
  } else {
    const advice =
      'To keep the context between rounds that are an hour apart, set "idleCompaction": false in settings.json.';
    lane.noted["idle-compaction"] ??= trouble(`${compacted}, while it was idle.`, advice);
  }
}
