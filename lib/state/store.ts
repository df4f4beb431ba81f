/**
 * Lane state on disk, with no locks. Each change is a new numbered file, published by a hard link, which fails if
 * another process took that number first; the loser reads again and applies its event to the newer state. A process
 * that dies at any point leaves a whole state behind, and holds nobody up.
 */
import { codeOf, link, list, makeDir, newId, remove, write } from "../core/runtime.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import { type Applied, apply } from "../lane/apply.ts";
import type { Damage, LaneEvent } from "../lane/events.ts";
import { type Lane, newLane, type Place } from "../lane/lane.ts";
import { promptsOfFormat1, removeOldFiles } from "./format_1.ts";
import { numbersIn, readStored, stateFile, type Stored, writeSaid } from "./lane_files.ts";

/** So many older states are kept, to fall back on if the newest is damaged. */
const KEEP = 8;

/** An event that has been applied and stored. */
export interface Outcome extends Applied {
  before: Lane;
}

/** The lane that a hook belongs to: the stored one, unless that is of an earlier process with the same pid. */
export function laneAt(place: Place, stored: Lane | undefined, isStartUp: boolean): Lane {
  const isReused = isStartUp || (stored?.started && place.started && stored.started !== place.started);
  return stored && !isReused ? stored : newLane(place);
}

/**
 * Applies an event to a lane, exactly once, and stores the result. Only a hook's event makes a new lane. `known` is a
 * reading of the folder that may be out of date, and saves the first one.
 */
export function changeLane(dirs: Dirs, key: string, event: LaneEvent, known?: Stored): Outcome | undefined {
  for (let stored = known ?? openLane(dirs, key);; stored = readStored(dirs, key)) {
    const isStartUp = event.type === "session-started" && event.source === "startup";
    const before = "place" in event ? laneAt(event.place, stored.lane, isStartUp) : stored.lane;
    if (!before) return;
    const { damage, number } = stored;
    const mended = damage ? apply(before, { type: "found-damaged", damage: keep(damage) }, Date.now()) : undefined;
    const applied = apply(mended?.lane ?? before, event, Date.now());
    const text = JSON.stringify(applied.lane);
    const dir = laneDir(dirs, key);
    const isSame = text === stored.text && !damage;
    const isDone = isSame ? numbersIn(list(dir))[0] === number : publish(dir, number + 1, text);
    if (!isDone) continue;
    removeOldFiles(dirs, key, stored.oldFiles);
    return { ...applied, before, notes: [...mended?.notes ?? [], ...applied.notes] };
  }
}

/** Reads a lane's folder in order to change it. What the lane carried in format 1 is brought along first. */
export function openLane(dirs: Dirs, key: string): Stored {
  const stored = readStored(dirs, key);
  const prompts = stored.number === 0 && stored.oldFiles.length > 0 ? promptsOfFormat1(dirs, key) : [];
  if (prompts.length > 0) writeSaid(dirs, key, prompts);
  return stored;
}

/** Gives a damaged file a second name, which is never pruned. */
function keep({ path, cause }: Damage): Damage {
  const kept = `${path}.damaged`;
  try {
    link(path, kept);
  } catch (error) {
    if (codeOf(error) !== "EEXIST" && codeOf(error) !== "ENOENT") throw error;
  }
  return { path: kept, cause };
}

/**
 * Stores a state under its number; false if another process has been quicker.
 *
 * Pruning frees old numbers, which a slow writer must not take. So a writer puts down its draft before it checks that
 * its number is the next, and a pruner removes a number's drafts before that number's file.
 */
function publish(dir: string, number: number, text: string): boolean {
  const draft = `${dir}/lane-${number}.${newId()}.tmp`;
  let names: string[];
  if (number === 1) makeDir(dir);
  try {
    write(draft, text);
    names = list(dir);
    if ((numbersIn(names)[0] ?? 0) !== number - 1) return false;
    link(draft, `${dir}/${stateFile(number)}`);
  } catch (error) {
    if (codeOf(error) === "EEXIST" || codeOf(error) === "ENOENT") return false;
    throw error;
  } finally {
    remove(draft);
  }
  const old = names.filter((name) => Number(/^lane-(\d+)\./.exec(name)?.[1]) <= number - KEEP);
  for (const name of old) if (name.endsWith(".tmp")) remove(`${dir}/${name}`);
  for (const name of old) if (name.endsWith(".json")) remove(`${dir}/${name}`);
  return true;
}
