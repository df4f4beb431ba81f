// SessionStart: brief the context that a clear has begun, or continue a lane whose session is resumed.
// Bad settings lose nothing here.
import { messageOf } from "../lib/core/runtime.ts";
import { endOf } from "../lib/claude/turn.ts";
import { isUnattended } from "../lib/lane/lane.ts";
import { archiveUnused } from "../lib/state/handoffs.ts";
import { forgetSaid } from "../lib/state/lane_files.ts";
import { claimSession, sweep } from "../lib/cycle/dead_lanes.ts";
import { keepSayings, sayingsOf } from "../lib/cycle/keepsakes.ts";
import { briefAfterClear, briefAfterSwap } from "../lib/cycle/new_context.ts";
import { type Hook, runHook, send } from "../lib/cycle/run_hook.ts";

/** Someone else's compaction. The model goes on with the same handoff, and what the user said so far is put by. */
function onCompaction(hook: Hook): void {
  const { dirs, lane, input: { cause: source, model: chosen } } = hook;
  send(hook, { type: "session-started", source, chosen });
  if (isUnattended(lane) || lane.startedByClear) keepSayings(dirs, lane.key, sayingsOf(dirs, lane));
}

/** A conversation with no briefing of its own: a new one, or one that is resumed. */
function onOtherStart(hook: Hook): void {
  const { dirs, place, lane, input: { cause: source, model: chosen } } = hook;
  const isAnother = source === "startup" || lane.session !== place.session;
  const passesBriefingOn = source === "clear" && (lane.briefing || lane.skipped === place.session);
  if (isAnother && !passesBriefingOn) forgetSaid(dirs, place.key);
  const resumes = source === "resume" || source === "fork" ? claimSession(dirs, place, source) : undefined;
  const position = endOf(place.transcript);
  send(hook, { type: "session-started", source, chosen, position, archived: archiveUnused(dirs, place.key), resumes });
  // The dead process may have replaced the conversation just before it died.
  if (resumes) briefAfterSwap(hook, resumes.lane);
}

await runHook("SessionStart", (hook) => {
  const { cause: source } = hook.input;
  if (source === "compact") {
    if (!briefAfterSwap(hook)) onCompaction(hook);
  } else if (source !== "clear" || !briefAfterClear(hook)) onOtherStart(hook);
  try {
    sweep(hook.dirs);
  } catch (error) {
    console.error(`next-cycle: could not sweep old state: ${messageOf(error)}`);
  }
});
