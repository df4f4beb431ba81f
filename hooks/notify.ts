// Started, detached: sends the alerts that wait on disk, or else the journal entries in NOTIFY_ENTRIES.
import { args, env } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/paths.ts";
import { sendAtOnce, sendWaiting } from "../lib/notify/sender.ts";

const dirs = dirsOf(env, args);
await (env.NOTIFY_ENTRIES ? sendAtOnce(dirs, JSON.parse(env.NOTIFY_ENTRIES)) : sendWaiting(dirs));
