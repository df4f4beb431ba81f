/** How a lane's sessions and its process begin and end, and what the command line does to it. */
import { durationText, readingText } from "../base/format.ts";
import type { Change, EventOf } from "./events.ts";
import { OWN_PROMPTS } from "./jobs.ts";
import { isPaused, isUnattended, type LaneState, newSession, type Place } from "./lane.ts";
import { dismiss, openReports, recover, report, STALLS } from "./reports.ts";
import { cancelPending } from "./request.ts";
import { REPORTS } from "./sentences.ts";
import { takeOver } from "./take_over.ts";

const DAY_MS = 86_400_000;

/** Brings a lane to the place of a hook's event. What belongs to the process outlives its sessions. */
export function enter(lane: LaneState, place: Place): void {
  if (lane.session !== place.session) {
    if (lane.busy) lane.leftInRound = lane.inRound;
    lane.beforePrevious = lane.previous;
    lane.previous = lane.session;
    lane.memory.searched = 0;
    Object.assign(lane, newSession());
  }
  Object.assign(lane, { ...place, started: place.started ?? lane.started } satisfies Place);
  lane.released = undefined;
}

/** A session has begun, and not by a clear that we requested. */
export function onSessionStart(change: Change, event: EventOf<"session-started">): void {
  const { lane, notes } = change;
  const { source, place, archived, resumes } = event;
  if (source === "clear" && place.session === lane.skipped) return;
  if (source === "clear" && lane.briefing !== undefined && lane.session !== place.session) {
    return passBriefingOn(change, place, lane.briefing);
  }
  cancelPending(change, "context");
  enter(lane, place);
  lane.reading = undefined;
  lane.end = undefined;
  // What an earlier process scheduled in this transcript is not this one's.
  if (source === "resume") lane.stopAt = change.now;
  if (event.chosen) lane.memory.chosen = event.chosen;
  const text = source === "clear" ? "A /clear with no request open: nothing injected." : `Session start (${source}).`;
  notes.push({ event: "start", reason: source, text, resumes: resumes?.lane.key });
  if (archived) notes.push({ event: "archived", reason: source, text: "Kept an unused handoff.", handoff: archived });
  if (resumes) takeOver(change, resumes);
}

/** Our new session was cleared again before its first turn, as by a clear script of the user's. */
function passBriefingOn({ lane, notes, effects }: Change, place: Place, briefing: string): void {
  const { pendingPrompt, goal } = lane;
  enter(lane, place);
  lane.startedByClear = true;
  lane.briefing = briefing;
  lane.pendingPrompt = pendingPrompt;
  lane.goal = goal;
  lane.goalState = goal === undefined ? undefined : "lost";
  notes.push({ event: "start", reason: "clear", text: "Cleared again before the first turn: passed the handoff on." });
  effects.push({ type: "brief-model", text: briefing });
}

/** SessionStart has reported the clear of the open request. */
export function onCleared(change: Change, { place, archived, briefing, goal }: EventOf<"cleared">): void {
  const { lane, now, notes, effects } = change;
  const handoff = lane.request?.handoff;
  if (!handoff || place.session === lane.skipped) return;
  const size = lane.reading ? ` at ${readingText(lane.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  dismiss(change, "compaction", "idle-compaction", "fused", "damaged");
  recover(change, ...openReports(lane).filter((code) => !STALLS.includes(code)));

  enter(lane, place);
  Object.assign(lane, newSession());
  lane.startedByClear = true;
  lane.briefing = briefing;
  lane.used = { path: handoff.path, at: handoff.at, archived };
  lane.clears = [...lane.clears.filter((at) => now - at < DAY_MS), now];
  effects.push({ type: "brief-model", text: briefing });

  // A loop starts the next turn by itself. Other work needs a prompt, unless the loop's end was the last of it.
  // Nobody is told to act on a file that the session did not write.
  const directiveAfterLoop = lane.loop === "ended" && (lane.directiveAt ?? 0) > (lane.loopEnd?.at ?? Infinity);
  if (goal !== undefined) {
    lane.goal = goal;
    lane.goalState = "lost";
  } else if (!handoff.foreign && (lane.loop === "never" || directiveAfterLoop)) {
    lane.pendingPrompt = { text: OWN_PROMPTS.nextStep, at: now };
  }
}

/** A session is being cleared, or someone has closed Claude Code. */
export function onSessionEnd(change: Change, { place, reason }: EventOf<"session-ended">): void {
  const { lane, now, notes } = change;
  if (reason === "clear") {
    lane.endingAt = now;
    // Claude Code runs a second /clear without waiting for the first one's SessionStart hook.
    if (place.session !== lane.session) lane.skipped = place.session;
    return;
  }
  enter(lane, place);
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane));
  lane.end = { at: now, crashed: false };
  notes.push({ event: "exit", reason, text: "Claude Code was closed." });
}

/** The lane's process is gone. If it said no goodbye and had work to do, that is a crash. */
export function onFoundDead(change: Change, { started, settings }: EventOf<"found-dead">): void {
  const { lane, now } = change;
  if (lane.end || lane.started !== started) return;
  // A lane that no worker of this version has watched may have had no SessionEnd hook to say goodbye with.
  const wasWatched = lane.workerProcess !== undefined && !lane.released;
  const crashed = wasWatched && (isUnattended(lane) || lane.vanishedAt !== undefined);
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane));
  lane.end = { at: now, crashed };
  if (crashed && settings?.mode !== "off") report(change, "crashed", REPORTS.crashed(lane));
}

/** Names the lane's worker, unless another process has named one first. */
export function onWorkerNamed({ lane, effects }: Change, { id, replaces, pid, copy }: EventOf<"worker-named">): void {
  if (lane.worker !== replaces) return;
  lane.worker = id;
  lane.workerProcess = { pid, copy };
  effects.push({ type: "granted" });
}

/** `next-cycle pause`; with no `ms`, until `resume`. */
export function onPause(change: Change, ms?: number): void {
  const { lane, now, notes } = change;
  lane.pausedUntil = ms ? now + ms : Number.MAX_SAFE_INTEGER;
  lane.forced = false;
  cancelPending(change, "paused");
  dismiss(change, ...openReports(lane));
  const text = ms ? `Paused for ${durationText(ms)}.` : "Paused until `next-cycle resume`.";
  notes.push({ event: "paused", reason: "command", text });
}

/** `next-cycle resume`. */
export function onResume({ lane, now, notes }: Change): void {
  notes.push({ event: "resumed", reason: "command", text: isPaused(lane, now) ? "Resumed." : "It was not paused." });
  lane.pausedUntil = undefined;
}

/** next-cycle is being uninstalled. With the hooks gone, a clear would come with no handoff after it. */
export function onRelease(change: Change): void {
  cancelPending(change, "uninstall");
  change.lane.released = true;
}
