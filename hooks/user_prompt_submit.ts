// UserPromptSubmit: withdraw a pending clear, and give a round its line of context. It never blocks a prompt.
import { unseen } from "../lib/base/runtime.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { commandOf } from "../lib/claude/words.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { measureLane, runHook, send, tellModel } from "../lib/cycle/run_hook.ts";
import { unconfirmedSwap } from "../lib/drivers/mod.ts";
import { isUnattended } from "../lib/lane/lane.ts";

await runHook("UserPromptSubmit", async (hook) => {
  const { dirs, place, input: { prompt } } = hook;
  const { briefing, request, endingAt } = hook.lane;
  const mayBeNewContext = briefing || request || endingAt || unconfirmedSwap(dirs, hook.lane);
  const startsWork = !isUnattended(hook.lane) && ["loop", "goal"].includes(commandOf(prompt).name ?? "");
  if (mayBeNewContext || startsWork) {
    const briefer: typeof import("../lib/cycle/new_context.ts") = await import(unseen("../lib/cycle/new_context.ts"));
    if (!startsWork || !await briefer.briefNewStart(hook)) await briefer.briefIfOwed(hook);
  }

  const lane = hook.latest;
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
