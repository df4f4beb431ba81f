import { statSync } from "node:fs";
import { ifExists, type Json, parseShallow, readAt, sleep } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { type Entry, journalFiles } from "./journal.ts";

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
    const info = ifExists(() => statSync(path));
    if (!info) return [];
    const seen = known.get(info.ino) ?? 0;
    const from = seen <= info.size ? seen : 0;
    const bytes = ifExists(() => readAt(path, from, new Uint8Array(info.size - from))) ?? new Uint8Array();
    const whole = bytes.subarray(0, bytes.lastIndexOf(LINE_END) + 1);
    offsets.set(info.ino, from + whole.length);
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
