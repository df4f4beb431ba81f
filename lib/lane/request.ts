/**
 * The life of a request to clear.
 *
 *     none ──request──▶ requested ──send──▶ sent ──SessionStart──▶ none (confirmed)
 *       ▲──withdraw───────┘     ▲─────────────┘
 *                                unsend: it did not land; or request: the clear has not come, and there is a
 *                                newer handoff or the user asks again
 */
import type { Change } from "./events.ts";
import type { Handoff, LaneState } from "./lane.ts";
import { type Withdrawal, WITHDRAWALS } from "./sentences.ts";

/** Asks for a clear. One that is already sent for this handoff is sent once more only if `again` says so. */
export function requestClear({ lane, now }: Change, id: string, handoff: Handoff, again: boolean): void {
  const old = lane.request;
  if (!old?.sends) {
    lane.request = { id, at: now, handoff, phase: "requested", since: handoff.at, sends: 0 };
  } else if (old.phase === "requested" || old.handoff.at !== handoff.at || again) {
    lane.request = { ...old, id, at: now, handoff, phase: "requested", since: old.handoff.at, refused: undefined };
  }
}

/** Takes a send back, as it is known not to have landed. A request that was withdrawn meanwhile goes. */
export function unsend(lane: LaneState, id: string): void {
  const { request } = lane;
  if (!request?.sends) return;
  request.sends--;
  if (request.sends === 0) request.since = request.handoff.at;
  if (request.id === id) request.phase = "requested";
  else if (request.phase === "sent" && request.sends === 0) lane.request = undefined;
}

/** Takes back a request that is not sent. A clear that was sent earlier is still ours when it comes. */
export function withdraw({ lane, notes }: Change, reason: Withdrawal): void {
  if (lane.request?.phase !== "requested") return;
  if (lane.request.sends > 0) lane.request.phase = "sent";
  else lane.request = undefined;
  clearObstacle(lane);
  notes.push({ event: "withdrawn", reason, text: `Withdrew the request to clear: ${WITHDRAWALS[reason]}.` });
}

/** Gives up the clear: the request, its marker and any prompt that asks for its handoff. */
export function cancelPending(change: Change, reason: Withdrawal): void {
  const { lane } = change;
  withdraw(change, reason);
  if (lane.request) lane.request.marker = undefined;
  lane.pendingPrompt = undefined;
  lane.dueSince = undefined;
  lane.dueStops = undefined;
}

/** Notes that nothing holds the driver up. */
export function clearObstacle(lane: LaneState): void {
  lane.obstacle = undefined;
  lane.obstacleSince = undefined;
}
