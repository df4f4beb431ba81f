// SessionEnd: note that Claude Code was closed on purpose, which tells an exit from a crash.
import { string } from "../lib/base/files.ts";
import { runHook, update } from "../lib/cycle/hook.ts";

await runHook("SessionEnd", (hook) => {
  const reason = string(hook.event.reason);
  if (reason === "clear" || reason === "resume") return;
  update(hook, ({ notes }) => notes.push({ event: "exit", reason, text: "Claude Code was closed." }));
});
