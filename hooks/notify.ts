// Started, detached, by a hook or the worker: sends the journal entries in NOTIFY_ENTRIES to the targets that want them.
import { args, env, peekJson, string } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/paths.ts";
import { type Entry, journal } from "../lib/state/journal.ts";
import { messageOfEntry, SENT_AS, type StoredTarget, storedTargets } from "../lib/notify/message.ts";
import { sendMessage } from "../lib/notify/send.ts";
import { nodeName, recordPath } from "../lib/setup/record.ts";

const dirs = dirsOf(env, args);
const alias = string(peekJson(recordPath(dirs)).node) || undefined;

async function deliver({ number, target }: StoredTarget, entry: Entry): Promise<void> {
  const event = SENT_AS[entry.event];
  if (!event || !target?.events.includes(event)) return;
  const problem = await sendMessage(target, messageOfEntry(nodeName(dirs), alias, event, entry));
  if (!problem) return;
  const { v, lane, session, project, tokens, window, percent } = entry;
  const text = `Trouble sending "${event}" to notify target ${number} (${target.type}): ${problem}.`;
  const ts = new Date().toISOString();
  journal(dirs, [{ v, ts, lane, session, project, event: "notify", reason: "failed", text, tokens, window, percent }]);
}

const entries: Entry[] = JSON.parse(env.NOTIFY_ENTRIES ?? "[]");
const targets = storedTargets(dirs);
// A journal that cannot be written must not end the other deliveries: they may be telling of just that.
await Promise.allSettled(targets.flatMap((target) => entries.map((entry) => deliver(target, entry))));
