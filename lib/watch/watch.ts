/** The watcher of one lane. It tells what the mod cannot: that Claude Code has died, or that the mod is silent. */
import process from "node:process";
import { sleep, stat } from "../core/runtime.ts";
import { tryLock } from "../base/lock.ts";
import { type Dirs, lanePaths } from "../base/paths.ts";
import { detach, findProgram } from "../base/processes.ts";
import { loadSettings } from "../config/load.ts";
import { DEFAULTS, type Settings } from "../config/settings.ts";
import { entryOf } from "../lane/entry.ts";
import { isPaused, isWatched, type Lane, SILENT_MS, WATCHER_STALE_MS } from "../lane/lane.ts";
import { isWell } from "../lane/reports.ts";
import { trimArchive } from "../state/handoffs.ts";
import { isGone, readLane, tellNoMod } from "../state/lanes.ts";
import { notify, tellUnwritable } from "../state/outbox.ts";
import { sendWaiting } from "../notify/sender.ts";
import { removeIfExpired, tendDeadLane } from "./dead_lane.ts";
import { type Launch, windowOf } from "./relaunch.ts";

const LIVE_MS = 2000;
const DEAD_MS = 200;
const HEARTBEAT_MS = 300_000;
/** Asking `ps` costs milliseconds, so it is done only at every so many looks. */
const CLOSE_LOOKS = 4;

/** The lane's settings. While they are broken, the watch goes on with the defaults. */
function settingsOf(dirs: Dirs, lane: Lane): Settings {
  try {
    return loadSettings(dirs, lane.place.variables);
  } catch {
    return DEFAULTS;
  }
}

/** Watches a lane until it has no work, or until another process has taken it over. */
export async function watch(dirs: Dirs, key: string, variables: string): Promise<void> {
  const paths = lanePaths(dirs, key);
  if (!stat(paths.lane) || !readLane(dirs, key)) return removeIfExpired(dirs, key);
  const lock = tryLock(paths.watcher, WATCHER_STALE_MS, { unlessFull: true });
  if (!lock) return;
  // A Mac on mains power is kept awake for as long as this process lives.
  const caffeinate = findProgram("caffeinate");
  if (caffeinate) detach([caffeinate, "-s", "-w", `${process.pid}`]);

  const launch: Launch = { variables };
  let sending: Promise<void> | undefined;
  // Time is counted in looks, so that time in which the machine slept is left out.
  let [looks, silentLooks, seenAt, heartbeatAt] = [0, 0, -1, -Infinity];
  for (let lane = readLane(dirs, key); lane && lock.renew(); lane = readLane(dirs, key)) {
    sending ??= sendWaiting(dirs).finally(() => sending = undefined);
    const isDead = isGone(lane, { asksPs: looks++ % CLOSE_LOOKS === 0 || lane.end !== undefined });
    try {
      if (isDead && !tendDeadLane(dirs, lane, settingsOf(dirs, lane), launch)) break;
    } catch (error) {
      if (stat(paths.lane)) tellUnwritable(dirs, lane, error);
    }
    if (!isDead && !isWatched(lane)) break;
    if (!isDead && !lane.end) {
      // The mod writes the time of its last look. If that stays the same, it no longer answers.
      silentLooks = lane.view.at === seenAt ? silentLooks + 1 : 0;
      seenAt = lane.view.at;
      const isSilent = silentLooks * LIVE_MS >= SILENT_MS;
      if (isSilent && !isPaused(lane, Date.now()) && settingsOf(dirs, lane).mode !== "off") tellNoMod(dirs, lane);
      if (performance.now() - heartbeatAt >= HEARTBEAT_MS && seenAt > 0 && !isSilent && isWell(lane)) {
        heartbeatAt = performance.now();
        notify(dirs, [entryOf({ event: "heartbeat", reason: "alive", text: "The work goes on." }, lane)]);
        launch.window = windowOf(lane.place) ?? launch.window;
        trimArchive(dirs);
      }
    }
    const isSettled = lane.end?.isTold && !lane.end.relaunch;
    await sleep(isSettled ? LIVE_MS / 2 : isDead || lane.end ? DEAD_MS : LIVE_MS);
  }
  lock.release();
  await sending;
}
