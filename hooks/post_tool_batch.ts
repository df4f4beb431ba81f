// PostToolBatch, in the background: tell a turn that runs far past the threshold, once, to wrap up.
import { readUsage } from "../lib/claude/usage.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { measureLane, runHook, send, tellModel } from "../lib/cycle/run_hook.ts";

await runHook("PostToolBatch", async (hook) => {
  const { dirs, place, lane, input } = hook;
  // In the background it may run late, and must not bring the lane to a session that its own hooks have not begun.
  if (lane.session !== place.session) return;
  const settings = await loadSettings(dirs, place.variables);
  const usage = readUsage(place.transcript);
  const { reading } = measureLane(lane, place, usage, settings, input.window);
  const outcome = send(hook, { type: "tools-ran", settings, reading, repliedAt: usage.reply?.at ?? 0 });
  await tellModel(hook, outcome, settings);
});
