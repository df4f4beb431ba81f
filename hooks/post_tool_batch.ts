// PostToolBatch: tell a turn that runs far past the threshold, once, to wrap up.
import { loadSettings } from "../lib/config/settings.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { measureIn, runHook, update } from "../lib/cycle/hook.ts";
import { ranOn } from "../lib/lane/moves.ts";

await runHook("PostToolBatch", async (hook) => {
  const { dirs, event, place } = hook;
  const settings = await loadSettings(dirs, place.variables);
  const { reading } = measureIn(hook, readUsage(place.transcript), settings);
  if (!update(hook, (change) => ranOn(change, reading, settings)).result) return;
  const { writablePath } = await import("../lib/claude/permissions.ts");
  const { notice } = await import("../lib/cycle/wording.ts");
  return notice(reading, settings.threshold, writablePath(dirs, place, event.permission_mode));
});
