/** What each event but Stop does to a lane. */
import { nextWake } from "../claude/cron.ts";
import { durationText, readingText } from "../base/format.ts";
import type { Reading } from "../base/format.ts";
import { limitOf, type Settings } from "../config/settings.ts";
import { beginSession, type Change, isPaused, type Lane, type Place, report, resolve } from "./lane.ts";
import { advance } from "./request.ts";

/** How late a clear, or the wake-up after it, may be before the user is told. */
export const LATE_MS = 300_000;
/** The mid-turn notice comes at this multiple of the threshold: by default 345k, ahead of compaction at 380k. */
const FAR_PAST = 1.15;
/** Prompts that a driver submits. */
const NEXT_STEP = "Take the handoff's next step, if it names one.";
export const WRITE_NOW = "A clear was requested: write the handoff now.";

/** Whether a lane may be told about handoffs at all. */
export function isActive(lane: Lane, settings: Settings, now: number): boolean {
  return settings.mode === "on" && !isPaused(lane, now) && (lane.forced || inScope(lane, settings));
}

export function inScope(lane: Lane, settings: Settings): boolean {
  return settings.scope === "all" || lane.loop === "running";
}

/** Takes back a request that is not sent. `why` ends the journal's sentence. */
export function withdraw({ lane, notes }: Change, reason: string, why: string): void {
  if (lane.request?.phase !== "requested") return;
  lane.request = advance(lane.request, { type: "withdraw" });
  lane.obstacle = undefined;
  notes.push({ event: "withdrawn", reason, text: `Withdrew the request to clear: ${why}.` });
}

/** Stops all that a driver would still do: the request, its marker and any prompt of ours. */
export function standDown(change: Change, reason: string, why: string): void {
  withdraw(change, reason, why);
  if (change.lane.request) change.lane.request.marker = undefined;
  change.lane.say = change.lane.dueSince = undefined;
}

/** A prompt was typed or a wake-up fired. It runs at once, so nothing of ours may come before it. */
export function prompted(change: Change, prompt: string): void {
  const { lane, now } = change;
  if (lane.driver === "tmux" && lane.request?.sends && prompt.endsWith("/clear")) {
    report(change, "fused", "/clear was typed just as someone began to type, and was submitted with their text.");
  }
  withdraw(change, "prompt", "a new prompt came, and runs first");
  Object.assign(lane, { busy: true, promptAt: now, say: undefined });
  if (/^\s*\/loop(\s|$)/.test(prompt)) lane.loop = "running";
  resolve(lane, "wake-late", "unprompted");
}

/** A batch of tool calls ended. True, once per turn, if the turn has run far past the threshold. */
export function ranOn({ lane, now, notes }: Change, reading: Reading, settings: Settings): boolean {
  if (reading.tokens === null) return false;
  lane.reading = reading;
  const told = lane.noticeAt > lane.stopAt || (lane.asks > 0 && lane.askedAt >= lane.promptAt);
  const far = reading.tokens >= limitOf(settings.threshold, reading.window) * FAR_PAST;
  if (told || !far || !isActive(lane, settings, now)) return false;
  lane.noticeAt = now;
  notes.push({ event: "notice", reason: "long-turn", text: `${readingText(reading)} in mid-turn: asked to wrap up.` });
  return true;
}

/** A turn ended in an API error. One is enough to end a loop, which then schedules no next round. */
export function failed(change: Change, kind: string, mode: Settings["mode"]): void {
  const { lane, now, notes } = change;
  withdraw(change, "api-error", "the turn ended in an API error");
  Object.assign(lane, { busy: false, stopAt: now, failures: lane.failures + 1 });
  const text = `A turn ended in an API error (${kind})`;
  notes.push({ event: "failure", reason: "api-error", text: `${text}.` });
  if (mode === "on" && (lane.loop === "running" || lane.failures > 1)) {
    report(change, "api-error", `${text}, so nothing is measured and a loop may have stopped. Look at the session.`);
  }
}

/** Claims the open request for one worker, if all that the lane knows still allows it. */
export function claimClear(change: Change, worker: string, id: string, maxAgeMs: number): boolean {
  const { lane, now, notes } = change;
  const { request } = lane;
  if (lane.worker !== worker || request?.id !== id || request.phase !== "requested") return false;
  if (lane.promptAt > request.handoff.at || isPaused(lane, now) || now - request.handoff.at >= maxAgeMs) {
    withdraw(change, "stale", "its handoff is no longer fresh");
    return false;
  }
  lane.request = advance(request, { type: "send", id });
  lane.obstacle = undefined;
  notes.push({ event: "sent", reason: lane.driver ?? "", text: `Sent the clear through the ${lane.driver} driver.` });
  return true;
}

/** The driver found, at the last moment, that it must not act, and did not. */
export function unclaimClear({ lane, notes }: Change, id: string): void {
  lane.request = advance(lane.request, { type: "unsend", id });
  lane.obstacle = `the ${lane.driver} driver did not take it`;
  notes.push({ event: "unsent", reason: "refused", text: "The driver held back at the last moment." });
}

/** SessionStart reported the clear of the open request. `archived` is where its handoff now is. */
export function confirmed({ lane, now, notes }: Change, place: Place, archived: string): void {
  const { handoff } = lane.request ?? {};
  const size = lane.reading ? ` at ${readingText(lane.reading)}` : "";
  const wake = nextWake(lane.crons, lane.promptAt || lane.stopAt, { latest: true });
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  beginSession(lane, place);
  lane.born = true;
  lane.used = handoff && { path: handoff.path, at: handoff.at };
  lane.clears = [...lane.clears.filter((at) => now - at < 86_400_000), now];
  lane.reports = {};
  lane.wakeAt = wake && Math.max(wake, now);
  if (lane.loop === "never") lane.say = { text: NEXT_STEP, at: now };
}

/** Reports a clear that has been wanted for too long, and gives up a prompt of ours that could not be submitted. */
export function watchOverdue(change: Change): void {
  const { lane, now } = change;
  if (lane.say && now - lane.say.at >= LATE_MS) {
    lane.say = undefined;
    report(change, "unprompted", "The session needs a prompt to go on, and ours could not be typed. Send it any.");
  }
  if (lane.dueSince === undefined || now - lane.dueSince < LATE_MS) return;
  const cause = lane.obstacle ??
    (lane.request?.phase !== "sent"
      ? "prompts keep coming, or a turn is still running"
      : lane.driver === "marker"
      ? "no script has typed /clear for the marker"
      : "it was sent and has not come");
  report(change, "overdue", `A clear has been due for ${durationText(now - lane.dueSince)}: ${cause}.`);
}

/** Whether a worker has anything to do or to watch. */
export function hasDuty(lane: Lane): boolean {
  const watching = lane.dueSince !== undefined && !lane.reports.overdue;
  return Boolean(lane.request?.phase === "requested" || lane.request?.marker || lane.say || lane.wakeAt || watching);
}

/** `next-cycle pause`; with no `ms`, until `resume`. */
export function paused(change: Change, ms?: number): void {
  change.lane.pausedUntil = ms ? change.now + ms : Number.MAX_SAFE_INTEGER;
  change.lane.forced = false;
  standDown(change, "paused", "the lane was paused");
  const text = ms ? `Paused for ${durationText(ms)}.` : "Paused until `next-cycle resume`.";
  change.notes.push({ event: "paused", reason: "command", text });
}

/** `next-cycle resume`. */
export function resumed({ lane, now, notes }: Change): void {
  notes.push({ event: "resumed", reason: "command", text: isPaused(lane, now) ? "Resumed." : "It was not paused." });
  lane.pausedUntil = undefined;
}
