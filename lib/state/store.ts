/**
 * Lane state on disk, with no locks. Each change is a new numbered file, published by a hard link, which fails if
 * another process took that number first; the loser reads again and repeats its change. A process that dies at any
 * point leaves a whole state behind, and holds nobody up.
 */
import { type Dirs, laneDir } from "../base/paths.ts";
import { newId, parseObject, readText } from "../base/files.ts";
import { codeOf, link, list, makeDir, remove, write } from "../base/runtime.ts";
import type { Change, Lane, Note } from "../lane/lane.ts";

/** Old numbers are kept for a while, so that a slow writer finds its number taken. */
const KEEP = 16;

function numbersIn(dir: string): number[] {
  return list(dir).flatMap((name) => /^\d+\.json$/.test(name) ? parseInt(name) : []);
}

function newest(dir: string): { number: number; text: string; lane?: Lane } {
  for (let tries = 1;; tries++) {
    const number = Math.max(0, ...numbersIn(dir));
    const text = number ? readText(`${dir}/${number}.json`) : "";
    if (text === undefined && tries < 100) continue;
    const state = parseObject(text ?? "");
    if (Number(state.v) > 1) throw new Error(`${dir} was written by a newer next-cycle. Upgrade this one.`);
    // A file that a power cut left empty belongs to a process that is gone.
    return { number, text: text ?? "", lane: state.v === 1 ? state as unknown as Lane : undefined };
  }
}

export function readLane(dirs: Dirs, key: string): Lane | undefined {
  return newest(laneDir(dirs, key)).lane;
}

/** What `changeLane` did. */
export interface Outcome<T> {
  before?: Lane;
  lane: Lane;
  notes: Note[];
  result: T;
}

/** Applies `step` atomically to the lane that `open` gives for the stored one; does nothing if it gives none. */
export function changeLane<T>(
  dirs: Dirs,
  key: string,
  step: (change: Change) => T,
  open = (stored?: Lane): Lane | undefined => stored,
): Outcome<T> | undefined {
  const dir = laneDir(dirs, key);
  while (true) {
    const { number, text, lane: before } = newest(dir);
    const lane = open(before && JSON.parse(text));
    if (!lane) return;
    const notes: Note[] = [];
    const result = step({ lane, now: Date.now(), notes });
    const next = JSON.stringify(lane);
    if (next === text || publish(dir, number + 1, next)) return { before, lane, notes, result };
  }
}

function publish(dir: string, number: number, text: string): boolean {
  if (number === 1) makeDir(dir);
  const draft = `${dir}/${newId()}.tmp`;
  try {
    write(draft, text);
    link(draft, `${dir}/${number}.json`);
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  } finally {
    remove(draft);
  }
  const numbers = numbersIn(dir);
  for (const old of numbers) if (old <= number - KEEP) remove(`${dir}/${old}.json`);
  return Math.max(...numbers) < number + KEEP;
}
