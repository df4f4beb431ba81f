/** A clear has come, and its new context is briefed: one that we requested, or anyone's under watched work. */
import { durationText, readingText } from "../base/format.ts";
import type { Change, EventOf } from "./events.ts";
import { type LaneState, newContext, type Request } from "./lane.ts";
import { OWN_PROMPTS } from "./prompts.ts";
import { dismiss, openReports, recover, STALLS } from "./reports.ts";
import { disownCrons, enter } from "./session.ts";
import { brief } from "./take_over.ts";

const DAY_MS = 86_400_000;

/** A hook has found that the context is new. Of two that find it, the first briefs it. */
export function onCleared(change: Change, { place, briefed, swap }: EventOf<"cleared">): void {
  const { lane } = change;
  const { request, pendingPrompt } = lane;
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
    lane.goalState = inPlace ? "held" : "lost";
    if (lane.outage?.stopped === "goal") lane.outage.stopped = undefined;
  } else if (request && needsPrompt(lane, request)) {
    lane.pendingPrompt = { text: OWN_PROMPTS.nextStep, at: change.now };
  } else if (!request) lane.pendingPrompt = pendingPrompt;
}

function countClear(change: Change, { refused }: Request, archived?: string): void {
  const { lane, now, notes } = change;
  const size = lane.reading ? ` at ${readingText(lane.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  dismiss(change, "compaction", "idle-compaction", "fused", "damaged");
  recover(change, ...openReports(lane).filter((code) => !STALLS.includes(code)));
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
