/** Recording what has happened: in the journal, and for the notify targets. Alerts wait on disk until they are sent. */
import { accessSync, constants } from "node:fs";
import {
  array,
  ifExists,
  list,
  makeDir,
  messageOf,
  newId,
  object,
  peekJson,
  remove,
  replaceFile,
  stat,
  write,
} from "../core/runtime.ts";
import { counted, durationText } from "../base/format.ts";
import { isLocked } from "../base/lock.ts";
import { configPath, type Dirs, outboxDir } from "../base/paths.ts";
import { ours, type Sentence, sentence } from "../base/remedy.ts";
import { ALERT_FILE, type Entry, entryOf, isAlert, nextAlertName, SENT_AS, type Subject } from "../lane/entry.ts";
import { journal } from "./journal.ts";
import { startWatcher } from "./watchers.ts";

/** A sender that has not renewed its lock for this long has gone. */
export const SENDER_STALE_MS = 60_000;
/** A state folder that cannot be written is told of this often. */
const UNWRITABLE_MS = 6 * 3_600_000;
let isToldUnwritable = false;

/** The lock of the node's one sender. */
export function senderLock(dirs: Dirs): string {
  return `${outboxDir(dirs)}/sender.lock`;
}

/** The names of the alerts that wait, oldest first. */
export function waitingAlerts(dirs: Dirs): string[] {
  return list(outboxDir(dirs)).filter((name) => ALERT_FILE.test(name)).sort();
}

/** Has the alerts that wait sent, unless some watcher is at it. */
export function ensureSender(dirs: Dirs): void {
  if (waitingAlerts(dirs).length > 0 && !isLocked(senderLock(dirs), SENDER_STALE_MS)) startWatcher(dirs);
}

/** Puts an alert on disk. False if that is full, which may be the very thing to tell of. */
function keep(dirs: Dirs, entry: Entry): boolean {
  try {
    makeDir(outboxDir(dirs));
    replaceFile(`${outboxDir(dirs)}/${nextAlertName(list(outboxDir(dirs)))}`, JSON.stringify(entry));
    return true;
  } catch {
    return false;
  }
}

/** Tells the targets of some entries. Another process does the sending, so that no turn waits for it. */
export function notify(dirs: Dirs, entries: Entry[]): void {
  const config = peekJson(configPath(dirs));
  const targets = array(config.notify);
  // A file that cannot be read may have targets, once it is mended.
  if (!stat(configPath(dirs)) || (targets.length === 0 && Object.keys(config).length > 0)) return;
  // Readings and heartbeats are not kept, so a sender is started for them only if some target names them.
  const named = targets.flatMap((target) => object(target).events ?? []).join().toLowerCase();
  const isNamed = ({ event, mode }: Entry): boolean =>
    event in SENT_AS && mode !== "off" && named.includes(`${SENT_AS[event]}`);
  const notKept = entries.filter((entry) => isAlert(entry) ? !keep(dirs, entry) : isNamed(entry));
  if (entries.some(isAlert)) ensureSender(dirs);
  if (notKept.length > 0) startWatcher(dirs, { entries: notKept });
}

/** Writes entries to the journal, and tells the targets. A journal that cannot be written holds up nothing else. */
export function logAndNotify(dirs: Dirs, entries: Entry[]): void {
  const [first] = entries;
  if (!first) return;
  try {
    journal(dirs, entries);
  } catch (error) {
    tellUnwritable(dirs, { key: first.lane, place: first }, error);
  }
  notify(dirs, entries);
}

/** What goes wrong when a folder is written to, if anything does. An empty file could still be made on a full disk. */
export function errorInWriting(dir: string): unknown {
  const probe = `${dir}/${newId()}.tmp`;
  try {
    replaceFile(probe, " ".repeat(64 << 10));
    remove(probe);
    for (const name of ["lanes", "archive", "journal.jsonl"]) {
      ifExists(() => accessSync(`${dir}/${name}`, constants.W_OK));
    }
  } catch (error) {
    return error;
  }
}

/** The sentence for a state folder that cannot be written. */
export function unwritable(dirs: Dirs, error: unknown): Sentence {
  const remedy = ours("Free some space, or mend its permissions. Then run", "doctor");
  return sentence(`The state folder ${dirs.state} cannot be written (${messageOf(error)}).`, remedy);
}

/** Tells the targets of that. No lane can remember it, so an empty file beside config.json does. */
export function tellUnwritable(dirs: Dirs, lane: Subject, error: unknown): void {
  const stamp = `${dirs.config}/.unwritable`;
  if (Math.abs(Date.now() - (stat(stamp)?.mtime ?? 0)) < UNWRITABLE_MS || isToldUnwritable) return;
  isToldUnwritable = true;
  notify(dirs, [entryOf({ event: "report", reason: "unwritable", ...unwritable(dirs, error) }, lane)]);
  try {
    remove(stamp);
    write(stamp, "");
  } catch { /* The next process that finds it tells them again. */ }
}

/** What waits, leaving out what is only on its way. `seconds` is the age of the oldest. */
interface Backlog {
  alerts: number;
  seconds: number;
}

/** The node's backlog; null if there is none. */
export function backlogOf(dirs: Dirs): Backlog | null {
  const names = waitingAlerts(dirs);
  const oldest = stat(`${outboxDir(dirs)}/${names[0]}`)?.mtime ?? Date.now();
  const seconds = Math.round((Date.now() - oldest) / 1000);
  return seconds >= 5 ? { alerts: names.length, seconds } : null;
}

/** A backlog in words. */
export function backlogText({ alerts, seconds }: Backlog): string {
  const waited = durationText(seconds * 1000);
  return `${counted(alerts, "alert")} could not be sent yet. The oldest has waited for ${waited}.`;
}
