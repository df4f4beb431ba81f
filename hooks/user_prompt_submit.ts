// UserPromptSubmit: withdraw a pending clear, and give a round its line of context. It never blocks a prompt.
import { unseen } from "../lib/base/runtime.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { measureLane, runHook, send, tellModel } from "../lib/cycle/run_hook.ts";

await runHook("UserPromptSubmit", async (hook) => {
  const { dirs, place, lane, input: { prompt } } = hook;
  // A new session with the request still open: the clear came, and its SessionStart hook could not record that.
  if (lane.request?.sends && lane.session !== place.session) {
    const { confirmClear }: typeof import("../lib/cycle/confirm_clear.ts") = await import(
      unseen("../lib/cycle/confirm_clear.ts")
    );
    confirmClear(hook, lane.request);
    // While nothing can be written, the briefing is not repeated at every prompt.
    if (hook.latest === lane && readUsage(place.transcript).reply) hook.output.context = undefined;
  }

  let settings;
  let reading;
  try {
    settings = await loadSettings(dirs, place.variables);
    reading = measureLane(lane, place, readUsage(place.transcript), settings, hook.input.window).reading;
  } catch (error) {
    send(hook, { type: "prompted", prompt });
    throw error;
  }
  await tellModel(hook, send(hook, { type: "prompted", prompt, settings, reading }), settings, reading);
});
