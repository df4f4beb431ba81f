/** The archive of handoffs. */
import { newId, replaceFile } from "../core/files.ts";
import { ifExists, list, makeDir, remove, removeDir, rename } from "../core/runtime.ts";
import { type Dirs, laneDir, ownHandoff } from "../base/paths.ts";

const ARCHIVE_ENTRIES = 200;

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

function entryDirs(dirs: Dirs): string[] {
  const names = list(`${dirs.state}/archive`).filter((name) => !name.startsWith("."));
  return names.sort().map((name) => `${dirs.state}/archive/${name}`);
}

/** Removes the oldest entries, but for those with a file that a lane's briefing names. */
export function trimArchive(dirs: Dirs, named: string[]): void {
  const old = entryDirs(dirs).slice(0, -ARCHIVE_ENTRIES);
  old.filter((dir) => !named.includes(`${dir}/next-cycle.md`)).forEach(removeFlat);
}

/** The entries in which version 0.2.0 and earlier kept prompts. */
export function archivedPrompts(dirs: Dirs): string[] {
  return entryDirs(dirs).filter((dir) => dir.endsWith("-more"));
}
