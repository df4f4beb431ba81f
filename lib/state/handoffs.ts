/** Handoffs on disk: which one is shown of a lane, and the archive of those that were used. */
import { renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { type HandoffFile, readHandoff } from "../core/checks.ts";
import { list, makeDir, newId, replaceFile, stat } from "../core/runtime.ts";
import { archivePath, archiveStamp, type Dirs, lanePaths, sharedHandoffs } from "../base/paths.ts";
import type { Lane } from "../lane/lane.ts";
import { readLanes } from "./lanes.ts";

const ARCHIVE_ENTRIES = 200;

/** The handoff to show of a lane: its own file, else the newest of the shared ones and of its last in the archive. */
export function handoffToShow(dirs: Dirs, { key, place, handoff }: Lane): HandoffFile | undefined {
  const last = handoff?.archived && readHandoff(handoff.archived);
  const others = [...sharedHandoffs(place).map(readHandoff), last && { ...last, at: handoff.at }];
  const newest = others.flatMap((found) => found || []).sort((a, b) => b.at - a.at)[0];
  return readHandoff(lanePaths(dirs, key).handoff) ?? newest;
}

/** Moves a lane's own handoff, if it has one that no clear used, to the archive, and gives its path there. */
export function archiveUnused(dirs: Dirs, key: string): string | undefined {
  const own = lanePaths(dirs, key).handoff;
  if (!stat(own)) return;
  const path = archivePath(dirs, `${newId()}-unused`);
  makeDir(dirname(path));
  replaceFile(...archiveStamp(dirs));
  renameSync(own, path);
  return path;
}

/** The archive's entries, oldest first. */
export function archiveIds(dirs: Dirs): string[] {
  return list(`${dirs.state}/archive`).filter((name) => !name.startsWith(".")).sort();
}

/** Removes the oldest entries, but for the last handoff of a lane. */
export function trimArchive(dirs: Dirs): void {
  const old = archiveIds(dirs).slice(0, -ARCHIVE_ENTRIES).map((id) => archivePath(dirs, id));
  const inUse = old.length > 0 ? readLanes(dirs).map(({ handoff }) => handoff?.archived) : [];
  for (const path of old) if (!inUse.includes(path)) rmSync(dirname(path), { recursive: true, force: true });
}
