import { type Dirs, laneDir, ownHandoff } from "../base/paths.ts";
import { newId, replaceFile } from "../base/files.ts";
import { ifExists, isRunning, list, makeDir, remove, removeDir, rename } from "../base/runtime.ts";
import { isLive } from "./live.ts";
import { readLane } from "./store.ts";

const ARCHIVE_ENTRIES = 200;

/** Each entry is a folder, so that its file can have the one name that the allow rule lets the model read. */
function entryPath(dirs: Dirs, id: string): string {
  makeDir(`${dirs.state}/archive/${id}`);
  replaceFile(`${dirs.state}/archive/.format`, '{"version": 1}\n');
  return `${dirs.state}/archive/${id}/next-cycle.md`;
}

/** Keeps `text`, and gives its path. Doing it twice does no harm. */
export function archive(dirs: Dirs, id: string, text: string): string {
  const path = entryPath(dirs, id);
  replaceFile(path, text);
  return path;
}

/** Moves a lane's own handoff, if it has one that no clear used, to the archive. */
export function archiveUnused(dirs: Dirs, key: string): void {
  if (!list(laneDir(dirs, key)).includes("next-cycle.md")) return;
  ifExists(() => rename(ownHandoff(dirs, key), entryPath(dirs, `${newId()}-unused`)));
}

/** Removes the state of dead lanes, and the oldest archive entries. */
export function sweep(dirs: Dirs): void {
  const removeFlat = (dir: string): void => {
    for (const name of list(dir)) remove(`${dir}/${name}`);
    removeDir(dir);
  };
  for (const key of list(`${dirs.state}/lanes`)) {
    const lane = readLane(dirs, key);
    if (lane ? isLive(lane) : !/^\d+$/.test(key) || isRunning(Number(key))) continue;
    archiveUnused(dirs, key);
    removeFlat(laneDir(dirs, key));
  }
  const entries = list(`${dirs.state}/archive`).filter((name) => !name.startsWith(".")).sort();
  for (const id of entries.slice(0, -ARCHIVE_ENTRIES)) removeFlat(`${dirs.state}/archive/${id}`);
}
