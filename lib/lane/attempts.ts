/** Which driver takes a job, and what became of its attempt. */
import type { DriverName, Settings } from "../config/settings.ts";
import type { Change, EventOf, Means } from "./events.ts";
import { jobOf, landJob } from "./jobs.ts";
import { type DriverFailure, freshFrom, type Job, type Lane, mayAct } from "./lane.ts";
import { clearObstacle, unsend, withdraw } from "./request.ts";
import { DRIVER_FAILURES, OBSTACLES } from "./sentences.ts";

/** When every driver has failed, they are tried again for the next request, or after this long. */
const RETRY_DRIVERS_MS = 300_000;
/** Every clear waits a moment for its own Stop to end, which is not worth a line. */
const SHORT_WAIT_MS = 5000;

/** The drivers for a kind of job, best first: those that the setting allows, less those that have failed. */
export function driversFor(lane: Lane, kind: Job["kind"], settings: Settings, means: Means): DriverName[] {
  return allowedDrivers(kind, settings, means).filter((driver) => !hasFailed(lane, driver));
}

function hasFailed({ failedDrivers = [] }: Lane, driver: DriverName): boolean {
  return failedDrivers.some((failed) => failed.driver === driver);
}

/** The drivers that the setting allows. A marker may be read by any script, so it is made only for whoever chose it. */
export function allowedDrivers(kind: Job["kind"], { driver }: Settings, means: Means): DriverName[] {
  const mod: DriverName[] = means.hasMod ? ["mod"] : [];
  const tmux: DriverName[] = means.hasPane ? ["tmux"] : [];
  if (driver === "mod" || driver === "tmux") return [driver];
  if (driver === "marker") return kind === "clear" ? ["marker"] : mod;
  return [...mod, ...tmux];
}

/** Whether anything of ours can submit a prompt in this lane. */
export function canPrompt(lane: Lane, settings: Settings, means: Means): boolean {
  return driversFor(lane, "prompt", settings, means).some((name) => name === "mod" ? means.hasMod : means.hasPane);
}

/** Gives the drivers another chance when none is left, once there is a new request or some time has passed. */
export function retryDrivers({ lane, now }: Change, settings: Settings, means: Means): void {
  const last = lane.failedDrivers?.at(-1);
  if (!last) return;
  const left = driversFor(lane, "prompt", settings, means);
  const isNewChance = (lane.request?.at ?? 0) > last.at || Math.abs(now - last.at) >= RETRY_DRIVERS_MS;
  // A mod that loads late is as good as one that never failed.
  const modHasCome = last.failure === "mod-missing" && means.hasMod;
  if (modHasCome || (left.length === 0 && isNewChance)) lane.failedDrivers = undefined;
}

/** A driver must wait, or another turn has made its job pointless. */
export function onJobBlocked(change: Change, { job, obstacle }: EventOf<"job-blocked">): void {
  const { lane, now, notes } = change;
  const request = lane.request?.phase === "requested" ? lane.request : undefined;
  if (job.kind === "clear" && request?.id !== job.id) return;
  if (obstacle === "new-turn") return withdraw(change, "turn");
  const isBrief = obstacle === "busy" && (!request || now - request.at < SHORT_WAIT_MS);
  if (lane.obstacle === obstacle || isBrief) return;
  lane.obstacle = obstacle;
  lane.obstacleSince = now;
  const what = job.kind === "clear" ? "The clear" : "A prompt";
  notes.push({ event: "waiting", reason: "obstacle", text: `${what} waits: ${OBSTACLES[obstacle].cause}.` });
}

/** Grants a job to one process, if all that the lane knows still allows it. */
export function onJobClaimed(change: Change, event: EventOf<"job-claimed">): void {
  const { job, driver, settings, promptAt, seenAt, offset = 0 } = event;
  const { lane, now, notes, effects } = change;
  const due = jobOf(lane, settings, now);
  if (due?.kind !== job.kind || due.id !== job.id || lane.promptAt !== promptAt) return;
  if (lane.attempt || lane.endingAt || lane.end || hasFailed(lane, driver)) return;
  if (lane.request && job.kind === "clear") {
    const isStale = now - freshFrom(lane.request) >= settings.handoffMaxAge * 1000;
    if (isStale || !mayAct(lane, settings, now)) return withdraw(change, isStale ? "stale" : "off");
    lane.request.phase = "sent";
    lane.request.sends++;
    if (driver === "marker") lane.request.marker = settings.marker;
    lane.driver = driver;
    notes.push({ event: "sent", reason: driver, text: `Sent the clear through the ${driver} driver.` });
  }
  const queued = lane.queue?.find(({ id }) => id === job.id);
  if (queued && queued.seek?.path !== lane.transcript) queued.seek = { path: lane.transcript, from: offset };
  if (driver !== "marker") lane.attempt = { job, driver, at: now, seenAt };
  clearObstacle(lane);
  effects.push({ type: "granted" });
}

/** The driver has sent its job, has done it with no turn, or has held back at the last moment. */
export function onJobEnded(change: Change, { job, outcome }: EventOf<"job-ended">): void {
  const { lane, now, notes } = change;
  const attempt = lane.attempt?.job.id === job.id ? lane.attempt : undefined;
  if (outcome === "held") {
    const isMarker = lane.request?.id === job.id && lane.request.marker;
    if (!attempt && !isMarker) return;
    takeBack(change, job);
    if (job.kind === "clear") notes.push({ event: "unsent", reason: "refused", text: "The driver held back." });
  } else if (attempt && outcome === "done") landJob(change, { byMod: true });
  else if (attempt) {
    attempt.sent = true;
    if (job.kind !== "send") attempt.at = now;
  }
}

/** A driver cannot work, or what it sent did not land. The job is due again, for the next driver. */
export function onJobFailed(change: Change, { job, driver, failure }: EventOf<"job-failed">): void {
  const { attempt } = change.lane;
  if (attempt?.job.id === job.id && attempt.driver === driver) takeBack(change, job);
  noteFailure(change, driver, failure);
}

/** The mod has failed to answer its own compaction. The summary that Claude Code now makes is briefed as a clear. */
export function onSummarising(change: Change): void {
  if (change.lane.attempt) change.lane.attempt.summarised = true;
  noteFailure(change, "mod", "mod-summarised");
}

function noteFailure({ lane, now, notes }: Change, driver: DriverName, failure: DriverFailure): void {
  if (hasFailed(lane, driver)) return;
  lane.failedDrivers = [...lane.failedDrivers ?? [], { driver, failure, at: now }];
  const text = `The ${driver} driver failed: ${DRIVER_FAILURES[failure].cause}.`;
  notes.push({ event: "unsent", reason: failure, text });
}

/** Forgets an attempt that did not land. */
export function takeBack(change: Change, job: Job): void {
  const { lane } = change;
  const isOvertaken = lane.attempt?.overtaken && lane.request?.id === job.id;
  lane.attempt = undefined;
  if (job.kind !== "clear" || !lane.request) return;
  lane.request.marker = undefined;
  unsend(lane, job.id);
  if (lane.request && (isOvertaken || lane.promptAt > freshFrom(lane.request))) withdraw(change, "prompt");
}
