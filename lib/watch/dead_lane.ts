/** Once a lane's process has gone, its watcher is its writer: it reports the crash, takes the inbox and relaunches. */
import { renameSync, rmSync } from "node:fs";
import { isDone, list, parseObject, readText, remove, replaceFile } from "../core/runtime.ts";
import { type Dirs, lanePaths } from "../base/paths.ts";
import type { Settings } from "../config/settings.ts";
import { type Command, obey } from "../lane/commands.ts";
import { entryOf } from "../lane/entry.ts";
import { type Change, DAY_MS, type End, hasStopCome, HOUR_MS, isPaused, type Lane } from "../lane/lane.ts";
import { followProblems, kindOf, type Problem, type ReportCode } from "../lane/reports.ts";
import { crashProblem, hasCrashed } from "../lane/succession.ts";
import { archiveUnused, trimArchive } from "../state/handoffs.ts";
import { isExpired } from "../state/lanes.ts";
import { logAndNotify } from "../state/outbox.ts";
import { failureOf, isResumedElsewhere, type Launch, relaunch } from "./relaunch.ts";

/** Time for a wrapper of the user's own to start Claude Code first. */
const GRACE_MS = 2000;
/** Claude Code gets `stallAfter` to come up, and at least this long. */
const START_MS = 20_000;
const RECEIPT_MS = 5000;
const MOST_RELAUNCHES = 3;

/** Removes the folder of a lane that nobody could take over any more. Its handoff goes to the archive. */
export function removeIfExpired(dirs: Dirs, key: string, lane?: Lane): void {
  if (!isExpired(dirs, key, lane)) return;
  const handoff = archiveUnused(dirs, key);
  const note = { event: "archived", reason: "exit", text: "An unused handoff was kept.", handoff };
  if (handoff) logAndNotify(dirs, [entryOf(note, lane ?? { key, place: { session: "", project: "" } })]);
  rmSync(lanePaths(dirs, key).dir, { recursive: true, force: true });
  trimArchive(dirs);
}

/** Makes the crash the lane's first report, or closes its reports once its work is stopped. */
function reportCrash(change: Change): void {
  const { lane } = change;
  const others = Object.entries(lane.reports).map(([code, told]): Problem => ({ code: code as ReportCode, ...told }));
  // What only held the work up, such as a dialog, has gone with the process.
  const lasting = others.filter(({ code }) => kindOf(code).work !== "late");
  followProblems(change, hasCrashed(lane) ? [crashProblem(lane), ...lasting] : []);
  // New advice does not end the crash, which `report` would then count twice.
  if (hasCrashed(lane)) {
    change.notes = change.notes.filter(({ event, reason }) => event !== "closed" || reason !== "crashed");
  }
}

function takeCommands(dirs: Dirs, change: Change): void {
  const { inbox } = lanePaths(dirs, change.lane.key);
  for (const name of list(inbox).filter((name) => name.endsWith(".json")).sort()) {
    const taken = `${inbox}/${name.replace(".json", ".taken")}`;
    if (!isDone(() => renameSync(`${inbox}/${name}`, taken))) continue;
    const command = parseObject(readText(taken) ?? "") as Command;
    obey(change, command);
    if (command.verb !== "send") remove(taken);
    if (change.lane.reports.crashed || change.lane.end?.relaunch) reportCrash(change);
  }
}

/** Takes a relaunch one step on. Gives the reason if it is left to the user from here. */
function followRelaunch({ lane, settings, now }: Change, end: End, launch: Launch): string | undefined {
  const isLate = (since = 0): boolean => now - since > Math.max(START_MS, settings.stallAfter * 1000);
  if (end.relaunch === "due" && Math.abs(now - end.at) >= GRACE_MS) {
    // Such a Claude Code takes the lane over in a moment, unless it has no mod.
    const hasOther = isResumedElsewhere(lane);
    if (hasOther) {
      return isLate(end.at) ? "Another Claude Code has its session, and has not taken up the work." : undefined;
    }
    const failure = relaunch(lane, settings.relaunch ?? "", launch);
    if (failure) return failure;
    end.relaunch = "started";
    lane.relaunches.push(now);
  } else if (end.relaunch === "started" || launch.pane) {
    const failure = failureOf(lane, launch);
    if (failure) lane.relaunches.pop();
    const isStuck = end.relaunch && isLate(lane.relaunches.at(-1));
    return failure ?? (isStuck ? "It was started again, and has not come up: it may wait at a dialog." : undefined);
  }
}

function followCrash(change: Change, launch: Launch): void {
  const { lane, settings, now } = change;
  const end = lane.end ??= { at: now, how: "crash" };
  const leaveToUser = (why: string): void => {
    end.why = why;
    end.relaunch = undefined;
    reportCrash(change);
  };
  lane.relaunches = lane.relaunches.filter((at) => Math.abs(now - at) < HOUR_MS);
  if (end.how === "moved" && now - end.at > Math.max(START_MS, settings.stallAfter * 1000)) {
    end.how = "signal";
    end.isTold = true;
    leaveToUser("Its session was moved to the background, and has not come up there.");
  }

  // With mode off, only the user's `resume` is followed.
  if (!hasCrashed(lane) || (settings.mode === "off" && !end.relaunch)) end.isTold = end.how !== "moved";
  else if (end.isTold) {
    const why = followRelaunch(change, end, launch);
    if (why) leaveToUser(why);
  } else {
    end.isTold = true;
    if (lane.job) lane.job.isCutOff = true;
    const isMeant = end.how === "signal" || isPaused(lane, now) || hasStopCome(lane, now);
    end.relaunch = settings.relaunch && settings.mode === "on" && lane.place.pane && !isMeant ? "due" : undefined;
    const isTooOften = end.relaunch && lane.relaunches.length >= MOST_RELAUNCHES;
    if (isTooOften) leaveToUser("It has been started again three times within the hour, and now is not.");
    else reportCrash(change);
  }
}

/** Does what is due for a lane whose process has gone. Gives whether there may be more to do. */
export function tendDeadLane(dirs: Dirs, lane: Lane, settings: Settings, launch: Launch): boolean {
  const before = JSON.stringify(lane);
  const change: Change = { lane, settings, now: Date.now(), notes: [] };
  followCrash(change, launch);
  takeCommands(dirs, change);
  // If another process has taken the lane over meanwhile, its folder has gone, and this throws.
  if (JSON.stringify(lane) !== before) replaceFile(lanePaths(dirs, lane.key).lane, JSON.stringify(lane));
  logAndNotify(dirs, change.notes.map((note) => entryOf(note, lane)));
  // A command may have taken away the lane's last work, and its sender has yet to read the receipt.
  if (lane.receipts.some(({ at }) => Math.abs(change.now - at) < RECEIPT_MS)) return true;
  removeIfExpired(dirs, lane.key, lane);

  // For as long as `resume` could start it again, this process holds its variables.
  const { at = 0, how, relaunch } = lane.end ?? {};
  const mayBeResumed = settings.relaunch && launch.variables && change.now - at < DAY_MS;
  return how === "moved" || (hasCrashed(lane) && Boolean(relaunch || mayBeResumed));
}
