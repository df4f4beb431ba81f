/** Takes a lane's job through a driver: check, prepare, check again, claim, act, and see whether it landed. */
import type { Dirs } from "../base/paths.ts";
import { observeActivity } from "../claude/activity.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import type { Driver, Order, Result } from "../drivers/driver.ts";
import { marker } from "../drivers/marker.ts";
import { mod } from "../drivers/mod.ts";
import { tmux } from "../drivers/tmux.ts";
import { driversFor, jobOf } from "../lane/jobs.ts";
import type { DriverFailure, Lane, Obstacle } from "../lane/lane.ts";
import { hasDied } from "../state/live.ts";
import { meansOf } from "../state/means.ts";
import type { Outcome } from "../state/store.ts";
import { dispatch, has } from "./dispatch.ts";

const DRIVERS: Record<DriverName, Driver> = { mod, tmux, marker };
/** Keys that lie in the input box for this long will not be submitted. */
const LANDING_MS = 2000;

/** Why the job cannot be done now. */
function hindrance({ lane, job, after, ahead }: Order): Obstacle | "new-turn" | undefined {
  const activity = observeActivity(lane, { closely: job.kind === "clear" });
  const movedOn = activity.seenAt > after || activity.repliedAt > (lane.request?.at ?? Infinity);
  if (job.kind === "clear" && movedOn) return "new-turn";
  if (activity.queued) return "queued";
  if (activity.state === "dialog") return "dialog";
  if (ahead) return;
  // Claude Code shows a turn as idle for a moment at its start.
  const isIdle = activity.state === "idle" && activity.certain && (job.kind === "clear" || !lane.busy);
  return isIdle ? undefined : "busy";
}

/** Tries once to do the job that is due in a lane. `ahead` is for a clear from inside the Stop hook. */
export async function carryOut(
  dirs: Dirs,
  lane: Lane,
  settings: Settings,
  ahead = false,
): Promise<Outcome | undefined> {
  const job = jobOf(lane, settings, Date.now());
  if (!job || lane.attempt || lane.endingAt) return;
  const [driver] = driversFor(lane, job.kind, settings, meansOf(dirs, lane));
  if (!driver) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: "no-driver" });
  const after = job.kind === "clear" ? lane.request?.handoff.at ?? 0 : Date.now();
  const order = { dirs, lane, settings, job, after, ahead };
  // The user's script does its own checks.
  const check = () => driver === "marker" ? undefined : hindrance(order);

  const early = check();
  if (early) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: early });
  const ready = await DRIVERS[driver].prepare(order);
  try {
    if ("failure" in ready) return fail(order, driver, ready.failure);
    if ("obstacle" in ready) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: ready.obstacle });
    const late = check();
    if (late) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: late });
    const claim = dispatch(dirs, lane.key, { type: "job-claimed", job, driver, promptAt: lane.promptAt, settings });
    if (!has(claim, "granted")) return claim;
    return await act(order, driver, ready.act, check);
  } finally {
    ready.release?.();
  }
}

async function act(
  order: Order,
  driver: DriverName,
  action: () => Promise<Result>,
  check: () => string | undefined,
): Promise<Outcome | undefined> {
  const { dirs, lane, job } = order;
  let result: Result;
  try {
    result = await action();
  } catch (error) {
    dispatch(dirs, lane.key, { type: "job-ended", job, outcome: "held" });
    throw error;
  }
  // The mod is right to leave an order alone if a turn has begun meanwhile.
  if (result === "mod-silent" && check()) result = "held";
  if (result === "sent" || result === "done" || result === "held") {
    return dispatch(dirs, lane.key, { type: "job-ended", job, outcome: result });
  }
  return fail(order, driver, result);
}

/** Records that a driver has failed, unless the cause is that Claude Code has died. */
function fail({ dirs, lane, job, settings }: Order, driver: DriverName, failure: DriverFailure): Outcome | undefined {
  if (hasDied(lane)) return dispatch(dirs, lane.key, { type: "found-dead", started: lane.started, settings });
  return dispatch(dirs, lane.key, { type: "job-failed", job, driver, failure });
}

/** Has the driver look for what it sent, if Claude Code has not confirmed that by now. */
export async function inspectAttempt(dirs: Dirs, lane: Lane): Promise<void> {
  const { attempt } = lane;
  if (!attempt || lane.endingAt || Math.abs(Date.now() - attempt.at) < LANDING_MS) return;
  const { job, driver } = attempt;
  const failure = await DRIVERS[driver].inspect?.(dirs, lane, job);
  if (failure) dispatch(dirs, lane.key, { type: "job-failed", job, driver, failure });
}
