// SessionEnd: note that a clear has begun, or that someone has closed Claude Code, which tells an exit from a crash.
import { readScheduling } from "../lib/claude/turn.ts";
import { runHook, send } from "../lib/cycle/run_hook.ts";

await runHook("SessionEnd", (hook) => {
  const { cause } = hook.input;
  const { lane, place } = hook;
  if (cause === "clear") {
    const scheduling = lane.busy ? readScheduling(place.transcript, place.session, lane.stopAt) : undefined;
    send(hook, { type: "session-ended", reason: "clear", scheduling });
  }
  // A signal gives `other`, and is a crash like any other.
  if (cause === "prompt_input_exit" || cause === "logout") send(hook, { type: "session-ended", reason: "exit" });
});
