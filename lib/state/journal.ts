/** The journal: one line of JSON for each decision. */
import {
  checkSize,
  codeOf,
  ifExists,
  type Json,
  makeDir,
  parseShallow,
  readAt,
  rename,
  sleep,
  stat,
  write,
} from "../core/runtime.ts";
import { percentOf } from "../base/format.ts";
import { tryLock } from "../base/processes.ts";
import type { Dirs } from "../base/paths.ts";
import type { Note } from "../lane/events.ts";
import type { Lane } from "../lane/lane.ts";

/** The journal is two files, each of about this size at most. */
export const JOURNAL_BYTES = 4 << 20;
/** A writer that has held the lock for this long has died. */
const STALE_LOCK_MS = 60_000;

/** One line of the journal. */
export interface Entry extends Note {
  v: 1;
  ts: string;
  lane: string;
  session: string;
  project: string;
  /** What the user has named the session. */
  name?: string;
  tokens: number | null;
  window: number | null;
  percent: number | null;
}

/** The older file, then the one that is written to. */
export function journalFiles(dirs: Dirs): [string, string] {
  return [`${dirs.state}/journal.1.jsonl`, `${dirs.state}/journal.jsonl`];
}

/** A note with its lane and figures. */
export function entryOf(note: Note, lane: Pick<Lane, "key" | "session" | "project" | "name" | "reading">): Entry {
  const { key, session, project, name, reading } = lane;
  const figures = { tokens: reading?.tokens ?? null, window: reading?.window ?? null };
  const percent = reading ? percentOf(reading) : null;
  return { v: 1, ts: new Date().toISOString(), lane: key, session, project, name, ...note, ...figures, percent };
}

/** Appends in one write, so that lines from several processes do not mix. */
export function journal(dirs: Dirs, entries: Entry[]): void {
  if (entries.length === 0) return;
  const [, current] = journalFiles(dirs);
  const size = stat(current)?.size;
  if (size === undefined) makeDir(dirs.state);
  const rotated = size !== undefined && size > JOURNAL_BYTES && rotate(dirs);
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
  write(current, size && !rotated && isTorn(current, size) ? `\n${lines}` : lines, true);
}

/** Whether the last line lacks its end, as after a full disk. It must not take the next line with it. */
function isTorn(path: string, size: number): boolean {
  try {
    return (readAt(path, size - 1, new Uint8Array(1))[0] ?? 10) !== 10;
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    return false;
  }
}

/** Makes the full file the older one. Of two writers one does it, or the second would put a new file over it. */
function rotate(dirs: Dirs): boolean {
  const [older, current] = journalFiles(dirs);
  const lock = tryLock(`${dirs.state}/journal.lock`, STALE_LOCK_MS);
  if (!lock) return false;
  try {
    const isFull = (stat(current)?.size ?? 0) > JOURNAL_BYTES;
    if (isFull) rename(current, older);
    return isFull;
  } finally {
    lock.release();
  }
}

/** How far each file has been read, by inode, since the current file is renamed when it is full. */
type Offsets = Map<number, number>;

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

/** The journal as it is, then each batch of new entries, for ever. */
export async function* followJournal(dirs: Dirs): AsyncGenerator<Entry[]> {
  const offsets: Offsets = new Map();
  while (true) {
    yield readJournal(dirs, offsets);
    await sleep(200);
  }
}
