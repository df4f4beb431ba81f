// Stop: observe, let the lane decide, then ask for a handoff or set a clear going.
import type * as jobs from "../lib/cycle/carry_out.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { END_OF_TURN } from "../lib/lane/wording.ts";
import { markerText } from "../lib/lane/sentences.ts";
import { has } from "../lib/cycle/dispatch.ts";
import { observeStop } from "../lib/cycle/observe_stop.ts";
import { runHook, send, tellModel } from "../lib/cycle/run_hook.ts";

await runHook("Stop", async (hook) => {
  const { dirs, place, output } = hook;
  const settings = loadSettings(dirs, place.variables);
  const facts = await observeStop(hook, settings);
  const outcome = send(hook, { type: "stopped", facts });

  if (facts.transcript === "missing" && settings.mode !== "off") {
    console.error(`next-cycle: the transcript ${place.transcript} is missing; nothing was cleared.`);
  }
  tellModel(hook, outcome, settings);
  if (has(outcome, "end-turn")) output.endTurn = END_OF_TURN;
  if (!has(outcome, "act-now")) return;

  // Few Stops get here, and loading the drivers would slow all the others. Deno loads any path that it can foresee.
  const { carryOut }: typeof jobs = await import(import.meta.resolve("../lib/cycle/carry_out.ts"));
  hook.latest = await carryOut(dirs, outcome.lane, settings, true);
  if (hook.latest.request?.marker) output.messages.push(markerText(hook.latest.request.marker));
});
