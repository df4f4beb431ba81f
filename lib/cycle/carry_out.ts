/** Takes a lane's job through a driver: check, prepare, check again, claim, act, and see whether it landed. */
import { stat } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import { type Activity, observeActivity } from "../claude/activity.ts";
import { driversFor } from "../lane/attempts.ts";
import type { LaneEvent, Means } from "../lane/events.ts";
import { jobOf } from "../lane/jobs.ts";
import { freshFrom, type Lane, type Obstacle } from "../lane/lane.ts";
import { hasDied } from "../state/lane_files.ts";
import type { Outcome } from "../state/store.ts";
import { type Driver, marker, type Order, type Readiness, type Result } from "../drivers/driver.ts";
import { meansOf, mod } from "../drivers/mod.ts";
import { tmux } from "../drivers/tmux.ts";
import { carriedWords, swapMessage } from "./briefing.ts";
import { noteDeath } from "./dead_lanes.ts";
import { dispatch, has } from "./dispatch.ts";
import { sayingsOf } from "./keepsakes.ts";

const DRIVERS: Record<DriverName, Driver> = { mod, tmux, marker };

/** What a job's three stages need of the outside. The property test gives them a model of it. */
export interface Outside {
  now(): number;
  dispatch(event: LaneEvent): Outcome | undefined;
  activity(closely: boolean): Activity;
  hasDied(): boolean;
  noteDeath(): void;
}

/** Tries once to do the job that is due, and gives the lane after that. `ahead` is for the Stop hook. */
export async function carryOut(dirs: Dirs, lane: Lane, settings: Settings, ahead = false): Promise<Lane> {
  let latest = lane;
  const outside: Outside = {
    now: Date.now,
    activity: (closely) => observeActivity(lane, { closely }),
    hasDied: () => hasDied(lane),
    noteDeath: () => latest = noteDeath(dirs, lane),
    dispatch(event) {
      const outcome = dispatch(dirs, lane.key, event);
      latest = outcome?.lane ?? latest;
      return outcome;
    },
  };
  const order = takeUp(outside, { dirs, lane, settings, ahead }, meansOf(dirs, lane));
  if (!order) return latest;
  if (order.job.kind === "clear") addWords(order);
  if (order.job.kind === "send") order.offset = stat(lane.transcript)?.size;
  const ready = await DRIVERS[order.driver].prepare(order);
  try {
    if (claim(outside, order, ready) && "act" in ready) {
      const result = await ready.act().catch((error) => {
        finish(outside, order, "held");
        throw error;
      });
      finish(outside, order, result);
    }
  } finally {
    ready.release?.();
  }
  return latest;
}

/** The first stage: the order for the job that is due, if nothing is in its way. */
export function takeUp(
  outside: Outside,
  basis: Pick<Order, "dirs" | "lane" | "settings" | "ahead">,
  means: Means,
): Order | undefined {
  const { lane, settings } = basis;
  const job = jobOf(lane, settings, outside.now());
  if (!job || lane.attempt || lane.endingAt) return;
  const [driver] = driversFor(lane, job.kind, settings, means);
  if (!driver) return void outside.dispatch({ type: "job-blocked", job, obstacle: "no-driver" });
  const after = job.kind === "clear" && lane.request ? freshFrom(lane.request) : outside.now();
  const order = { ...basis, job, driver, after };
  const obstacle = hindrance(outside, order);
  if (!obstacle) return order;
  outside.dispatch({ type: "job-blocked", job, obstacle });
}

/** The second stage, once the driver has prepared: whether the lane grants the job, so that it may act. */
export function claim(outside: Outside, order: Order, ready: Readiness): boolean {
  const { lane, settings, job, driver } = order;
  if ("failure" in ready) {
    finish(outside, order, ready.failure);
    return false;
  }
  const before = { promptAt: lane.promptAt, seenAt: outside.activity(false).seenAt, offset: order.offset };
  const obstacle = "obstacle" in ready ? ready.obstacle : hindrance(outside, order);
  const event: LaneEvent = obstacle
    ? { type: "job-blocked", job, obstacle }
    : { type: "job-claimed", job, driver, settings, ...before };
  return has(outside.dispatch(event), "granted");
}

/** The third stage: record what came of it. */
export function finish(outside: Outside, order: Order, told: Result): void {
  const { job, driver } = order;
  // The mod is right to leave an order alone if a turn has begun meanwhile.
  const result = told === "mod-silent" && hindrance(outside, order) ? "held" : told;
  if (result === "sent" || result === "done" || result === "held") {
    outside.dispatch({ type: "job-ended", job, outcome: result });
  } else if (!outside.hasDied()) outside.dispatch({ type: "job-failed", job, driver, failure: result });
  else outside.noteDeath();
}

/** Why the job cannot be done now. */
export function hindrance(outside: Outside, order: Order): Obstacle | "new-turn" | undefined {
  const { lane, job, driver, after, ahead } = order;
  // The user's script does its own checks.
  if (driver === "marker") return;
  const activity = outside.activity(job.kind === "clear");
  const movedOn = activity.seenAt > after || activity.repliedAt > (lane.request?.at ?? Infinity);
  if (job.kind === "clear" && movedOn) return "new-turn";
  if (activity.queued) return "queued";
  if (activity.state === "dialog") return "dialog";
  if (ahead) return;
  // Claude Code shows a turn as idle for a moment at its start.
  const isIdle = activity.state === "idle" && activity.certain && (job.kind === "clear" || !lane.busy);
  return isIdle ? undefined : "busy";
}

/** The last words that were read for a clear. A clear that waits is tried four times a second. */
let carried: { id: string; words: string } | undefined;

/**
 * Gives a clear the user's own words. In place they are all that is left of the conversation. `/clear` takes them only
 * in auto mode, whose classifier reads no hook's output, since they must be typed and become the old session's title.
 */
function addWords(order: Order): void {
  const { dirs, lane, job, driver } = order;
  const isAuto = lane.permissionMode === "auto";
  if (driver === "marker" || (driver === "tmux" && !isAuto)) return;
  if (carried?.id !== job.id) carried = { id: job.id, words: carriedWords(sayingsOf(dirs, lane)) };
  if (isAuto && carried.words) order.job = { ...job, text: `/clear ${carried.words}` };
  order.message = swapMessage(carried.words);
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
