/** What becomes of lanes whose process has gone: they are reported, resumed, and in the end removed. */
import { type Dirs, laneDir } from "../base/paths.ts";
import { isRunning } from "../base/runtime.ts";
import { readScheduling } from "../claude/scheduling.ts";
import { loadSettings } from "../config/settings.ts";
import type { Resumed } from "../lane/events.ts";
import { isPaused, type Lane, type Place } from "../lane/lane.ts";
import { archiveUnused, removeFlat, trimArchive } from "../state/archive.ts";
import { readCarried, writeCarried } from "../state/carried_prompts.ts";
import { entryOf, journal } from "../state/journal.ts";
import { hasDied, isLive, laneKeys } from "../state/live.ts";
import { readLane, readStored } from "../state/lane_files.ts";
import { dispatch, has } from "./dispatch.ts";

const DAY_MS = 86_400_000;
/** A dead lane's crons can be restored for as long as a cron lives. */
const CRON_DAYS = 30;

/** Records that a lane's process has gone, which reports a crash once. Gives the lane as it is now. */
export async function noteDeath(dirs: Dirs, lane: Lane): Promise<Lane> {
  if (lane.end) return lane;
  const settings = await loadSettings(dirs, lane.variables).catch(() => undefined);
  return dispatch(dirs, lane.key, { type: "found-dead", started: lane.started, settings })?.lane ?? lane;
}

/** Whether `status` still shows a dead lane. */
export function isRecentCrash({ end }: Lane, now: number): boolean {
  return end !== undefined && end.crashed && !end.resumed && now - end.at < DAY_MS;
}

/** Takes over the dead lane whose session a process has resumed, if there is one and no other process has it. */
export function takeOverDeadLane(dirs: Dirs, place: Place): Resumed | undefined {
  const lanes = laneKeys(dirs).flatMap((key) => readLane(dirs, key) ?? []);
  // A process that dies just after a clear leaves no transcript of its last session, so the one before is resumed.
  const wasThere = (lane: Lane): boolean =>
    lane.session === place.session || (lane.previous === place.session && lane.briefing !== undefined);
  const dead = lanes.filter((lane) => wasThere(lane) && !lane.end?.resumed && hasDied(lane))
    .sort((a, b) => b.stopAt - a.stopAt)[0];
  const outcome = dead && dispatch(dirs, dead.key, { type: "taken-over", started: dead.started });
  if (!outcome || !has(outcome, "granted")) return;
  const { lane } = outcome;
  return { lane, scheduling: readScheduling(lane.transcript, lane.session, lane.stopAt) };
}

/** Gives a resumed lane the prompts that its dead one carried. */
export function carryPromptsOver(dirs: Dirs, dead: Lane, key: string): void {
  const prompts = readCarried(dirs, dead.key);
  if (prompts.length > 0) writeCarried(dirs, key, prompts);
}

function isWorthKeeping(lane: Lane, now: number): boolean {
  if (!lane.end || lane.end.resumed) return false;
  const hasCrons = lane.crons.some((cron) => !cron.wakeUp) || Boolean(lane.lostCrons?.length);
  const days = (now - lane.end.at) / DAY_MS;
  if (hasCrons) return days < CRON_DAYS;
  return days < 1 && (lane.end.crashed || lane.startedByClear || isPaused(lane, now));
}

/** Archives the handoffs of dead lanes, removes those that no resume would need, and trims the archive. */
export async function sweep(dirs: Dirs): Promise<void> {
  for (const key of laneKeys(dirs)) {
    const { lane: found, damage } = readStored(dirs, key);
    const lives = found ? isLive(found) : !/^\d+$/.test(key) || isRunning(Number(key));
    if (lives || damage?.cause === "newer") continue;
    const lane = found && await noteDeath(dirs, found);
    const hasNewProcess = lane?.started !== found?.started;
    if (hasNewProcess) continue;
    const handoff = archiveUnused(dirs, key);
    const note = { event: "archived", reason: "exit", text: "Kept an unused handoff.", handoff };
    if (handoff) journal(dirs, [entryOf(note, lane ?? { key, session: "", project: "" })]);
    if (!lane || !isWorthKeeping(lane, Date.now())) removeFlat(laneDir(dirs, key));
  }
  trimArchive(dirs, laneKeys(dirs).flatMap((key) => readLane(dirs, key)?.used?.archived ?? []));
}
