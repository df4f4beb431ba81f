import type { HookInput } from "../claude/hook_input.ts";
import { readUsage } from "../claude/usage.ts";
import { loadSettings } from "../config/settings.ts";
import { measureLane, runHook, send, tellModel } from "./run_hook.ts";

/** The PostToolBatch hook, once the context has grown: records the reading, and may give the notice. */
export function onBatch(input: Promise<HookInput>): Promise<void> {
  return runHook("PostToolBatch", async (hook) => {
    const { dirs, place, lane } = hook;
    // In the background it may run late, and must not bring the lane to a session that its own hooks have not begun.
    if (lane.session !== place.session) return;
    const settings = await loadSettings(dirs, place.variables);
    const usage = readUsage(place.transcript);
    const { reading } = measureLane(lane, place, usage, settings, hook.input.window);
    const outcome = send(hook, { type: "tools-ran", settings, reading, repliedAt: usage.reply?.at ?? 0 });
    await tellModel(hook, outcome, settings);
  }, input);
}
