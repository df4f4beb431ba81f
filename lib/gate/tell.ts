/** Whom the gate tells of a Stop: the journal, the user's script and the mod. */
import { runnerOf } from "../core/input.ts";
import { type Json, makeDir, messageOf, readText, remove, replaceFile, sleep, stat } from "../core/runtime.ts";
import { breakIfStale, create } from "../base/lock.ts";
import { type Dirs, lanePaths } from "../base/paths.ts";
import { causeOf, RUN_DOCTOR, type Sentence, sentence } from "../base/remedy.ts";
import { entryOf } from "../lane/entry.ts";
import type { Decision, Verdict } from "../lane/gate.ts";
import { type Lane, WATCHER_STALE_MS } from "../lane/lane.ts";
import { isGone, readLane, tellNoMod } from "../state/lanes.ts";
import { logAndNotify, tellUnwritable } from "../state/outbox.ts";
import { laneInEvent, laneOf, type Stop } from "./observe.ts";

/** A mod that lives takes a verdict within milliseconds, unless the machine is very busy. */
const MOD_MS = 8000;

/** Notes the Stop of a subagent or of `claude -p`. */
export function logPassed(dirs: Dirs, event: Json): undefined {
  const text = "A subagent or a session that is not interactive has stopped. It is left alone.";
  const { key, place } = laneOf(dirs, event);
  logAndNotify(dirs, [entryOf({ event: "stop", action: "pass", reason: runnerOf(event), text }, { key, place })]);
}

/** Writes a decision to the journal, and sends the reading to the targets that want it. */
export function logDecision(dirs: Dirs, { lane, settings, isFirst, news }: Stop, decision: Decision): void {
  const round = isFirst && lane.turn?.by !== "event";
  logAndNotify(dirs, [entryOf({ event: "stop", ...decision, mode: settings.mode, round }, lane)]);
  if (news.blind === "no-transcript") console.error(`next-cycle: the transcript ${lane.place.transcript} is missing.`);
}

/** Creates the marker for the user's script, or removes one that no longer applies. Gives whether it is there now. */
export function setMarker({ lane, settings }: Stop, { action, reason }: Decision): boolean {
  const { driver, marker, mode } = settings;
  if (driver !== "marker") return false;
  const isDue = action === "clear" && mode === "on";
  try {
    if (isDue) replaceFile(marker, `${lane.key}\n`);
    // The marker names its lane, since two lanes may share the path.
    else if (reason !== "queued" && stat(marker) && readText(marker) === `${lane.key}\n`) remove(marker);
  } catch (error) {
    throw new Error(`it cannot create the marker ${marker} (${messageOf(error)}). Set marker to another path.`);
  }
  return isDue;
}

/** Leaves the verdict in the lane's folder, and waits until the mod has taken it. False if it does not. */
export async function leaveVerdict(dirs: Dirs, { key }: Lane, verdict: Verdict): Promise<boolean> {
  const { verdict: path, watcher } = lanePaths(dirs, key);
  // A mod sees only a lock's age. Without the lock of a watcher that was killed, it starts another at once.
  breakIfStale(watcher, WATCHER_STALE_MS);
  replaceFile(path, JSON.stringify(verdict));
  for (const start = performance.now(); performance.now() - start < MOD_MS; await sleep(2)) {
    if (!stat(path)) return true;
  }
  return !remove(path);
}

/**
 * Whether to end the turn of a goal that an upgrade has found at work. Claude Code loads a changed mod only when a turn
 * ends, and a goal is one turn. It is done once, so that a mod which never loads does not end the goal again and again.
 */
export function endsTurnForUpgrade(dirs: Dirs, { key }: Lane): boolean {
  const stored = readLane(dirs, key);
  const isHeld = stored?.view.at === 0 && stored.start?.cause === "held";
  return isHeld && create(`${lanePaths(dirs, key).dir}/turn-ended`, "");
}

/** Whether Claude Code has died while the gate ran. That explains whatever the gate finds, and the watcher tells of it. */
function hasOutlived(lane: Lane): boolean {
  return lane.place.pid > 0 && isGone(lane);
}

/** Reports that no mod answers, and gives whether that is news. A marker is made though nothing can be stored. */
export function tellModless(dirs: Dirs, lane: Lane): boolean {
  if (hasOutlived(lane)) return false;
  try {
    return tellNoMod(dirs, lane);
  } catch (error) {
    tellUnwritable(dirs, lane, error);
    return true;
  }
}

/** The file that is there once a fault has been reported without the mod, until a Stop works again. */
function faultStamp(dirs: Dirs, { key }: Lane): string {
  return `${lanePaths(dirs, key).dir}/fault`;
}

function reportFault(dirs: Dirs, lane: Lane, fault: Sentence): void {
  makeDir(lanePaths(dirs, lane.key).dir);
  if (!create(faultStamp(dirs, lane), "")) return;
  logAndNotify(dirs, [entryOf({ event: "report", reason: "fault", ...fault }, lane)]);
}

/** Takes back the report of a fault, if the gate has made one. */
export function closeFault(dirs: Dirs, lane: Lane): void {
  if (!remove(faultStamp(dirs, lane))) return;
  logAndNotify(dirs, [entryOf({ event: "recovered", reason: "fault", text: "The Stop hook works again." }, lane)]);
}

/** Tells of a fault of the gate's, as far as that can be done, and gives the message for the session. */
export async function tellFault(dirs: Dirs, event: Json | undefined, error: unknown): Promise<string> {
  const fault = sentence(`The Stop hook did nothing: ${causeOf(error)}.`, RUN_DOCTOR);
  console.error(`next-cycle: ${fault.text}`);
  if (!event) return `next-cycle: ${fault.text}`;
  // The fault may be that the lane's file cannot be read.
  let lane = laneInEvent(dirs, event);
  if (hasOutlived(lane)) return `next-cycle: ${fault.text}`;
  try {
    lane = laneOf(dirs, event);
    logAndNotify(dirs, [entryOf({ event: "fault", reason: "fault", ...fault }, lane)]);
    const reading = { tokens: null, window: 0, windowSource: "guess" } as const;
    const verdict = { ...fault, action: "report", reason: "fault", reading, answer: "", tasks: [] };
    const isTaken = lane.view.at > 0 && await leaveVerdict(dirs, lane, verdict as Verdict);
    if (!isTaken) reportFault(dirs, lane, fault);
  } catch (error) {
    tellUnwritable(dirs, lane, error);
  }
  return `next-cycle: ${fault.text}`;
}
