/** The worker: one detached process for each lane with a loop, a goal or a job. It looks, and `apply` decides. */
import { messageOf, sleep } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { detach, findProgram, ownPid } from "../base/processes.ts";
import { RUN_DOCTOR, sentence } from "../base/remedy.ts";
import { DEFAULTS, loadSettings, type Settings } from "../config/settings.ts";
import { type Activity, observeActivity } from "../claude/activity.ts";
import { hasOurHook } from "../claude/own_files.ts";
import { type Progress, readProgress } from "../claude/progress.ts";
import { readScheduling } from "../claude/turn.ts";
import type { Span } from "../lane/events.ts";
import { isWatched, type Lane, needsWorker, phaseOf } from "../lane/lane.ts";
import { unsettledSince } from "../lane/schedule.ts";
import { hasDied, isLive, readStored } from "../state/lane_files.ts";
import { meansOf } from "../drivers/mod.ts";
import { ensureSender } from "../notify/outbox.ts";
import { carryOut, inspectAttempt } from "./carry_out.ts";
import { noteDeath } from "./dead_lanes.ts";
import { confirmGiven, dispatch, tellUnwritable } from "./dispatch.ts";
import { tendDeadLane } from "./relaunch.ts";

const IDLE_MS = 2500;
const WAITING_MS = 250;
/** A new worker has been started for a job, which is likely to be possible within its first second. */
const EAGER_MS = 25;
const EAGER_LOOKS = 40;
/** A look that comes this much later than it should means that the machine slept, or that its clock was set. */
const SLEPT_MS = 2000;
/** A machine that freezes twice a minute takes eight hours to use so many up. */
const MOST_SPANS = 1000;
/** How often `ps` is asked whether Claude Code is dead, though its process id is still taken. */
const CLOSE_LOOK_MS = 7500;
/** The same while a job is on its way, so that the driver is not blamed for a job that the dead process never took. */
const CLOSE_LOOK_AFTER_SENDING_MS = 2000;
/** An editor may take this long to save config.json. */
const SAVING_MS = 2000;

let looks = 0;
let hasAskedToStayAwake = false;
let lookedCloselyAt = Date.now();
let awake: Span[] = [{ from: Date.now(), to: Date.now() }];
let progress: Progress = { at: 0, toolMs: 0 };
let nextLookAt = Date.now();
let brokenSince: number | undefined;

/** Watches a lane until it has ended, needs no worker, or has another. */
export async function watch(dirs: Dirs, key: string, id: string): Promise<void> {
  while (true) {
    const wait = await tick(dirs, key, id);
    if (wait === undefined) return;
    await sleep(wait);
  }
}

/** Takes one look, and gives the milliseconds until the next; undefined if the worker is to leave. */
export async function tick(dirs: Dirs, key: string, id: string): Promise<number | undefined> {
  const stored = readStored(dirs, key);
  const { lane } = stored;
  if (lane?.worker !== id || !needsWorker(lane)) return;
  let latest = lane;
  let { stallAfter } = DEFAULTS;
  try {
    ensureSender(dirs);
    if (isWatched(lane)) keepAwake();
    if (lane.end || isGone(lane)) {
      tendDeadLane(dirs, noteDeath(dirs, lane));
      return WAITING_MS;
    }
    if (confirmGiven(dirs, lane) !== lane) return 0;
    const settings = settingsOf(dirs, lane);
    if (settings) {
      stallAfter = settings.stallAfter;
      const activity = observeActivity(lane);
      const isCutOff = lane.busy && activity.state === "idle";
      const facts = {
        settings,
        activity,
        progress: progressOf(lane, activity, stallAfter),
        scheduling: isCutOff ? readScheduling(lane.transcript, lane.session, unsettledSince(lane)) : undefined,
        awake: awakeUntil(activity.at),
        means: meansOf(dirs, lane),
        wired: hasOurHook(lane.claudeDir, "Stop"),
      };
      await inspectAttempt(dirs, lane);
      latest = dispatch(dirs, key, { type: "tick", facts }, stored)?.lane ?? lane;
      if (latest.worker === id) await carryOut(dirs, latest, settings);
    }
  } catch (error) {
    recordFault(dirs, lane, error);
  }
  const wait = waitAfter(latest, stallAfter);
  nextLookAt = Date.now() + wait;
  return wait;
}

/** The times in which this worker has run. A look that comes far from its time ends one, and begins the next. */
function awakeUntil(now: number): Span[] {
  const { from } = awake.pop() ?? { from: now };
  if (Math.abs(now - nextLookAt) <= SLEPT_MS) awake.push({ from, to: now });
  else awake = [...awake.slice(-MOST_SPANS), { from, to: nextLookAt }, { from: now, to: now }];
  return awake;
}

/** The newest progress. Transcripts are read only once what is known of it is `stallAfter` old. */
function progressOf(lane: Lane, { state, at }: Activity, stallAfter: number): Progress {
  const matters = state !== "idle" || lane.tasks.length > 0 || lane.reports["no-progress"];
  if (matters && Math.abs(at - progress.at) >= stallAfter * 1000) progress = readProgress(lane.transcript);
  return progress;
}

/** Keeps a Mac on mains power from sleeping, for as long as this worker lives. */
function keepAwake(): void {
  if (hasAskedToStayAwake) return;
  hasAskedToStayAwake = true;
  const caffeinate = findProgram("caffeinate");
  if (caffeinate) detach(caffeinate, ["-s", "-w", `${ownPid}`]);
}

function isGone(lane: Lane): boolean {
  const every = lane.attempt ? CLOSE_LOOK_AFTER_SENDING_MS : CLOSE_LOOK_MS;
  if (Math.abs(Date.now() - lookedCloselyAt) < every) return !isLive(lane);
  lookedCloselyAt = Date.now();
  return hasDied(lane);
}

function waitAfter(lane: Lane, stallAfter: number): number {
  const phase = phaseOf(lane, Date.now());
  looks++;
  const isCommanded = lane.queue?.length || lane.attempt;
  const hasJob = phase === "requested" || phase === "prompting" || phase === "sent" ||
    (phase === "paused" && isCommanded);
  if (hasJob) return looks < EAGER_LOOKS ? EAGER_MS : WAITING_MS;
  // It looks at least twice in the time that a stall may last untold.
  return Math.min(IDLE_MS, stallAfter * 1000 / 2);
}

/** The lane's settings. While they are broken the watch goes on, and nothing is cleared or started again. */
function settingsOf(dirs: Dirs, lane: Lane): Settings | undefined {
  try {
    const settings = loadSettings(dirs, lane.variables);
    brokenSince = undefined;
    return settings;
  } catch (error) {
    brokenSince ??= Date.now();
    if (Math.abs(Date.now() - brokenSince) < SAVING_MS) return;
    dispatch(dirs, lane.key, {
      type: "worker-faulted",
      fault: sentence(`The settings cannot be used: ${messageOf(error)}`),
    });
    return { ...DEFAULTS, mode: "observe", driver: lane.driver ?? "auto" };
  }
}

/** Reports a fault of the worker's own. It stays, even for a dead lane, until it can record what it has seen. */
function recordFault(dirs: Dirs, lane: Lane, error: unknown): void {
  const fault = sentence(`The worker had a fault: ${messageOf(error).replace(/\.$/, "")}.`, RUN_DOCTOR);
  try {
    dispatch(dirs, lane.key, { type: "worker-faulted", fault });
  } catch (error) {
    tellUnwritable(dirs, lane, error);
  }
}
