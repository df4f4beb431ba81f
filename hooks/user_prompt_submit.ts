// UserPromptSubmit: withdraw a pending clear, and give a loop's round its line of context. It never blocks a prompt.
import { string } from "../lib/base/files.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { measureIn, runHook, update } from "../lib/cycle/hook.ts";
import { roundLine } from "../lib/cycle/wording.ts";
import { writablePath } from "../lib/claude/permissions.ts";
import { isActive, prompted } from "../lib/lane/moves.ts";

await runHook("UserPromptSubmit", async (hook) => {
  const { dirs, event, place } = hook;
  // A new session with the request still open: the clear came, and its SessionStart hook died.
  const missed = hook.lane.request?.sends && hook.lane.session !== place.session;
  const briefing = missed ? (await import("../lib/cycle/confirm.ts")).confirm(hook) : undefined;
  const { lane } = update(hook, (change) => prompted(change, string(event.prompt)));
  if (briefing) return briefing;
  const settings = await loadSettings(dirs, place.variables);
  if (!isActive(lane, settings, Date.now())) return;
  const { reading } = measureIn(hook, readUsage(place.transcript), settings);
  return roundLine(reading, settings.threshold, writablePath(dirs, place, event.permission_mode));
});
