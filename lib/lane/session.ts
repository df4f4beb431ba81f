/** How a lane's contexts and its sessions begin and end. */
import { durationText, readingText } from "../base/format.ts";
import type { Change, EventOf } from "./events.ts";
import {
  type Briefing,
  hasLoop,
  isHalting,
  isUnattended,
  isWatched,
  type Lane,
  type LaneState,
  newContext,
  type Place,
  type Request,
} from "./lane.ts";
import { OWN_PROMPTS } from "./wording.ts";
import { closeAt, dismiss, isStall, openReports } from "./reports.ts";
import { cancelPending } from "./request.ts";
import { cronsAfter, setCrons } from "./schedule.ts";
import { ENDINGS, goalEnding } from "./sentences.ts";
import { settleCutOff } from "./stalls.ts";
import { brief, takeOver } from "./take_over.ts";

/** Brings a lane to the place of a hook's event. What belongs to the process outlives its sessions. */
export function enter(lane: LaneState, place: Place): void {
  if (lane.session !== place.session) {
    if (lane.busy) lane.leftInRound = lane.inRound;
    lane.beforePrevious = lane.previous;
    lane.previous = lane.session;
    lane.memory.searched = 0;
    Object.assign(lane, newContext());
  }
  const { started = lane.started, permissionMode = lane.permissionMode, name = lane.name } = place;
  Object.assign(lane, { ...place, started, permissionMode, name } satisfies Place);
  lane.released = undefined;
}

/** After a restart, Claude Code finds a session's crons in its conversation, so not those from before a compaction. */
export function disownCrons(lane: LaneState): void {
  for (const cron of lane.crons) cron.session = undefined;
}

/** A session has begun, and gets no briefing of its own. */
export function onSessionStart(change: Change, event: EventOf<"session-started">): void {
  const { lane, notes } = change;
  const { source, place, archived, resumes } = event;
  if (source === "clear" && place.session === lane.skipped) return;
  if (source === "clear" && lane.briefing !== undefined && lane.session !== place.session) {
    return passBriefingOn(change, place, lane.briefing);
  }
  cancelPending(change, "context");
  // A conversation that begins with no briefing has nothing to do with the last handoff.
  if (lane.session !== place.session) lane.lastHandoff = undefined;
  enter(lane, place);
  if (source === "compact") disownCrons(lane);
  if (source === "compact" && lane.attempt?.driver === "mod" && lane.attempt.job.kind === "clear") {
    // The mod lets no clear follow someone else's compaction.
    lane.attempt = undefined;
    lane.request = undefined;
  }
  lane.reading = undefined;
  lane.end = undefined;
  // What an earlier process scheduled in this transcript is not this one's.
  if (source === "resume") {
    lane.stopAt = change.now;
    lane.stopPosition = event.position;
  }
  if (event.chosen) lane.memory.chosen = event.chosen;
  const text = source === "clear" ? "A /clear with no request open: nothing injected." : `Session start (${source}).`;
  notes.push({ event: "start", reason: source, text, resumes: resumes?.lane.key });
  if (archived) notes.push({ event: "archived", reason: source, text: "Kept an unused handoff.", handoff: archived });
  if (resumes) takeOver(change, resumes);
}

/** A briefed session was cleared again before its first turn, as by a clear script of the user's. */
function passBriefingOn({ lane, notes, effects }: Change, place: Place, briefing: Briefing): void {
  const { pendingPrompt, goal, named, startedByClear } = lane;
  enter(lane, place);
  lane.startedByClear = startedByClear;
  lane.briefing = briefing;
  lane.named = named;
  lane.pendingPrompt = pendingPrompt;
  lane.goal = goal;
  lane.goalState = goal === undefined ? undefined : "lost";
  notes.push({ event: "start", reason: "clear", text: "Cleared again before the first turn: passed the handoff on." });
  effects.push({ type: "brief-model", text: briefing.text });
}

/** A session is being cleared or moved to the background, or Claude Code is being closed: by hand, or by a signal. */
export function onSessionEnd(change: Change, { place, reason, scheduling }: EventOf<"session-ended">): void {
  const { lane, now, notes } = change;
  if (reason === "clear") {
    lane.endingAt = now;
    // What a turn with no Stop has scheduled outlives the clear, and is in no later transcript. Unless it was
    // interrupted, the turn stays open: its StopFailure hook may still be on its way.
    if (scheduling?.interrupted && lane.busy) settleCutOff(change, scheduling, true);
    else if (scheduling) setCrons(lane, cronsAfter(lane, { ...scheduling, fired: [] }), now);
    // Claude Code runs a second /clear without waiting for the first one's SessionStart hook.
    if (place.session !== lane.session) lane.skipped = place.session;
    return;
  }
  if (lane.end) return;
  if (reason === "signal") {
    lane.signalled = true;
    return;
  }
  const isMoved = reason === "moved";
  enter(lane, place);
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane).filter((code) => !isMoved || code !== "needs-you"));
  lane.end = { at: now, crashed: false, next: isMoved && isWatched(lane) ? "arrival" : undefined };
  notes.push({
    event: "exit",
    reason,
    text: isMoved ? "The session moves to the background." : "Claude Code was closed.",
  });
}

