/** The archive: handoffs, and the parts of a briefing that were too long to show. */
import { newId, replaceFile } from "../base/files.ts";
import { type Dirs, laneDir, ownHandoff } from "../base/paths.ts";
import { ifExists, list, makeDir, remove, removeDir, rename } from "../base/runtime.ts";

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

/** Moves a lane's own handoff, if it has one that no clear used, to the archive, and gives its path there. */
export function archiveUnused(dirs: Dirs, key: string): string | undefined {
  if (!list(laneDir(dirs, key)).includes("next-cycle.md")) return;
  const path = entryPath(dirs, `${newId()}-unused`);
  return ifExists(() => {
    rename(ownHandoff(dirs, key), path);
    return path;
  });
}

/** Removes a folder that holds files alone. */
export function removeFlat(dir: string): void {
  for (const name of list(dir)) remove(`${dir}/${name}`);
  removeDir(dir);
}

/** Removes the oldest entries. */
export function trimArchive(dirs: Dirs): void {
  const entries = list(`${dirs.state}/archive`).filter((name) => !name.startsWith(".")).sort();
  for (const id of entries.slice(0, -ARCHIVE_ENTRIES)) removeFlat(`${dirs.state}/archive/${id}`);
}
