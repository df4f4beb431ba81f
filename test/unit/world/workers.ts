/** A model of the workers and their drivers. A job takes the product's own stages, and anything may come between. */
import { isTyped } from "../../../lib/claude/keys.ts";
import { claim, finish, hindrance, takeUp } from "../../../lib/cycle/carry_out.ts";
import { needsWorker } from "../../../lib/lane/lane.ts";
import { makeCron, resume, unschedule } from "./claude.ts";
import { confirmGiven, mayRelaunch } from "./commands.ts";
import { activityOf, schedulingOf } from "./hooks.ts";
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
  world.spans = [];
  world.awakeSince = world.now;
}

export function killWorkers(world) {
  world.workers = new Set();
  world.tasks = [];
}

export function noteDeath(world) {
  confirmGiven(world);
  const outcome = dispatch(world, {
    type: "found-dead",
    settings: world.settings,
    abruptly: !world.claude.saidGoodbye,
  });
  if (outcome && !needsWorker(outcome.lane)) killWorkers(world);
}

/** A relaunch comes to nothing while any driver is broken. */
function tendDeadLane(world) {
  noteDeath(world);
  if (!mayRelaunch(world)) return;
  if (Object.keys(world.broken).length > 0) dispatch(world, { type: "not-back", why: "no-window" });
  else resume(world);
}

/** The worker takes one look, and prepares the job that is due. */
export function look(world) {
  const { settings, means, awakeSince } = world;
  const lane = laneOf(world);
  if (!world.workers.has(lane?.worker) || world.tasks.some((task) => task.worker === lane.worker)) return;
  if (!needsWorker(lane)) return killWorkers(world);
  if (!world.claude.alive) return tendDeadLane(world);
  confirmGiven(world);
  const { job, sent } = lane.attempt ?? {};
  if (sent && job.id === world.claude.skipped) dispatch(world, { type: "job-ended", job, outcome: "held" });
  const facts = {
    settings,
    means,
    awake: [...world.spans, { from: awakeSince, to: world.now }],
    activity: activityOf(world),
    progress: { at: world.claude.repliedAt, toolMs: world.claude.turn?.toolMs ?? 0 },
    scheduling: schedulingOf(world, laneOf(world)),
    wired: true,
  };
  if (!dispatch(world, { type: "tick", facts })) return;
  const task = prepare(world, { worker: lane.worker });
  if (task) world.tasks.push(task);
}

const outsideOf = (world) => ({
  now: () => world.now,
  dispatch: (event) => dispatch(world, event),
  activity: () => activityOf(world),
  hasDied: () => !world.claude.alive,
  noteDeath: () => noteDeath(world),
});

/** What the tmux driver sees in its way. */
function obstacleOf({ claude }, { job, driver }) {
  if (driver === "tmux" && claude.hasDraft && isTyped(job.text)) return "draft";
  if (driver === "tmux" && claude.hasNoBox) return "no-box";
}

function prepare(world, { worker, ahead = false }) {
  const { settings, means } = world;
  const order = takeUp(outsideOf(world), { lane: laneOf(world), settings, ahead }, means);
  if (!order) return;
  order.offset = world.ledger.heard.length;
  const failure = { mod: !means.hasMod && "mod-missing", tmux: !means.hasPane && "no-pane" }[order.driver];
  const obstacle = obstacleOf(world, order);
  const ready = failure ? { failure } : obstacle ? { obstacle } : {};
  return { order, ready, worker, promptCount: world.claude.promptCount };
}

/** A broken driver `errs`, or is `deaf`: it seems to send, and nothing arrives. A clear that `slips` misses a new turn. */
function act(world, { order, promptCount }, { slips = false } = {}) {
  const { claude } = world;
  const { job, driver, lane } = order;
  if (world.broken[driver] === "errs") return driver === "mod" ? "mod-silent" : "tmux-error";
  const hasMovedOn = claude.session !== lane.session || laneOf(world).promptAt !== lane.promptAt;
  const missesTurn = slips && job.kind === "clear" && claude.session === lane.session && claude.turn && !claude.dialog;
  if ((hasMovedOn || hindrance(outsideOf(world), order) || obstacleOf(world, order)) && !missesTurn) return "held";
  if (world.broken[driver] === "deaf" || (claude.isSilent && driver !== "marker")) return "sent";

  checkSent(world, job);
  if (job.kind === "clear") claude.order = driver === "mod" ? { id: job.id, promptCount } : undefined;
  if (driver === "marker") world.marker = true;
  else if (driver === "mod" && job.kind === "restore-crons") {
    makeCron(world, { byMod: true });
    return "done";
  } else if (driver === "mod" && job.kind === "end-loop") {
    unschedule(world, { byMod: true });
    return "done";
  } else if (job.kind === "delete-crons") {
    [claude.deletedCron, claude.cron] = [driver === "mod" ? claude.cron : undefined, undefined];
    if (driver === "mod") return "done";
    claude.typed.push(job.text);
  } else claude.typed.push(job.text);
  return "sent";
}

/** Takes a job one stage further: from prepared to claimed, or from claimed to sent. */
export function advance(world, index = 0, options = {}) {
  if (world.tasks.length === 0) return;
  const [task] = world.tasks.splice(index % world.tasks.length, 1);
  if (task.isClaimed) finish(outsideOf(world), task.order, act(world, task, options));
  else if (claim(outsideOf(world), task.order, task.ready)) world.tasks.push({ ...task, isClaimed: true });
}

export function finishTasks(world) {
  while (world.tasks.length > 0) advance(world);
}

/** A job done by the Stop hook or the command line, beside the worker. */
export function carryOutNow(world, { ahead }) {
  const task = prepare(world, { ahead });
  if (task && claim(outsideOf(world), task.order, task.ready)) finish(outsideOf(world), task.order, act(world, task));
}