/** Tells of work that has ended in this change, unless a report or a line of its own does, and closes its reports. */
export function noteEndings(change: Change, before: Lane): void {
  const { lane, now, notes } = change;
  const isStopped = isHalting(before, now) || isHalting(lane, now) || lane.halt?.phase === "done";
  const tell = (reason: string, text: string) => notes.push({ event: "ended", reason, text });
  const isReported = !isStopped && notes.some(({ event, reason }) => event === "report" && isStall(reason));
  const isTold = isReported || notes.some(({ event }) => event === "ended");
  if (before.goal !== undefined && lane.goal === undefined) {
    if (!isTold) tell(...goalEnding("removed", isStopped));
    closeAt(change, "goal-ended");
  }
  if (!isWatched(lane)) closeAt(change, "unwatched");
  if (hasLoop(before) && !hasLoop(lane) && (isStopped || !openReports(lane).some(isStall))) {
    if (isStopped) tell("stop", ENDINGS.loopStopped);
    else tell("loop", lane.loopEnd?.onPurpose ? ENDINGS.model : ENDINGS.loop);
  }
  const isClosed = !before.end && lane.end?.crashed === false && !lane.end.next && !lane.released;
  if (isClosed && (isUnattended(lane) || lane.queue?.length)) tell("exit", ENDINGS.exit);
}

/** Names the lane's worker, unless another process has named one first. */
export function onWorkerNamed({ lane, effects }: Change, { id, replaces, pid, copy }: EventOf<"worker-named">): void {
  if (lane.worker !== replaces) return;
  lane.worker = id;
  lane.workerProcess = { pid, copy };
  effects.push({ type: "granted" });
}

const DAY_MS = 86_400_000;

/** A hook has found that the context is new. Of two that find it, the first briefs it. */
export function onCleared(change: Change, { place, briefed, swap }: EventOf<"cleared">): void {
  const { lane } = change;
  const { request, pendingPrompt, goalState } = lane;
  const { inPlace } = briefed.briefing;
  const isKnown = swap ? swap === lane.swap : !request && lane.session === place.session;
  if (isKnown || place.session === lane.skipped) return;
  if (request) countClear(change, request, briefed.handoff?.archived);
  else noteOthersClear(change, briefed.handoff);

  enter(lane, place);
  Object.assign(lane, newContext());
  lane.startedByClear = request !== undefined;
  lane.swap = swap ?? lane.swap;
  if (inPlace) disownCrons(lane);
  brief(change, briefed);

  if (briefed.goal !== undefined) {
    lane.goal = briefed.goal;
    lane.goalState = inPlace && goalState !== "lost" ? "held" : "lost";
    if (lane.outage?.stopped === "goal") lane.outage.stopped = undefined;
  } else if (request && needsPrompt(lane, request)) {
    lane.pendingPrompt = { text: OWN_PROMPTS.nextStep, at: change.now };
  } else if (!request) lane.pendingPrompt = pendingPrompt;
}

function countClear(change: Change, { refused }: Request, archived?: string): void {
  const { lane, now, notes } = change;
  const size = lane.reading ? ` at ${readingText(lane.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  closeAt(change, "cleared");
  lane.clears = [...lane.clears.filter((at) => now - at < DAY_MS), now];
  if (!refused) return;
  lane.rescuedAt = now;
  if (lane.outage) lane.outage = { ...lane.outage, refusals: undefined, nextAt: now };
}

function noteOthersClear({ now, notes }: Change, handoff: EventOf<"cleared">["briefed"]["handoff"]): void {
  const given = handoff ? `with a handoff that is ${durationText(now - handoff.at)} old` : "though there is no handoff";
  const text = `Someone else cleared the session: briefed it, ${given}.`;
  notes.push({ event: "start", reason: "clear", text, handoff: handoff?.archived });
}

/**
 * A loop starts the next turn by itself. Other work needs a prompt, unless the loop's end was the last of it. Nobody is
 * told to act on a file that the session did not write.
 */
function needsPrompt({ loop, directiveAt = 0, loopEnd }: LaneState, { handoff }: Request): boolean {
  const directiveAfterLoop = loop === "ended" && directiveAt > (loopEnd?.at ?? Infinity);
  return !handoff.foreign && (loop === "never" || directiveAfterLoop);
}
