/** All that can happen in the world. A step that does not fit the moment does nothing. */
import { send } from "./commands.ts";
import { isHalting, phaseOf } from "../../../lib/lane/lane.ts";
import * as cc from "./claude.ts";
import { readingOf, runHook } from "./hooks.ts";
import { PRIVATE } from "./promises.ts";
import { advance, ensureWorker, finishTasks, killWorkers, look, noteDeath } from "./workers.ts";
import { dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world.ts";

const pick = (choice, items) => items[choice % items.length];

/** Whatever is under way comes to its end. */
export function settle(world) {
  finishTasks(world);
  if (world.claude.alive) cc.takeTyped(world);
}

/** Time passes, and the worker does all that it can. */
export function wait(world, ms) {
  settle(world);
  world.now += ms;
  if (world.claude.alive) cc.fireIfDue(world);
  look(world);
  settle(world);
}

/** The clock jumps, as when it is set or the machine has slept. The worker notices that. */
export function jump(world, ms) {
  settle(world);
  world.spans = [...world.spans, { from: world.awakeSince, to: world.now }];
  world.now += ms;
  world.awakeSince = world.now;
  if (ms > 0) return;
  world.clockWentBack = true;
  // The rest of this turn may be dated before the last Stop, where no hook looks for it.
  if (world.claude.turn) world.blind = true;
  if (world.handoff) world.handoff.clockWentBack = true;
}

export function startLoop(world, kind) {
  world.loop = kind;
  world.hadDirective = false;
  cc.submit(world, kind === "cron" ? cc.CRON_LOOP : cc.ROUND);
}

/** The model does all that it is told, and stops at that size. */
export function finishTurn(world, tokens) {
  world.claude.tokens = tokens;
  cc.writeHandoff(world);
  cc.schedule(world);
  world.now += 1;
  cc.stop(world);
}

/** The user's script for the marker driver. */
export function runScript(world) {
  if (!world.marker || !cc.isIdle(world)) return;
  world.marker = false;
  cc.clear(world);
}

const SIZES = [null, 30_000, 299_999, 300_000, 310_000, 350_000, 350_000, 350_000];
const hasLoop = ({ loop }) => loop === "self-paced" || loop === "cron";

const isToStop = (world) => isHalting(laneOf(world), world.now);
const always = () => true;
const alive = ({ claude }) => claude.alive && !claude.isSilent;
const dead = ({ claude }) => !claude.alive;
const idle = (world) => alive(world) && cc.isIdle(world);
const inTurn = ({ claude }) => claude.alive && !claude.isSilent && claude.turn && !claude.dialog;
const atPrompt = (world) => alive(world) && !world.claude.dialog;

/** Each step has a weight, the moments that it fits, and what it does with a random number. */
export const STEPS = {
  // People and scripts
  startLoop: [8, (world) => idle(world) && !hasLoop(world) && !isToStop(world), (world, choice) => {
    startLoop(world, pick(choice, ["self-paced", "self-paced", "cron"]));
  }],
  setGoal: [2, (world) => idle(world) && !isToStop(world), (world) => {
    world.hasGoal = true;
    world.wasClosed = false;
    cc.submit(world, cc.GOAL);
  }],
  directive: [4, atPrompt, (world) => {
    world.hadDirective = true;
    cc.submit(world, `${PRIVATE} directive`);
  }],
  interrupt: [2, inTurn, cc.interrupt],
  draft: [1, alive, ({ claude }, choice) => claude.hasDraft = choice % 2 === 0],
  userClear: [1, idle, cc.clear],
  answer: [10, ({ claude }) => claude.alive && claude.dialog, (world) => {
    world.claude.dialog = undefined;
    world.claude.since = world.now;
  }],
  script: [8, (world) => idle(world) && world.marker, runScript],

  // The model and the API
  finishTurn: [16, inTurn, (world, choice) => finishTurn(world, pick(choice, SIZES))],
  write: [2, inTurn, cc.writeHandoff],
  schedule: [2, inTurn, cc.schedule],
  stop: [7, inTurn, (world, choice) => {
    world.claude.tokens = pick(choice, SIZES);
    cc.stop(world, { otherHook: choice % 7 === 0 });
  }],
  tools: [1, inTurn, (world) => {
    runHook(world, { type: "tools-ran", settings: world.settings, reading: readingOf(world), repliedAt: world.now });
  }],
  endLoop: [1, inTurn, cc.endLoop],
  meetGoal: [2, (world) => inTurn(world) && world.claude.goal, (world) => {
    cc.meetGoal(world);
    cc.stop(world);
  }],
  fail: [7, inTurn, (world, choice) => {
    if (choice % 4 === 1) cc.schedule(world);
    cc.fail(world, { 0: "billing_error", 6: "policy" }[choice % 12] ?? "overloaded");
  }],
  failAndClear: [2, (world) => inTurn(world) && world.claude.queue.length === 0, (world) => {
    const isSent = world.claude.typed[0] === "/clear";
    cc.failSlowly(world, "overloaded", () => isSent ? cc.takeTyped(world) : cc.clear(world));
  }],
  refuse: [1.5, inTurn, (world) => {
    for (let count = 0; count < 3 && inTurn(world); count++) {
      cc.fail(world, "unknown");
      wait(world, count < 2 ? 3 * MINUTE : SECOND);
      world.now += 20;
    }
  }],
  limit: [1, inTurn, (world) => cc.fail(world, "rate_limit", world.now + 20 * MINUTE)],
  dialog: [1, inTurn, (world) => {
    world.claude.dialog = "permission";
    world.claude.since = world.now;
  }],

  // Claude Code
  takeTyped: [12, ({ claude }) => claude.alive && claude.typed.length > 0, cc.takeTyped],
  nextRound: [6, (world) => idle(world) && (world.claude.wakeUp || world.claude.cron), (world) => {
    wait(world, Math.max(0, (world.claude.wakeUp ?? world.claude.cron).at - world.now));
  }],
  compact: [0.5, alive, (world) => {
    runHook(world, { type: "compacting", settings: world.settings, reading: readingOf(world), prompted: false });
  }],
  // For no cause that the product knows, it does nothing more: in a turn, or between two.
  goSilent: [0.5, (world) => alive(world) && world.claude.typed.length === 0, ({ claude }) => claude.isSilent = true],
  wakeAgain: [1.5, ({ claude }) => claude.alive && claude.isSilent, ({ claude }) => claude.isSilent = false],
  crash: [1, alive, (world) => cc.die(world, { saysGoodbye: false })],
  exit: [0.3, idle, (world) => cc.die(world, { saysGoodbye: true })],
  resume: [12, dead, cc.resume],
  startAnew: [3, (world) => dead(world) && hasLoop(world), cc.startAnew],

  // Workers and drivers
  look: [10, always, look],
  advance: [25, ({ tasks }) => tasks.length > 0, (world, choice) => advance(world, choice, { slips: choice % 3 > 0 })],
  killWorker: [1, always, killWorkers],
  breakDriver: [1.5, always, (world, choice) => {
    const ofMod = ["errs", "deaf", "summarises"].map((mod) => ({ mod }));
    world.broken = pick(choice, [{}, {}, ...ofMod, { mod: "deaf", tmux: "errs" }]);
  }],

  // The command line
  status: [1, alive, (world) => ensureWorker(world)],
  pause: [0.6, alive, (world, choice) => {
    cc.acceptEnd(world);
    dispatch(world, { type: "paused", ms: pick(choice, [5000, HOUR, undefined]) });
  }],
  unpause: [2, (world) => alive(world) && laneOf(world).pausedUntil, (world) => dispatch(world, { type: "resumed" })],
  commandClear: [1, (world) => alive(world) && world.settings.mode === "on", (world) => {
    if (["paused", "limited"].includes(phaseOf(laneOf(world), world.now))) return;
    world.wasCommanded = true;
    world.claude.asks = 0;
    cc.commandClear(world);
    ensureWorker(world);
  }],
  send: [2, alive, (world) => {
    send(world);
    ensureWorker(world);
  }],
  commandStop: [1, always, (world, choice) => {
    if (!world.claude.alive) noteDeath(world);
    if (!world.claude.alive && !laneOf(world).end?.crashed) return;
    dispatch(world, { type: "stop-commanded", ms: pick(choice, [0, 0, 10 * MINUTE, "never"]) });
    ensureWorker(world);
  }],
  undoStop: [3, (world) => alive(world) && laneOf(world).halt?.phase === "done", (world) => {
    dispatch(world, { type: "resumed" });
    ensureWorker(world);
  }],
  upgrade: [0.2, alive, (world) => dispatch(world, { type: "upgraded" })],
  reinstall: [0.2, alive, (world) => {
    dispatch(world, { type: "released" });
    world.wasReleased = true;
  }],

  // Faults of our own
  stopFaults: [0.3, inTurn, (world) => cc.stop(world, { faults: true })],
  workerFaults: [0.4, alive, (world) => dispatch(world, { type: "worker-faulted", fault: { text: "A fault." } })],
  takenForDead: [0.2, (world) => idle(world) && !world.diskIsFull, (world) => {
    if (!dispatch(world, { type: "found-dead", settings: world.settings })) return;
    // Its open reports have gone with it, and nothing watches it until its next hook.
    world.blind = true;
    dispatch(world, { type: "found-alive" });
    ensureWorker(world);
  }],
  damage: [0.2, alive, (world) => dispatch(world, { type: "found-damaged", damage: { path: "1", cause: "empty" } })],

  // Time
  wait: [10, always, (world, choice) => wait(world, pick(choice, [SECOND, 6 * SECOND, 70 * SECOND, 6 * MINUTE]))],
  sleep: [0.7, always, (world, choice) => jump(world, pick(choice, [40 * SECOND, 400 * SECOND, 13 * HOUR]))],
  stepBack: [0.5, always, (world, choice) => jump(world, -pick(choice, [3 * SECOND, 40 * SECOND, HOUR]))],
};

/** Takes one of the steps that fit the moment. `which` is from 0 to 1. */
export function takeStep(world, { which, choice, diskIsFull }) {
  const fitting = Object.entries(STEPS).filter(([, [, fits]]) => fits(world));
  let left = which * fitting.reduce((sum, [, [weight]]) => sum + weight, 0);
  const [name, [, , take]] = fitting.find(([, [weight]]) => (left -= weight) < 0);
  world.now += 20;
  world.diskIsFull = diskIsFull;
  world.trace.push(`${new Date(world.now).toISOString().slice(8, 23)} ${name} ${choice}`);
  take(world, choice);
  world.diskIsFull = false;
}
