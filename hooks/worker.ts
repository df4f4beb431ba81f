// Started by a hook, under a keeper that starts it again if it is killed:
// worker.ts LANE ID --config-dir=DIR --state-dir=DIR
import { args, env } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/paths.ts";
import { watch } from "../lib/cycle/watch.ts";

const [key, id] = args;
if (key && id) await watch(dirsOf(env, args), key, id);
