import { statSync } from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { parseObject } from "../base/files.ts";
import { readAt, sleep } from "../base/runtime.ts";
import { type Entry, journalFiles } from "./journal.ts";

/** How far each file has been read, by inode, since the current file is renamed when it is full. */
type Offsets = Map<number, number>;

/** The whole lines that have been added since the last call with the same `offsets`. */
export function readJournal(dirs: Dirs, offsets: Offsets = new Map()): Entry[] {
  const known = new Map(offsets);
  offsets.clear();
  return journalFiles(dirs).flatMap((path) => {
    const info = statSync(path, { throwIfNoEntry: false });
    if (!info) return [];
    const seen = known.get(info.ino) ?? 0;
    const from = seen <= info.size ? seen : 0;
    const bytes = readAt(path, from, new Uint8Array(info.size - from));
    const whole = bytes.subarray(0, bytes.lastIndexOf(10) + 1);
    offsets.set(info.ino, from + whole.length);
    const rows = new TextDecoder().decode(whole).split("\n").map(parseObject);
    return rows.filter((row) => typeof row.ts === "string" && typeof row.text === "string") as unknown as Entry[];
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
