// SessionEnd: note that a clear has begun, or that someone has closed Claude Code, which tells an exit from a crash.
import { movedSessions } from "../lib/claude/own_files.ts";
import { readScheduling } from "../lib/claude/turn.ts";
import { unsettledSince } from "../lib/lane/schedule.ts";
import { runHook, send } from "../lib/cycle/run_hook.ts";

await runHook("SessionEnd", (hook) => {
  const { cause } = hook.input;
  const { lane, place } = hook;
  if (cause === "clear") {
    const scheduling = lane.busy ? readScheduling(place.transcript, place.session, unsettledSince(lane)) : undefined;
    send(hook, { type: "session-ended", reason: "clear", scheduling });
  }
  // A signal gives `other`. That is a crash too, but one that is not undone.
  if (cause === "other") send(hook, { type: "session-ended", reason: "signal" });
  if (cause === "prompt_input_exit" || cause === "logout") {
    const isMoved = movedSessions(place.claudeDir).some(({ from }) => from === place.session);
    send(hook, { type: "session-ended", reason: isMoved ? "moved" : "exit" });
  }
});
