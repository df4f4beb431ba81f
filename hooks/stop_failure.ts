// StopFailure: comes instead of Stop when a turn ends in an API error.
import { string } from "../lib/base/files.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { runHook, update } from "../lib/cycle/hook.ts";
import { failed } from "../lib/lane/moves.ts";

await runHook("StopFailure", async (hook) => {
  const { mode } = await loadSettings(hook.dirs, hook.place.variables);
  // Only the kind of error is kept, as its message may quote the conversation.
  const kind = /^\w{1,40}$/.exec(string(hook.event.error))?.[0] ?? "unknown";
  update(hook, (change) => failed(change, kind, mode));
});
