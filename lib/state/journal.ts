/** The journal: one line of JSON for each decision. */
import { renameSync } from "node:fs";
import { checkSize, ifExists, type Json, makeDir, parseShallow, readAt, stat, write } from "../core/runtime.ts";
import { tryLock } from "../base/lock.ts";
import { type Dirs, journalPath } from "../base/paths.ts";
import { type Entry, linesOf } from "../lane/entry.ts";

/** The journal is two files, each of about this size at most. */
export const JOURNAL_BYTES = 4 << 20;
/** A writer that has held the lock for this long has died. */
const STALE_LOCK_MS = 60_000;

/** The older file, then the one that is written to. */
export function journalFiles(dirs: Dirs): [string, string] {
  return [`${dirs.state}/journal.1.jsonl`, journalPath(dirs)];
}

/** Appends entries, and makes a full file the older one. Of two writers one does that, or it would be lost. */
export function journal(dirs: Dirs, entries: Entry[]): void {
  const [older, current] = journalFiles(dirs);
  const isFull = (): boolean => (stat(current)?.size ?? 0) > JOURNAL_BYTES;
  makeDir(dirs.state);
  const lock = isFull() && tryLock(`${dirs.state}/journal.lock`, STALE_LOCK_MS);
  if (lock && isFull()) renameSync(current, older);
  if (lock) lock.release();
  write(current, linesOf(entries), true);
}

/** How far each file has been read, by inode, since the current file is renamed when it is full. */
export type Offsets = Map<number, number>;

const LINE_END = 10;
const ENTRY_START = '{"v":1,';

/** Whether an object has what every reader of an entry relies on. */
export function isEntry(row: Json): row is Json & Entry {
  const texts = [row.ts, row.lane, row.project, row.text];
  return texts.every((value) => typeof value === "string") && !Number.isNaN(Date.parse(`${row.ts}`));
}

/** After a write that was torn, the next entry may be on the same line. */
function entryIn(line: string): Entry[] {
  const row = parseShallow(line.slice(Math.max(0, line.lastIndexOf(ENTRY_START))));
  return isEntry(row) ? [row] : [];
}

/** The whole lines that have been added since the last call with the same `offsets`. */
export function readJournal(dirs: Dirs, offsets: Offsets = new Map()): Entry[] {
  const known = new Map(offsets);
  offsets.clear();
  return journalFiles(dirs).flatMap((path) => {
    const info = stat(path);
    if (!info) return [];
    checkSize(path, info.size);
    const seen = known.get(info.inode) ?? 0;
    const from = seen <= info.size ? seen : 0;
    const bytes = ifExists(() => readAt(path, from, new Uint8Array(info.size - from))) ?? new Uint8Array();
    const whole = bytes.subarray(0, bytes.lastIndexOf(LINE_END) + 1);
    offsets.set(info.inode, from + whole.length);
    return new TextDecoder().decode(whole).split("\n").filter(Boolean).flatMap(entryIn);
  });
}
