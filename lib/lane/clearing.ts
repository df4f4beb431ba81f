/** What a verdict, a handoff and a clear do to a lane. */
import { isOver, limitOf } from "../core/values.ts";
import { readingText, thresholdText, tokensText } from "../base/format.ts";
import { ours } from "../base/remedy.ts";
import type { Verdict } from "./gate.ts";
import { type Change, DAY_MS, isUnattended, newContext } from "./lane.ts";
import { forget, type ReportCode, trouble } from "./reports.ts";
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
  forget(lane, "unmeasured", "no-transcript", "hooks-gone", "fault");
  if (blind === "no-transcript") {
    noted[blind] = trouble(`The transcript ${lane.place.transcript} is missing.`, "So nothing can be measured.");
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

  if (reason === "below") forget(lane, ...NOT_CLEARED, "damaged");
  if (action === "report") lane.noted[reason as ReportCode] ??= { text, fix };
  const isPutOff = reason === "queued" || reason === "continued";
  const isDue = action === "clear" || action === "ask" || isPutOff;
  const byWhom = settings.driver === "marker" ? "script" : "us";
  const waitsFor = action === "clear" ? byWhom : reason === "continued" ? "ask" : "stop";
  const delays = (lane.clear?.delays ?? 0) + (action === "ask" ? 0 : 1);
  lane.clear = isDue ? { waitsFor, delays, isForced: lane.clear?.isForced, foreign } : undefined;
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
    const text = "Someone else cleared it, and it was briefed.";
    notes.push({ event: "start", reason: "clear", text, handoff: archived });
    return;
  }
  const size = view.reading?.tokens ? ` at ${readingText(view.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  lane.clears = [...lane.clears.filter(({ at }) => now - at < DAY_MS), { at: now, isRescue: Boolean(clear.refused) }];
  forget(lane, ...NOT_CLEARED, "compaction", "idle-compaction", "damaged");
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
  const lower = ours("Lower it:", "config", "threshold", tokensText(Math.floor(reading.tokens * 0.8 / 1000) * 1000));
  const keep =
    'To keep the context between rounds that are an hour apart, set "idleCompaction": false in settings.json.';
  const threshold = thresholdText(settings.threshold);
  if (lane.turn) lane.noted.compaction ??= trouble(`${compacted}, before the threshold of ${threshold}.`, lower);
  else lane.noted["idle-compaction"] ??= trouble(`${compacted}, while it was idle.`, keep);
}
