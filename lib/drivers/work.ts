import type { Dirs } from "../base/paths.ts";
import { durationText } from "../base/format.ts";
import { rowsBackward } from "../claude/rows_backward.ts";
import { loadSettings } from "../config/settings.ts";
import { messageOf, sleep } from "../base/runtime.ts";
import { commit } from "../state/commit.ts";
import { type Change, type Lane, report } from "../lane/lane.ts";
import { isBusy, isLive } from "../state/live.ts";
import { hasDuty, LATE_MS, standDown, watchOverdue } from "../lane/moves.ts";
import { readLane } from "../state/store.ts";
import { tryClear, tryPrompt } from "./drive.ts";

function wakeUpFired({ transcript }: Lane): boolean {
  for (const row of rowsBackward(transcript, /"scheduled_task_fire"/)) {
    if (row.subtype === "scheduled_task_fire") return true;
  }
  return false;
}

/** Ends the watch on the first wake-up after a clear, once it has fired or is late. It is never restarted. */
function watchWake(dirs: Dirs, lane: Lane, firstLook: boolean): void {
  const { wakeAt } = lane;
  if (!wakeAt) return;
  const late = Date.now() - wakeAt >= LATE_MS && !isBusy(lane);
  const fired = (late || firstLook) && wakeUpFired(lane);
  if (!late && !fired) return;
  commit(dirs, lane.key, (change) => {
    if (change.lane.wakeAt !== wakeAt) return;
    change.lane.wakeAt = undefined;
    if (fired) return;
    const text = `The loop's wake-up is ${durationText(change.now - wakeAt)} late after a clear.`;
    report(change, "wake-late", `${text} If you did not stop the loop, start it again with /loop.`);
  });
}

/** The detached worker: carries out a lane's request and keeps the watch, until it is done or replaced. */
export async function work(dirs: Dirs, key: string, id: string): Promise<void> {
  const asOwner = (step: (change: Change) => void): void => {
    commit(dirs, key, (change) => change.lane.worker === id && step(change));
  };
  try {
    for (let round = 0;; round++) {
      const lane = readLane(dirs, key);
      if (lane?.worker !== id || !hasDuty(lane)) return;
      if (!isLive(lane)) return asOwner((change) => standDown(change, "exit", "Claude Code has exited"));
      const settings = await loadSettings(dirs, lane.variables);
      if (settings.mode !== "on") return asOwner((change) => standDown(change, "off", `mode is ${settings.mode}`));
      if (lane.request?.phase === "requested") await tryClear(dirs, lane, settings);
      else await tryPrompt(dirs, lane);
      watchWake(dirs, lane, round === 0);
      asOwner((change) => {
        const { request } = change.lane;
        watchOverdue(change);
        if (!request?.marker || change.now - request.handoff.at < settings.handoffMaxAge * 1000) return;
        request.marker = undefined;
        change.notes.push({ event: "marker", reason: "stale", text: "Removed the marker: its handoff is too old." });
      });
      await sleep(round < 40 ? 25 : lane.say || lane.request?.phase === "requested" ? 250 : 1000);
    }
  } catch (error) {
    asOwner((change) => {
      standDown(change, "fault", "the worker failed");
      report(change, "fault", `The worker stopped: ${messageOf(error)}`);
    });
  }
}
