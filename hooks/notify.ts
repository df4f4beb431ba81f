// Started, detached, by a hook: sends the journal entries in NOTIFY_ENTRIES to the targets that want them.
import { configPath, dirsOf } from "../lib/base/paths.ts";
import { readConfig } from "../lib/config/settings.ts";
import { args, env } from "../lib/base/runtime.ts";
import { parseTargets } from "../lib/config/targets.ts";
import { NOTIFY_AS } from "../lib/state/commit.ts";
import { type Entry, journal } from "../lib/state/journal.ts";
import { messageOfEntry, send } from "../lib/cycle/send.ts";
import { nodeName } from "../lib/setup/record.ts";

const dirs = dirsOf(env, args);
const path = configPath(dirs);
const entries: Entry[] = JSON.parse(env.NOTIFY_ENTRIES ?? "[]");
// Only `notify` is parsed, so that a fault in another setting can still be reported.
const targets = parseTargets((await readConfig(path)).notify ?? [], path);

await Promise.all(targets.flatMap((target, index) =>
  entries.map(async (entry) => {
    const event = target.events.find((event) => event === NOTIFY_AS[entry.event]);
    const problem = event && await send(target, messageOfEntry(nodeName(dirs), event, entry));
    if (!problem) return;
    const text = `Could not send "${event}" to notify target ${index + 1} (${target.type}): ${problem}.`;
    const ts = new Date().toISOString();
    journal(dirs, [{ ...entry, ts, event: "notify", action: undefined, handoff: undefined, reason: "failed", text }]);
  })
));
