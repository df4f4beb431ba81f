// A lane's watcher, which also sends the alerts: watcher.ts --config-dir=DIR --state-dir=DIR [LANE [--detach]]
// With no lane it only sends: the alerts that wait on disk, or the journal entries in NOTIFY_ENTRIES.
import process from "node:process";
import { readAllInput } from "../lib/core/input.ts";
import { env } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/processes.ts";
import { startWatcher } from "../lib/state/watchers.ts";
import { sendAtOnce, sendWaiting } from "../lib/notify/sender.ts";
import { watch } from "../lib/watch/watch.ts";

const dirs = dirsOf(env, process.argv);
const key = process.argv.slice(2).find((arg) => !arg.startsWith("--"));
// The mod pipes in its process's variables, as a shell script. They are held in memory alone, for a relaunch.
const variables = key ? await readAllInput(32) : "";

if (process.argv.includes("--detach")) {
  // A mod can start a program only in Claude Code's own process group. When the pane closes, all of that group gets
  // SIGHUP, which would also end a `tmux` or a `ps` that the watcher is running. So the real watcher starts outside it.
  startWatcher(dirs, { key, variables });
} else if (env.NOTIFY_ENTRIES) await sendAtOnce(dirs, JSON.parse(env.NOTIFY_ENTRIES));
else {
  if (key) await watch(dirs, key, variables);
  await sendWaiting(dirs);
}
