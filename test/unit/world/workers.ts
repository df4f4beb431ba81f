/** A model of the workers and their drivers. A job goes in stages, and anything may happen between two of them. */
import { isTyped } from "../../../lib/claude/keys.ts";
import { driversFor, jobOf } from "../../../lib/lane/jobs.ts";
import { freshFrom, needsWorker } from "../../../lib/lane/lane.ts";
import { makeCron } from "./claude.ts";
import { activityOf } from "./hooks.ts";
import { checkSent } from "./promises.ts";
import { dispatch, has, laneOf, newId } from "./world.ts";

/** Starts the lane's worker if it needs one and has none. A `fresh` one replaces one that lives. */
export function ensureWorker(world, { fresh = false } = {}) {
  const lane = laneOf(world);
  if (!lane || !needsWorker(lane) || (world.workers.has(lane.worker) && !fresh)) return;
  const id = newId(world, "w");
  const named = dispatch(world, { type: "worker-named", id, replaces: lane.worker, pid: 1, copy: 1 });
  if (!has(named, "granted")) return;
  world.workers = new Set([id]);
  world.awakeSince = world.now;
}

export function killWorkers(world) {
  world.workers = new Set();
  world.tasks = [];
}

export function noteDeath(world) {
  if (dispatch(world, { type: "found-dead", settings: world.settings })) killWorkers(world);
}

/** The worker takes one look, and prepares the job that is due. */
export function look(world) {
  const { settings, means, awakeSince } = world;
  const lane = laneOf(world);
  if (!world.workers.has(lane?.worker) || world.tasks.some((task) => task.worker === lane.worker)) return;
  if (!needsWorker(lane)) return killWorkers(world);
  if (!world.claude.alive) return noteDeath(world);
  const { job, sent } = lane.attempt ?? {};
  if (sent && job.id === world.claude.skipped) dispatch(world, { type: "job-ended", job, outcome: "held" });
  const facts = { settings, means, awakeSince, activity: activityOf(world), wired: true };
  if (!dispatch(world, { type: "tick", facts })) return;
  const task = prepare(world, { worker: lane.worker });
  if (task) world.tasks.push(task);
}

function obstacleOf(world, { job, driver, lane, ahead }) {
  const { claude } = world;
  if (driver === "marker") return;
  const { request } = lane;
  if (job.kind === "clear" && (claude.seenAt > freshFrom(request) || claude.repliedAt > request.at)) return "new-turn";
  if (claude.queue.length > 0) return "queued";
  if (claude.dialog) return "dialog";
  if (!ahead && (claude.turn || (job.kind !== "clear" && lane.busy))) return "busy";
  if (driver === "tmux" && claude.hasDraft && isTyped(job.text)) return "draft";
  if (driver === "tmux" && claude.hasNoBox) return "no-box";
}

function isBlocked(world, task) {
  const obstacle = task.driver ? obstacleOf(world, task) : "no-driver";
  if (obstacle) dispatch(world, { type: "job-blocked", job: task.job, obstacle });
  return obstacle !== undefined;
}

function prepare(world, { worker, ahead }) {
  const { settings, means, now } = world;
  const lane = laneOf(world);
  const job = jobOf(lane, settings, now);
  if (!job || lane.attempt || lane.endingAt) return;
  const [driver] = driversFor(lane, job.kind, settings, means);
  const task = { job, driver, lane, worker, ahead, promptCount: world.claude.promptCount };
  if (isBlocked(world, task)) return;
  const missing = { mod: !means.hasMod && "mod-missing", tmux: !means.hasPane && "no-pane" }[driver];
  if (!missing) return task;
  dispatch(world, { type: "job-failed", job, driver, failure: missing });
}

function claim(world, task) {
  const { job, driver, lane } = task;
  if (isBlocked(world, task)) return false;
  const event = { type: "job-claimed", job, driver, promptAt: lane.promptAt, settings: world.settings };
  return has(dispatch(world, event), "granted");
}

/** A broken driver `errs`, or is `deaf`: it seems to send, and nothing arrives. A clear that `slips` misses a new turn. */
function act(world, task, { slips = false } = {}) {
  const { claude } = world;
  const { job, driver, lane } = task;
  const end = (outcome) => dispatch(world, { type: "job-ended", job, outcome });
  if (world.broken[driver] === "errs") {
    return dispatch(world, {
      type: "job-failed",
      job,
      driver,
      failure: driver === "mod" ? "mod-silent" : "tmux-error",
    });
  }
  const hasMovedOn = claude.session !== lane.session || laneOf(world).promptAt !== lane.promptAt;
  const missesTurn = slips && job.kind === "clear" && claude.session === lane.session && claude.turn && !claude.dialog;
  if ((hasMovedOn || obstacleOf(world, task)) && !missesTurn) return end("held");
  if (world.broken[driver] === "deaf") return end("sent");

  checkSent(world, job);
  if (job.kind === "clear") claude.order = driver === "mod" ? { id: job.id, promptCount: task.promptCount } : undefined;
  if (driver === "marker") world.marker = true;
  else if (driver === "mod" && job.kind === "restore-crons") {
    makeCron(world, { byMod: true });
    return end("done");
  } else claude.typed.push(job.text);
  end("sent");
}

/** Takes a job one stage further: from prepared to claimed, or from claimed to sent. */
export function advance(world, index = 0, options = {}) {
  if (world.tasks.length === 0) return;
  const [task] = world.tasks.splice(index % world.tasks.length, 1);
  if (task.isClaimed) act(world, task, options);
  else if (claim(world, task)) world.tasks.push({ ...task, isClaimed: true });
}

export function finishTasks(world) {
  while (world.tasks.length > 0) advance(world);
}

/** A job done by the Stop hook or the command line, beside the worker. */
export function carryOutNow(world, { ahead }) {
  const task = prepare(world, { ahead });
  if (task && claim(world, task)) act(world, task);
}
