// PostToolBatch, in the background: tell a turn that runs far past the threshold, once, to wrap up.
import { readUsage } from "../lib/core/transcript.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { measureLane, runHook, send, tellModel } from "../lib/cycle/run_hook.ts";

/** A reading that is this close to the lane's last one is not worth recording. */
const STEP_TOKENS = 5000;

await runHook("PostToolBatch", (hook) => {
  const { dirs, place, lane } = hook;
  // It may run late, and must not bring the lane to a session that its own hooks have not begun.
  if (lane.session !== place.session) return;
  const usage = readUsage(place.transcript);
  const known = lane.reading?.tokens;
  if (known && lane.dueSince === undefined && Math.abs((usage.tokens ?? known) - known) < STEP_TOKENS) return;
  const settings = loadSettings(dirs, place.variables);
  const { reading } = measureLane(lane, place, usage, settings, hook.input.window);
  tellModel(hook, send(hook, { type: "tools-ran", settings, reading, repliedAt: usage.reply?.at ?? 0 }), settings);
});
