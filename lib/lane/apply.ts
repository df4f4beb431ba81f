import { onJobBlocked, onJobClaimed, onJobEnded, onJobFailed, onSummarising } from "./attempts.ts";
import { followHalt, onGiven, onPause, onQueued, onRelease, onResume, onStopCommanded } from "./commands.ts";
import type { Change, Effect, LaneEvent, Note } from "./events.ts";
import { hasLeft, type Lane, type LaneState, needsWorker } from "./lane.ts";
import { onEarlierTurnFailed, onTurnFailed } from "./outage.ts";
import { report } from "./reports.ts";
import { REPORTS } from "./sentences.ts";
import * as session from "./session.ts";
import { onCleared } from "./session.ts";
import { onTick } from "./stalls.ts";
import { onClearCommanded, onStop } from "./stop.ts";
import {
  onFoundAlive,
  onFoundDead,
  onHandoffArchived,
  onNotBack,
  onRelaunching,
  onStartedAnew,
  onTakenOver,
} from "./take_over.ts";
import { onCompacting, onFault, onPrompt, onToolBatch } from "./turn.ts";

/** A lane after an event, with the journal's lines and what is to be done. */
export interface Applied {
  lane: Lane;
  notes: Note[];
  effects: Effect[];
}

/** The one way in which a lane changes. It is pure: `before` stays as it is, and nothing is read or written. */
export function apply(before: Lane, event: LaneEvent, now: number): Applied {
  const lane: LaneState = JSON.parse(JSON.stringify(before));
  const change: Change = { lane, now, notes: [], effects: [] };
  route(change, event);
  followHalt(change);
  session.noteEndings(change, before);
  // The worker leaves when it reads this state. Its process may linger, and must not be taken for one that watches.
  if (!needsWorker(lane)) lane.worker = undefined;

  const marker = before.request?.marker;
  if (marker && marker !== lane.request?.marker) change.effects.unshift({ type: "remove-marker", path: marker });
  if ("canShow" in event && event.canShow && lane.pendingMessages.length > 0) {
    change.effects.push({ type: "show-user", messages: lane.pendingMessages });
    lane.pendingMessages = [];
  }
  return { lane, notes: change.notes, effects: change.effects };
}

function route(change: Change, event: LaneEvent): void {
  // These need the lane as its last session left it.
  if (event.type === "session-started") return session.onSessionStart(change, event);
  if (event.type === "cleared") return onCleared(change, event);

  // A clear can overtake a hook. Such a hook must not bring the lane back, and only a failure still matters.
  if ("place" in event && hasLeft(change.lane, event.place.session)) {
    if (event.type === "turn-failed") onEarlierTurnFailed(change, event);
    return;
  }
  if (event.type === "session-ended") return session.onSessionEnd(change, event);
  if (event.type === "faulted") return onFault(change, event.fault, event.atStop);

  if ("place" in event) session.enter(change.lane, event.place);
  switch (event.type) {
    case "prompted":
      return onPrompt(change, event);
    case "tools-ran":
      return onToolBatch(change, event);
    case "stopped":
      return onStop(change, event.facts);
    case "turn-failed":
      return onTurnFailed(change, event);
    case "compacting":
      return onCompacting(change, event);
    case "summarising":
      return onSummarising(change);
    case "started-anew":
      return onStartedAnew(change, event);
    case "tick":
      return onTick(change, event.facts);
    case "found-dead":
      return onFoundDead(change, event);
    case "relaunching":
      return onRelaunching(change, event);
    case "not-back":
      return onNotBack(change, event);
    case "found-alive":
      return onFoundAlive(change);
    case "found-damaged":
      return report(change, "damaged", REPORTS.damaged(event.damage));
    case "worker-faulted":
      return onFault(change, event.fault, false);
    case "worker-named":
      return session.onWorkerNamed(change, event);
    case "job-blocked":
      return onJobBlocked(change, event);
    case "job-claimed":
      return onJobClaimed(change, event);
    case "job-ended":
      return onJobEnded(change, event);
    case "job-failed":
      return onJobFailed(change, event);
    case "clear-commanded":
      return onClearCommanded(change, event.facts, event.idle);
    case "queued":
      return onQueued(change, event);
    case "given":
      return onGiven(change, event.id);
    case "stop-commanded":
      return onStopCommanded(change, event);
    case "paused":
      return onPause(change, event.ms);
    case "resumed":
      return onResume(change);
    case "released":
      return onRelease(change);
    case "upgraded":
      change.lane.released = undefined;
      return;
    case "handoff-archived":
      return onHandoffArchived(change, event);
    case "taken-over":
      return onTakenOver(change, event);
    default:
      return event satisfies never;
  }
}
