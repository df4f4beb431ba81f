import { configPath, type Dirs, pin } from "../base/paths.ts";
import { newId, object, peekJson, readText } from "../base/files.ts";
import { remove, startDetached, stat } from "../base/runtime.ts";
import { type Entry, entryOf, journal } from "./journal.ts";
import type { Change, Lane } from "../lane/lane.ts";
import { hasDuty } from "../lane/moves.ts";
import { changeLane, type Outcome } from "./store.ts";

/** The `notify` event that each journal event is sent as. */
export const NOTIFY_AS: Record<string, string> = { stop: "reading", cleared: "cleared", report: "report" };

/** Changes a lane, then does what follows from the change: the journal, notifications, and a marker given up. */
export function commit<T>(
  dirs: Dirs,
  key: string,
  step: (change: Change) => T,
  open?: (stored?: Lane) => Lane | undefined,
): Outcome<T> | undefined {
  const outcome = changeLane(dirs, key, step, open);
  if (!outcome) return;
  const { before, lane, notes } = outcome;
  const marker = before?.request?.marker;
  // The marker names its lane, since two lanes may share the path.
  if (marker && marker !== lane.request?.marker && stat(marker) && readText(marker) === `${key}\n`) remove(marker);
  const entries = notes.map((note) => entryOf(note, note.event === "cleared" && before ? before : lane));
  journal(dirs, entries);
  notify(dirs, entries);
  return outcome;
}

/** Leaves the sending to a process of its own, so that no hook waits for it. */
function notify(dirs: Dirs, entries: Entry[]): void {
  const news = entries.filter((entry) => NOTIFY_AS[entry.event] && entry.mode !== "off");
  const { notify: targets } = news.length > 0 ? peekJson(configPath(dirs)) : {};
  if (!Array.isArray(targets) || targets.length === 0) return;
  const readings = targets.some((target) => /reading/i.test(String(object(target).events)));
  if (!readings && news.every((entry) => entry.event === "stop")) return;
  startDetached("hooks/notify.ts", pin(dirs), { net: true, extraEnv: { NOTIFY_ENTRIES: JSON.stringify(news) } });
}

/** Starts a worker if the lane has work for one. It replaces any other, which may have died. */
export function ensureWorker(dirs: Dirs, lane: Lane): void {
  if (!lane.pid || !hasDuty(lane)) return;
  const id = newId();
  changeLane(dirs, lane.key, (change) => change.lane.worker = id);
  startDetached("hooks/worker.ts", [lane.key, id, ...pin(dirs)]);
}
