import type { Dirs } from "../base/paths.ts";
import { percentOf } from "../base/format.ts";
import { ifExists, makeDir, rename, stat, write } from "../base/runtime.ts";
import type { Lane, Note } from "../lane/lane.ts";

/** The journal is two files, each of about this size at most. */
export const JOURNAL_BYTES = 4 << 20;

/** One line of the journal. */
export interface Entry extends Note {
  v: 1;
  ts: string;
  lane: string;
  session: string;
  project: string;
  tokens: number | null;
  window: number | null;
  percent: number | null;
}

/** The older file, then the one that is written to. */
export function journalFiles(dirs: Dirs): [string, string] {
  return [`${dirs.state}/journal.1.jsonl`, `${dirs.state}/journal.jsonl`];
}

/** A note with its lane and figures. */
export function entryOf(note: Note, lane: Pick<Lane, "key" | "session" | "project" | "reading">): Entry {
  const { key, session, project, reading } = lane;
  const figures = { tokens: reading?.tokens ?? null, window: reading?.window ?? null };
  const percent = reading ? percentOf(reading) : null;
  return { v: 1, ts: new Date().toISOString(), lane: key, session, project, ...note, ...figures, percent };
}

/** Appends in one write, so that lines from several processes do not mix. */
export function journal(dirs: Dirs, entries: Entry[]): void {
  if (entries.length === 0) return;
  const [older, current] = journalFiles(dirs);
  const size = stat(current)?.size;
  if (size === undefined) makeDir(dirs.state);
  else if (size > JOURNAL_BYTES) ifExists(() => rename(current, older));
  write(current, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""), true);
}
