/** The sender: it gives each waiting alert to each target that wants it, in order and once, however long that takes. */
import { list, peekJson, remove, sleep, write } from "../core/runtime.ts";
import { tryLock } from "../base/lock.ts";
import { type Dirs, outboxDir } from "../base/paths.ts";
import { ALERT_FILE, type Entry, entryOf, SENT_AS } from "../lane/entry.ts";
import { isEntry, journal } from "../state/journal.ts";
import { SENDER_STALE_MS, senderLock, waitingAlerts } from "../state/outbox.ts";
import { messageOfEntry, readTargets, type StoredTarget, storedTargets } from "./message.ts";
import { sendMessage, sendOnce } from "./send.ts";

const KEPT_MS = 86_400_000;
const MOST_ALERTS = 500;
const LOOK_MS = 250;
/** The pause between tries doubles up to the first of these. After some minutes it grows on, up to the second. */
const PAUSE_MS = 45_000;
const LONGEST_PAUSE_MS = 900_000;

/** An alert that waits, and the ids of the targets that are done with it. Those are empty files beside it too. */
interface Alert {
  name: string;
  entry: Entry;
  done: Set<string>;
}

/** How sending to one target is going. */
interface Attempts {
  sending?: Promise<void>;
  /** Tries that have failed in a row, since when, and when the next is due. */
  failures: number;
  since: number;
  nextAt: number;
}

function wants({ target }: StoredTarget, { event }: Entry): boolean {
  return target?.events.some((wanted) => wanted === SENT_AS[event]) ?? false;
}

/** A disk that is full or read-only must not end the sending, which may be telling of just that. */
function tryToWrite(action: () => void): void {
  try {
    action();
  } catch { /* `status` says that the state folder cannot be written. */ }
}

/** Says in the journal why an entry has not reached a target, or with no target why it has been given up. */
function logTrouble(dirs: Dirs, entry: Entry, problem: string, stored?: StoredTarget): void {
  const whither = stored ? ` to target ${stored.number}${stored.target ? ` (${stored.target.type})` : ""}` : "";
  const text = `The event "${SENT_AS[entry.event]}" could not be sent${whither}: ${problem}.`;
  const note = entryOf({ event: "notify", reason: "failed", text }, { key: entry.lane, place: entry });
  tryToWrite(() => journal(dirs, [note]));
}

/** Sends entries that are not kept, with a few tries. */
export async function sendAtOnce(dirs: Dirs, entries: Entry[]): Promise<void> {
  await Promise.all(
    storedTargets(dirs).map(async (stored) => {
      for (const entry of entries.filter((entry) => wants(stored, entry))) {
        const problem = stored.target && await sendMessage(stored.target, messageOfEntry(dirs, entry));
        if (problem) logTrouble(dirs, entry, problem, stored);
      }
    }),
  );
}

/** Sends the alerts that wait, unless another process does. It ends when there are none. */
export async function sendWaiting(dirs: Dirs): Promise<void> {
  // An alert that came as the lock was given up has started no sender.
  while (waitingAlerts(dirs).length > 0) {
    const lock = tryLock(senderLock(dirs), SENDER_STALE_MS, { unlessFull: true });
    if (!lock) return;
    const byTarget = new Map<string, Attempts>();
    let alerts = readAlerts(dirs, []);
    while (alerts.length > 0 && lock.renew()) {
      advance(dirs, alerts, byTarget);
      const sending = [...byTarget.values()].flatMap(({ sending }) => sending ?? []);
      await Promise.race([sleep(LOOK_MS), ...sending]);
      alerts = readAlerts(dirs, alerts);
    }
    lock.release();
  }
}

function readAlerts(dirs: Dirs, known: Alert[]): Alert[] {
  const byName = new Map(known.map((alert) => [alert.name, alert]));
  const files = list(outboxDir(dirs));
  return waitingAlerts(dirs).flatMap((name) => {
    const alert = byName.get(name);
    if (alert) return alert;
    const entry = peekJson(`${outboxDir(dirs)}/${name}`);
    const done = files.filter((file) => file.startsWith(`${name}.`)).map((file) => file.slice(name.length + 1));
    if (isEntry(entry)) return { name, entry, done: new Set(done) };
    remove(`${outboxDir(dirs)}/${name}`);
    return [];
  });
}

/** Starts each target's next try, if that is due, and removes the alerts that are done with. */
function advance(dirs: Dirs, alerts: Alert[], byTarget: Map<string, Attempts>): void {
  const targets = readTargets(dirs);
  // What a target that is not valid wants is unknown, until it is mended.
  const isOwed = (stored: StoredTarget, { entry, done }: Alert): boolean =>
    !stored.target || (wants(stored, entry) && !done.has(stored.id));
  const waiting = alerts.filter((alert, index) => {
    const isWanted = targets.some((stored) => isOwed(stored, alert));
    const isTooOld = Date.now() - Date.parse(alert.entry.ts) > KEPT_MS || index < alerts.length - MOST_ALERTS;
    if (isWanted && !isTooOld) return true;
    tryToWrite(() => {
      const path = `${outboxDir(dirs)}/${alert.name}`;
      remove(path);
      for (const id of alert.done) remove(`${path}.${id}`);
      if (isWanted) logTrouble(dirs, alert.entry, `it is given up, as only ${MOST_ALERTS} alerts are kept, for a day`);
    });
    return false;
  });
  for (const stored of targets) {
    const attempts = byTarget.get(stored.id) ?? { failures: 0, since: 0, nextAt: 0 };
    const alert = waiting.find((alert) => isOwed(stored, alert));
    byTarget.set(stored.id, attempts);
    if (!alert || attempts.sending || performance.now() < attempts.nextAt) continue;
    attempts.sending = attempt(dirs, stored, alert, attempts).finally(() => attempts.sending = undefined);
  }
}

async function attempt(
  dirs: Dirs,
  stored: StoredTarget,
  { name, entry, done }: Alert,
  attempts: Attempts,
): Promise<void> {
  const message = { ...messageOfEntry(dirs, entry), id: ALERT_FILE.exec(name)?.[2] ?? name };
  const failure = stored.target ? await sendOnce(stored.target, message) : { problem: `${stored.problem}`, retryMs: 0 };
  const now = performance.now();
  if (failure?.retryMs === undefined) {
    if (failure) logTrouble(dirs, entry, failure.problem, stored);
    attempts.failures = 0;
    done.add(stored.id);
    tryToWrite(() => write(`${outboxDir(dirs)}/${name}.${stored.id}`, "", true));
    return;
  }
  if (attempts.failures === 0) {
    attempts.since = now;
    logTrouble(dirs, entry, `${failure.problem}. It is kept, and tried again`, stored);
  }
  const pause = Math.min(1000 * 2 ** attempts.failures++, Math.max(PAUSE_MS, (now - attempts.since) / 10));
  attempts.nextAt = now + Math.min(Math.max(pause, failure.retryMs), LONGEST_PAUSE_MS);
}
