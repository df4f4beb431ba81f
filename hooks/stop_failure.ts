// StopFailure: comes instead of Stop when a turn ends in an API error. Claude Code does not wait for it.
import { awaitApiError } from "../lib/claude/await_api_error.ts";
import { readScheduling } from "../lib/claude/scheduling.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { runHook, send } from "../lib/cycle/run_hook.ts";
import { hasLeft } from "../lib/lane/lane.ts";
import { meansOf } from "../lib/state/means.ts";

await runHook("StopFailure", async (hook) => {
  const { dirs, place, lane, input: { error } } = hook;
  const means = meansOf(dirs, hasLeft(lane, place.session) ? lane : { ...lane, ...place });
  const { resetsAt } = await awaitApiError(place.transcript, Math.max(lane.promptAt, lane.stopAt));
  const scheduling = readScheduling(place.transcript, place.session, lane.stopAt);
  let settings;
  try {
    settings = await loadSettings(dirs, place.variables);
  } finally {
    // Broken settings must not cost the record of the failure.
    send(hook, {
      type: "turn-failed",
      facts: { error, resetsAt, scheduling, means, promptAt: lane.promptAt },
      settings,
    });
  }
});
