// UserPromptSubmit: withdraw a pending clear, and give a round its line of context. It never blocks a prompt.
import { readUsage } from "../lib/core/transcript.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { catchUp } from "../lib/cycle/dead_lanes.ts";
import { briefIfOwed, briefNewStart } from "../lib/cycle/new_context.ts";
import { measureLane, runHook, send, tellModel } from "../lib/cycle/run_hook.ts";

await runHook("UserPromptSubmit", async (hook) => {
  const { dirs, place, input: { prompt } } = hook;
  if (!briefNewStart(hook)) await briefIfOwed(hook);

  const lane = hook.latest;
  let settings;
  let reading;
  try {
    settings = loadSettings(dirs, place.variables);
    reading = measureLane(lane, place, readUsage(place.transcript), settings, hook.input.window).reading;
  } catch (error) {
    send(hook, { type: "prompted", prompt });
    throw error;
  }
  tellModel(hook, send(hook, { type: "prompted", prompt, settings, reading }), settings, reading);
  catchUp(dirs);
});
