// PreCompact: an auto-compaction below the threshold means that the threshold can never fire. The mod's own
// compaction comes here only if the mod has failed to answer it.
import { readUsage } from "../lib/core/transcript.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { OUR_COMPACTION } from "../lib/drivers/mod.ts";
import { measureLane, runHook, send } from "../lib/cycle/run_hook.ts";

await runHook("PreCompact", (hook) => {
  const { dirs, place, lane, input } = hook;
  if (input.instructions === OUR_COMPACTION) send(hook, { type: "summarising" });
  if (input.cause !== "auto") return;
  const settings = loadSettings(dirs, place.variables);
  const usage = readUsage(place.transcript);
  const { reading } = measureLane(lane, place, usage, settings, input.window);
  send(hook, { type: "compacting", settings, reading, prompted: usage.prompted });
});
