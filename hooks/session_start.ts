// SessionStart: brief the session that our clear has begun, or continue a lane whose session is resumed.
// It needs no settings, so bad ones lose nothing.
import { messageOf } from "../lib/base/runtime.ts";
import { confirmClear } from "../lib/cycle/confirm_clear.ts";
import { carryPromptsOver, sweep, takeOverDeadLane } from "../lib/cycle/dead_lanes.ts";
import { runHook, send } from "../lib/cycle/run_hook.ts";
import { archiveUnused } from "../lib/state/archive.ts";

await runHook("SessionStart", async (hook) => {
  const { dirs, place, lane, input: { cause: source, model: chosen } } = hook;
  if (source === "clear" && lane.request) confirmClear(hook, lane.request);
  else {
    const resumes = source === "resume" ? takeOverDeadLane(dirs, place) : undefined;
    // After a compaction the model goes on with the same file.
    const archived = source === "compact" ? undefined : archiveUnused(dirs, place.key);
    send(hook, { type: "session-started", source, chosen, archived, resumes });
    if (resumes) carryPromptsOver(dirs, resumes.lane, place.key);
  }
  await sweep(dirs).catch((error) => console.error(`next-cycle: could not sweep old state: ${messageOf(error)}`));
});
