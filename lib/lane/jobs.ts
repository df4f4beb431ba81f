/** What a driver is to submit next, which driver that is, and what became of it. */
import type { DriverName, Settings } from "../config/settings.ts";
import type { Change, EventOf, Means } from "./events.ts";
import { type DriverFailure, freshFrom, isLimited, type Job, type Lane, mayAct } from "./lane.ts";
import { OWN_PROMPTS, restorePrompt } from "./prompts.ts";
import { closeAt } from "./reports.ts";
import { clearObstacle, unsend, withdraw } from "./request.ts";
import { setCrons } from "./schedule.ts";
import { DRIVER_FAILURES, OBSTACLES } from "./sentences.ts";

/** When every driver has failed, they are tried again for the next request, or after this long. */
const RETRY_DRIVERS_MS = 300_000;
/** Every clear waits a moment for its own Stop to end, which is not worth a line. */
const SHORT_WAIT_MS = 5000;

/** The job that is due in a lane. It follows from the lane's state, so it stays due until it has landed. */
export function jobOf(lane: Lane, settings: Settings, now: number): Job | undefined {
  const { request, outage, pendingPrompt, goal } = lane;
  if (isLimited(lane, now)) return;
  if (request?.phase === "requested") return { kind: "clear", id: request.id, text: "/clear" };
  if (lane.goalState === "held") {
    const clearIsComing = request?.marker !== undefined || lane.attempt?.job.kind === "clear";
    return clearIsComing ? undefined : { kind: "resume-goal", id: `${lane.stopAt}`, text: OWN_PROMPTS.goOn };
  }
  if (lane.goalState === "lost") return { kind: "set-goal", id: lane.session, text: `/goal ${goal}` };
  if (settings.mode !== "on" || lane.released) return;
  if (lane.lostCrons?.length) return { kind: "restore-crons", id: lane.session, text: restorePrompt(lane.lostCrons) };
  // A pause keeps us from trying again, but a crash does not undo a paused loop.
  const mayRevive = settings.revive === "on" && (mayAct(lane, settings, now) || outage?.cause === "restart");
  const hasStopped = outage?.stopped === "round" || (outage?.stopped === "goal" && goal !== undefined);
  const clearIsOut = request?.refused && request.marker;
  if (outage && mayRevive && !clearIsOut && now >= (outage.nextAt ?? Infinity)) {
    if (outage.job) return { kind: "finish-job", id: `${outage.nextAt}`, text: OWN_PROMPTS.finishJob };
    const text = outage.stopped === "round" ? lane.roundPrompt ?? "/loop" : OWN_PROMPTS.goOn;
    if (hasStopped) return { kind: "revive", id: `${outage.nextAt}`, text };
  }
  if (pendingPrompt) return { kind: "prompt", id: `${pendingPrompt.at}`, text: pendingPrompt.text };
}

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
  const what = job.kind === "clear" ? "The clear" : "A prompt of ours";
  notes.push({ event: "waiting", reason: "obstacle", text: `${what} waits: ${OBSTACLES[obstacle].cause}.` });
}

/** Grants a job to one process, if all that the lane knows still allows it. */
export function onJobClaimed(change: Change, { job, driver, promptAt, settings }: EventOf<"job-claimed">): void {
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
  if (driver !== "marker") lane.attempt = { job, driver, at: now };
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
    attempt.at = now;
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

/** Claude Code has taken the prompt that a driver sent, so its job is done. */
export function landJob(change: Change, { byMod = false } = {}): void {
  const { lane, now, notes } = change;
  const { kind, id } = lane.attempt?.job ?? {};
  lane.attempt = undefined;
  closeAt(change, "job-landed");
  if (kind === "prompt") lane.pendingPrompt = undefined;
  if (kind === "set-goal" || kind === "resume-goal") {
    lane.goalState = undefined;
    notes.push({ event: "goal", reason: kind, text: "The goal goes on." });
  }
  if (kind === "restore-crons") {
    // Claude Code restores the crons that the model made in this session, but not those of the mod.
    const crons = (lane.lostCrons ?? []).map((cron) => ({ ...cron, session: byMod ? cron.session : lane.session }));
    setCrons(lane, [...lane.crons, ...crons], now);
    lane.lostCrons = undefined;
    const text = `${byMod ? "Restored" : "Asked the model to restore"} the crons from before the last clear.`;
    notes.push({ event: "restored", reason: "crons", text });
  }
  if (kind === "finish-job" && lane.outage) {
    lane.outage.job = undefined;
    lane.outage.tries++;
    // A round that has stopped too is still due, once this turn has ended.
    if (lane.outage.stopped !== "round") lane.outage.nextAt = undefined;
    const text = `Told the session to finish the job that was cut off: try ${lane.outage.tries}.`;
    notes.push({ event: "revived", reason: "job", text });
  }
  if (kind === "revive" && lane.outage) {
    const { cause, stopped, tries } = lane.outage;
    lane.outage.tries = tries + 1;
    if (id === `${lane.outage.nextAt}`) lane.outage.nextAt = undefined;
    const text = `Started the ${stopped} again${cause === "restart" ? " after the restart" : `: try ${tries + 1}`}.`;
    notes.push({ event: "revived", reason: cause, text });
  }
}
