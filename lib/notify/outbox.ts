/** Alerts that wait on disk until they are sent. Each is a journal entry, so none holds a secret. */
import { array, list, makeDir, newId, object, peekJson, replaceFile, stat } from "../core/runtime.ts";
import { durationText } from "../base/format.ts";
import { isLocked, OWN_ROOT, startDetached, startKept } from "../base/processes.ts";
import { configPath, type Dirs, pin } from "../base/paths.ts";
import type { Entry } from "../state/journal.ts";

/** The journal's events that a notify target may want: alerts, which wait until they are sent, and figures, which do not. */
const KEPT = ["cleared", "report", "recovered", "ended"];
const FLEETING = ["stop", "heartbeat"];
/** A sender that has not renewed its lock for this long has gone. */
export const SENDER_STALE_MS = 60_000;

/** An alert's file has its place in the order, and its id. */
const ALERT = /^(\d+)-(\w+)\.json$/;

/** The folder of the alerts. */
export function outboxDir(dirs: Dirs): string {
  return `${dirs.state}/outbox`;
}

/** The lock of the node's one sender. */
export function senderLock(dirs: Dirs): string {
  return `${outboxDir(dirs)}/sender.lock`;
}

/** The names of the alerts that wait, oldest first. */
export function waitingAlerts(dirs: Dirs): string[] {
  return list(outboxDir(dirs)).filter((name) => ALERT.test(name)).sort();
}

/** The id of the message that an alert is sent as. */
export function alertId(name: string): string {
  return ALERT.exec(name)?.[2] ?? name;
}

/** Puts an alert behind those that wait. They are numbered, as a clock can step back. */
export function keepAlert(dirs: Dirs, entry: Entry): void {
  const number = parseInt(waitingAlerts(dirs).at(-1) ?? "0") + 1;
  makeDir(outboxDir(dirs));
  replaceFile(`${outboxDir(dirs)}/${`${number}`.padStart(9, "0")}-${newId()}.json`, JSON.stringify(entry));
}

/** Tells the targets of some entries. A process of its own does the sending, so that no hook waits for it. */
export function notify(dirs: Dirs, entries: Entry[]): void {
  const news = entries.filter(({ event, mode }) => [...KEPT, ...FLEETING].includes(event) && mode !== "off");
  if (news.length === 0 || !stat(configPath(dirs))) return;
  const config = peekJson(configPath(dirs));
  const targets = array(config.notify);
  // A file that cannot be read may have targets, once it is mended.
  if (targets.length === 0 && Object.keys(config).length > 0) return;
  const wantsReadings = targets.some((target) => /reading/i.test(String(object(target).events)));
  const wanted = news.filter(({ event }) => event !== "stop" || wantsReadings);
  const notKept = wanted.filter((entry) => !KEPT.includes(entry.event) || !isKept(dirs, entry));
  if (notKept.length < wanted.length) ensureSender(dirs);
  if (notKept.length > 0) {
    startDetached(`${OWN_ROOT}/hooks/notify.ts`, pin(dirs), { NOTIFY_ENTRIES: JSON.stringify(notKept) });
  }
}

/** Puts an alert on disk. False if that is full, which may be the very thing to tell of. */
function isKept(dirs: Dirs, entry: Entry): boolean {
  try {
    keepAlert(dirs, entry);
    return true;
  } catch {
    return false;
  }
}

/** Starts the sender, if alerts wait and it does not run. */
export function ensureSender(dirs: Dirs): void {
  if (waitingAlerts(dirs).length === 0 || isLocked(senderLock(dirs), SENDER_STALE_MS)) return;
  startKept(`${OWN_ROOT}/hooks/notify.ts`, pin(dirs), 0, { net: true });
}

/** What waits, leaving out what is only on its way. */
export interface Backlog {
  alerts: number;
  /** The age of the oldest. */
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
  return `Alerts that wait to be sent: ${alerts}, the oldest for ${durationText(seconds * 1000)}.`;
}
