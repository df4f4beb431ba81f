// SessionStart: confirm our clear and give the new session its handoff. It needs no settings, so bad ones lose nothing.
import { string } from "../lib/base/files.ts";
import { messageOf } from "../lib/base/runtime.ts";
import { confirm } from "../lib/cycle/confirm.ts";
import { runHook, update } from "../lib/cycle/hook.ts";
import { sweep } from "../lib/state/archive.ts";
import { withdraw } from "../lib/lane/moves.ts";

await runHook("SessionStart", (hook) => {
  const source = string(hook.event.source);
  const chosen = string(hook.event.model);
  const briefing = source === "clear" ? confirm(hook) : undefined;
  if (!briefing) {
    update(hook, (change) => {
      const { lane, notes } = change;
      withdraw(change, source, "the context has changed");
      if (chosen) lane.memory.chosen = chosen;
      lane.reading = undefined;
      const text = source === "clear"
        ? "A /clear with no request open: nothing injected."
        : `Session start (${source}).`;
      notes.push({ event: "start", reason: source, text });
    });
  }
  try {
    sweep(hook.dirs);
  } catch (error) {
    console.error(`next-cycle: could not sweep old state: ${messageOf(error)}`);
  }
  return briefing;
});
