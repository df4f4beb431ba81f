/** What becomes of lanes whose process has gone: they are reported, taken over, and in the end removed. */
import { readText, replaceFile, stat } from "../core/runtime.ts";
import { type Dirs, laneDir, ownHandoff, restOfBriefing } from "../base/paths.ts";
import { isRunning, OWN_ROOT } from "../base/processes.ts";
import { usableSettings } from "../config/settings.ts";
import { movedSessions, processInfo } from "../claude/own_files.ts";
import { readScheduling } from "../claude/turn.ts";
import type { Resumed } from "../lane/events.ts";
import { isPaused, isWatched, type Lane, type Place } from "../lane/lane.ts";
import { startsWorkOf, UNFINISHED_MS } from "../lane/take_over.ts";
import { unsettledSince } from "../lane/schedule.ts";
import { archiveUnused, removeFlat, trimArchive } from "../state/handoffs.ts";
import { entryOf, journal } from "../state/journal.ts";
import {
  hasDied,
  isLive,
  laneKeys,
  readLane,
  readLanes,
  readSaid,
  readStored,
  writeSaid,
} from "../state/lane_files.ts";
import { ensureSender } from "../notify/outbox.ts";
import { confirmGiven, dispatch, ensureWorker, has } from "./dispatch.ts";

const DAY_MS = 86_400_000;
/** A dead lane's crons can be restored for as long as a cron lives. */
const CRON_DAYS = 30;

/** Records that a lane's process has gone, which reports a crash once. Gives the lane as it is now. */
export function noteDeath(dirs: Dirs, lane: Lane): Lane {
  if (lane.end) return lane;
  const settings = usableSettings(dirs, lane.variables);
  const { key, started } = confirmGiven(dirs, lane);
  // A process that has time to end well takes its file away.
  const abruptly = processInfo(lane.claudeDir, lane.pid).started === started;
  const dead = dispatch(dirs, key, { type: "found-dead", started, settings, abruptly })?.lane ?? lane;
  ensureWorker(dirs, dead, { root: OWN_ROOT });
  return dead;
}

/** Tells what no worker or sender has, as it was ended together with its Claude Code or by a reboot. */
export function catchUp(dirs: Dirs): void {
  for (const key of laneKeys(dirs).filter((key) => /^\d+$/.test(key) && !isRunning(Number(key)))) {
    const lane = readLane(dirs, key);
    if (lane) noteDeath(dirs, lane);
  }
  ensureSender(dirs);
}

/** Whether `status` still shows a dead lane. */
export function isRecentCrash({ end }: Lane, now: number): boolean {
  return end !== undefined && end.crashed && !end.resumed && now - end.at < DAY_MS;
}

/** The lanes that are live, or have crashed within a day. */
export function presentLanes(dirs: Dirs): Lane[] {
  catchUp(dirs);
  const lanes = readLanes(dirs);
  return lanes.map((lane) => lane.pid && hasDied(lane) ? noteDeath(dirs, lane) : lane)
    .filter((lane) => isLive(lane) || isRecentCrash(lane, Date.now()));
}

/** Moves a dead lane's own handoff, if it has one, to the archive. */
function archiveHandoffOf(dirs: Dirs, key: string, lane?: Lane): void {
  const own = stat(ownHandoff(dirs, key));
  const archived = archiveUnused(dirs, key);
  if (!own || !archived) return;
  const handoff = { path: ownHandoff(dirs, key), at: own.mtime, archived };
  if (lane) dispatch(dirs, key, { type: "handoff-archived", started: lane.started, handoff });
  else {
    const note = { event: "archived", reason: "exit", text: "Kept an unused handoff.", handoff: archived };
    journal(dirs, [entryOf(note, { key, session: "", project: "" })]);
  }
}

/** Takes over the newest dead lane that is `wanted`, if there is one and no other process has it. */
function claimDeadLane(dirs: Dirs, wanted: (lane: Lane) => boolean): Lane | undefined {
  const lanes = readLanes(dirs);
  const dead = lanes.filter((lane) => wanted(lane) && !lane.end?.resumed)
    .sort((a, b) => b.stopAt - a.stopAt)[0];
  if (!dead) return;
  archiveHandoffOf(dirs, dead.key, confirmGiven(dirs, dead));
  const outcome = dispatch(dirs, dead.key, { type: "taken-over", started: dead.started });
  return has(outcome, "granted") ? outcome?.lane : undefined;
}

/** Takes over the lane whose session a process has resumed or got from `/bg`, with what was said in it. */
export function claimSession(dirs: Dirs, place: Place, source: "resume" | "fork"): Resumed | undefined {
  const moved = source === "fork";
  const from = moved ? movedSessions(place.claudeDir).find(({ to }) => to === place.session)?.from : undefined;
  // A process that dies just after a clear leaves no transcript of its last session, so the one before is resumed.
  const wasThere = (lane: Lane): boolean =>
    lane.session === place.session || (lane.previous === place.session && lane.briefing?.inPlace === false);
  const lane = claimDeadLane(dirs, (lane) => moved ? lane.session === from : wasThere(lane) && hasDied(lane));
  if (!lane) return;
  const said = readSaid(dirs, lane.key);
  if (said.length > 0) writeSaid(dirs, place.key, said);
  const rest = readText(restOfBriefing(dirs, lane.key));
  if (rest && said.length > 0) replaceFile(restOfBriefing(dirs, place.key), rest);
  return { lane, moved, scheduling: readScheduling(lane.transcript, lane.session, unsettledSince(lane)) };
}

/** Takes over the dead lane of this project whose unfinished loop or goal a prompt starts again. */
export function claimUnfinishedWork(dirs: Dirs, { key, project }: Place, prompt: string): Lane | undefined {
  return claimDeadLane(
    dirs,
    (lane) => lane.key !== key && lane.project === project && startsWorkOf(lane, prompt, Date.now()) && hasDied(lane),
  );
}

function isWorthKeeping(lane: Lane, now: number): boolean {
  if (!lane.end || lane.end.resumed) return false;
  const hasCrons = [...lane.crons, ...lane.lostCrons ?? [], ...lane.deleted?.crons ?? []].some((cron) => !cron.wakeUp);
  const age = now - lane.end.at;
  if (hasCrons) return age < CRON_DAYS * DAY_MS;
  if (isWatched(lane) || lane.halt) return age < UNFINISHED_MS;
  return age < DAY_MS && (lane.end.crashed || lane.startedByClear || isPaused(lane, now));
}

/** Archives the handoffs of dead lanes, removes those that nobody could take over, and trims the archive. */
export function sweep(dirs: Dirs): void {
  for (const key of laneKeys(dirs)) {
    const { lane: found, damage } = readStored(dirs, key);
    const lives = found ? isLive(found) : !/^\d+$/.test(key) || isRunning(Number(key));
    if (lives || damage?.cause === "newer") continue;
    const lane = found && noteDeath(dirs, found);
    const hasNewProcess = lane?.started !== found?.started;
    if (hasNewProcess) continue;
    archiveHandoffOf(dirs, key, lane);
    if (!lane || !isWorthKeeping(lane, Date.now())) removeFlat(laneDir(dirs, key));
  }
  const lanes = readLanes(dirs);
  trimArchive(dirs, lanes.flatMap(({ named, lastHandoff }) => [...named, lastHandoff?.archived ?? ""]));
}
