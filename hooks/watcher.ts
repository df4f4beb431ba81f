// A lane's watcher, which also sends the alerts: watcher.ts --config-dir=DIR --state-dir=DIR [LANE]
// With no lane it only sends: the alerts that wait on disk, or the journal entries in NOTIFY_ENTRIES.
import process from "node:process";
import { readAllInput } from "../lib/core/input.ts";
import { env } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/processes.ts";
import { sendAtOnce, sendWaiting } from "../lib/notify/sender.ts";
import { watch } from "../lib/watch/watch.ts";

// It must outlive the pane, to tell of that.
process.on("SIGHUP", () => {});

const dirs = dirsOf(env, process.argv);
const key = process.argv.slice(2).find((arg) => !arg.startsWith("--"));
if (env.NOTIFY_ENTRIES) await sendAtOnce(dirs, JSON.parse(env.NOTIFY_ENTRIES));
else {
  // The mod pipes in its process's variables, as a shell script. They are held in memory alone, for a relaunch.
  if (key) await watch(dirs, key, await readAllInput(32));
  await sendWaiting(dirs);
}
