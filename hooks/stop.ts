// Stop: measure, gate, and either ask for a handoff or set a driver going.
import { string } from "../lib/base/files.ts";
import { awaitUsage } from "../lib/claude/measure.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { decide } from "../lib/cycle/decide.ts";
import { runHook } from "../lib/cycle/hook.ts";

await runHook("Stop", async (hook) => {
  const { dirs, event, place } = hook;
  const settings = await loadSettings(dirs, place.variables);
  const notBefore = Math.max(hook.lane.promptAt, hook.lane.askedAt);
  const usage = await awaitUsage(place.transcript, string(event.last_assistant_message), notBefore);
  const { verdict, lane } = await decide(hook, settings, usage);
  if (verdict?.action !== "ask" || !lane.reading) return;
  const { writablePath } = await import("../lib/claude/permissions.ts");
  const { ask } = await import("../lib/cycle/wording.ts");
  return ask(lane.reading, lane.asks, writablePath(dirs, place, event.permission_mode));
});
