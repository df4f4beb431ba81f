/** Takes a lane's job through a driver: check, prepare, check again, claim, act, and see whether it landed. */
import type { Dirs } from "../base/paths.ts";
import { observeActivity } from "../claude/activity.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import type { Driver, Order, Result } from "../drivers/driver.ts";
import { marker } from "../drivers/marker.ts";
import { mod } from "../drivers/mod.ts";
import { tmux } from "../drivers/tmux.ts";
import { driversFor, jobOf } from "../lane/jobs.ts";
import { type DriverFailure, freshFrom, type Lane, type Obstacle } from "../lane/lane.ts";
import { hasDied } from "../state/live.ts";
import { meansOf } from "../state/means.ts";
import type { Outcome } from "../state/store.ts";
import { carriedWords, swapMessage } from "./briefing.ts";
import { dispatch, has } from "./dispatch.ts";
import { sayingsOf } from "./keepsakes.ts";

const DRIVERS: Record<DriverName, Driver> = { mod, tmux, marker };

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
  const after = job.kind === "clear" && lane.request ? freshFrom(lane.request) : Date.now();
  const order: Order = { dirs, lane, settings, job, after, ahead };
  // The user's script does its own checks.
  const check = () => driver === "marker" ? undefined : hindrance(order);

  const early = check();
  if (early) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: early });
  if (job.kind === "clear") addWords(order, driver);
  const ready = await DRIVERS[driver].prepare(order);
  try {
    if ("failure" in ready) return fail(order, driver, ready.failure);
    if ("obstacle" in ready) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: ready.obstacle });
    const late = check();
    if (late) return dispatch(dirs, lane.key, { type: "job-blocked", job, obstacle: late });
    const claim = dispatch(dirs, lane.key, {
      type: "job-claimed",
      job: order.job,
      driver,
      promptAt: lane.promptAt,
      settings,
    });
    if (!has(claim, "granted")) return claim;
    return await act(order, driver, ready.act, check);
  } finally {
    ready.release?.();
  }
}

/** The last words that were read for a clear. A clear that waits is tried four times a second. */
let carried: { id: string; words: string } | undefined;

/**
 * Gives a clear the user's own words. In place they are all that is left of the conversation. `/clear` takes them only
 * in auto mode, whose classifier reads no hook's output, since they must be typed and become the old session's title.
 */
function addWords(order: Order, driver: DriverName): void {
  const { dirs, lane, job } = order;
  const isAuto = lane.permissionMode === "auto";
  if (driver === "marker" || (driver === "tmux" && !isAuto)) return;
  if (carried?.id !== job.id) carried = { id: job.id, words: carriedWords(sayingsOf(dirs, lane)) };
  if (isAuto && carried.words) order.job = { ...job, text: `/clear ${carried.words}` };
  order.message = swapMessage(carried.words);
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

/** Has the driver look for what it sent, which Claude Code has not confirmed yet. */
export async function inspectAttempt(dirs: Dirs, lane: Lane): Promise<void> {
  const { attempt } = lane;
  if (!attempt || lane.endingAt) return;
  const { job, driver } = attempt;
  const found = await DRIVERS[driver].inspect?.(dirs, lane, attempt);
  if (found === "held") dispatch(dirs, lane.key, { type: "job-ended", job, outcome: found });
  else if (found) dispatch(dirs, lane.key, { type: "job-failed", job, driver, failure: found });
}
