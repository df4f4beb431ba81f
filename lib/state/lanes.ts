/** This machine's lanes, as everything but the mod reads them. */
import { list, makeDir, object, peekJson, readText, stat } from "../core/runtime.ts";
import { create, isLocked } from "../base/lock.ts";
import { type Dirs, lanePaths, recordPath } from "../base/paths.ts";
import { hasExited, isRunning } from "../base/processes.ts";
import { entryOf } from "../lane/entry.ts";
import { DAY_MS, type Lane, newLane, WATCHER_STALE_MS } from "../lane/lane.ts";
import { NO_MOD } from "../lane/problems.ts";
import { hasCrashed, keptMs, parseLane } from "../lane/succession.ts";
import { runningSessions, sessionFile } from "../claude/sessions.ts";
import { ensureSender, logAndNotify } from "./outbox.ts";
import { startWatcher } from "./watchers.ts";

/** The keys of all lanes, dead ones too. */
export function laneKeys(dirs: Dirs): string[] {
  return list(`${dirs.state}/lanes`).sort();
}

/** A lane; undefined if it is missing or damaged. */
export function readLane(dirs: Dirs, key: string): Lane | undefined {
  const lane = parseLane(readText(lanePaths(dirs, key).lane) ?? "");
  return lane && { ...lane, key };
}

/** All lanes that can be read, dead ones too. */
export function readLanes(dirs: Dirs): Lane[] {
  return laneKeys(dirs).flatMap((key) => readLane(dirs, key) ?? []);
}

/** Whether a lane's process has gone. Only asking `ps` shows one that is dead and not yet reaped, or a reboot. */
export function isGone({ place: { pid, started, claudeDir } }: Lane, { asksPs = true } = {}): boolean {
  const now = sessionFile(claudeDir, pid).started;
  const isAnother = now !== undefined && started !== undefined && now !== started;
  return isAnother || (asksPs ? hasExited(pid, started) : !isRunning(pid));
}

/** Whether a lane has no mod: none has written it yet, or the user has been told that it no longer answers. */
export function isModless(dirs: Dirs, { key, view }: Lane): boolean {
  return view.at === 0 || stat(lanePaths(dirs, key).noMod) !== undefined;
}

/** Reports that a lane has no mod, unless that has been done. The mod takes the report back when it answers again. */
export function tellNoMod(dirs: Dirs, lane: Lane): boolean {
  const { dir, noMod } = lanePaths(dirs, lane.key);
  makeDir(dir);
  const isNews = create(noMod, "");
  if (isNews) logAndNotify(dirs, [entryOf({ event: "report", reason: "driver", ...NO_MOD }, lane)]);
  return isNews;
}

/** The lanes that run or have crashed within a day, with one for each running session that has no mod. */
export function presentLanes(dirs: Dirs): Lane[] {
  const lanes = readLanes(dirs).map((lane): Lane =>
    !lane.end && isGone(lane) ? { ...lane, end: { at: Date.now(), how: "crash" } } : lane
  );
  const present = lanes.filter(({ end }) => !end || Date.now() - end.at < DAY_MS).filter((lane) =>
    !lane.end || hasCrashed(lane)
  );
  const sessions = Object.keys(object(peekJson(recordPath(dirs)).claude)).flatMap(runningSessions)
    .filter(({ pid, started }) =>
      !lanes.some(({ key, place }) => key === `${pid}` && (place.started ?? started) === started)
    )
    .filter(({ pid, started }) => !hasExited(pid, started));
  return [...present, ...sessions.map((place) => newLane(`${place.pid}`, place))];
}

/** Whether the folder of a lane that has gone is no longer worth keeping. */
export function isExpired(dirs: Dirs, key: string, lane?: Lane): boolean {
  if (lane) return lane.end !== undefined && Date.now() - lane.end.at >= keptMs(lane);
  const { lane: path, noMod } = lanePaths(dirs, key);
  if (Number(peekJson(path).v) > 3) return false;
  return /^\d+$/.test(key) ? !isRunning(Number(key)) : Date.now() - (stat(noMod)?.mtime ?? 0) > DAY_MS;
}

/** Starts a watcher for a lane, unless it has one. */
export function ensureWatcher(dirs: Dirs, key: string): void {
  if (!isLocked(lanePaths(dirs, key).watcher, WATCHER_STALE_MS)) startWatcher(dirs, { key });
}

/** Starts a watcher for each death that none has dealt with, as after a reboot, and for alerts that wait. */
export function catchUp(dirs: Dirs, { asksPs = false } = {}): void {
  for (const key of laneKeys(dirs)) {
    const lane = readLane(dirs, key);
    const isUntold = lane && (!lane.end || (hasCrashed(lane) && !lane.end.isTold)) && isGone(lane, { asksPs });
    if (isUntold || isExpired(dirs, key, lane)) ensureWatcher(dirs, key);
  }
  ensureSender(dirs);
}
