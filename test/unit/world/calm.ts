/** What must come of any state, once nothing more goes wrong. */
import { hasStopCome } from "../../../lib/lane/lane.ts";
import { ungiven } from "./commands.ts";
import { healthOf } from "../../../lib/lane/progress.ts";
import { assert } from "../../harness/test.ts";
import * as cc from "./claude.ts";
import { finishTurn, runScript, startLoop, wait } from "./steps.ts";
import { ensureWorker } from "./workers.ts";
import { count, dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world.ts";

/** Together these are longer than a step back of the clock, a round's period and `stallAfter`. */
const WAITS = [6 * SECOND, 6 * SECOND, 6 * SECOND, 6 * MINUTE, 6 * MINUTE, HOUR, 4 * HOUR, 6 * MINUTE, 6 * MINUTE];

/** Lets time pass with a model that does as it is told, until `isDone`. */
function runUntil(world, tokens, isDone) {
  for (const ms of [...WAITS, ...WAITS]) {
    if (isDone()) return true;
    world.trace.push(`calm ${ms}`);
    runScript(world);
    wait(world, ms);
    world.now += 20;
    if (!world.claude.turn || isDone()) continue;
    if (world.claude.goal) cc.meetGoal(world);
    finishTurn(world, tokens);
    runScript(world);
    wait(world, SECOND);
    wait(world, SECOND);
  }
  return isDone();
}

function isStallReported(world) {
  return ["late", "stopped"].includes(healthOf(laneOf(world), world.now));
}

/** Work in a Claude Code that has gone silent is reported, or has ended in a way that was told. */
function checkSilence(world) {
  const { claude } = world;
  const hasWork = (world.hasGoal && claude.goal) || ((claude.wakeUp || claude.cron) && !world.mayRest);
  for (const ms of WAITS) wait(world, ms);
  if (!hasWork || world.blind || world.wasReleased || world.wasClosed) return;
  assert.ok(isStallReported(world), "10: silence is reported");
  count(world, "silence told");
}

/** Ends every trouble, and checks that the work goes on or is reported, and then that it can be cleared. */
export function checkCalm(world) {
  world.trace.push("calm");
  world.now += 20;
  if (!world.claude.alive) cc.resume(world);
  const { claude, settings } = world;
  world.broken = {};
  claude.hasDraft = false;
  claude.dialog = undefined;
  dispatch(world, { type: "resumed" });
  if (laneOf(world).halt?.phase === "set") dispatch(world, { type: "stop-commanded", ms: "never" });
  ensureWorker(world);

  if (claude.isSilent) checkSilence(world);
  claude.isSilent = false;

  // A lane is promised nothing for a time in which it was uninstalled, or could record nothing.
  const isOwed = !world.blind && !world.wasReleased;
  const isTold = () => isStallReported(world) || laneOf(world).reports.driver || laneOf(world).reports["not-stopped"];
  const hasStopped = () => !hasStopCome(laneOf(world), world.now);
  assert.ok(runUntil(world, 30_000, () => hasStopped() || isTold()) || !isOwed, "4: a stop is done or reported");
  if (!hasStopped()) return;
  const isGiven = () => ungiven(world).length === 0 || isTold();
  assert.ok(runUntil(world, 30_000, isGiven) || !isOwed, "2: what is sent is given or reported");
  if (world.hasGoal && !world.wasClosed && (isOwed || claude.isHeld)) {
    const goesOn = () => claude.goal && claude.turn;
    assert.ok(runUntil(world, 30_000, () => goesOn() || isStallReported(world)), "9: the goal goes on or is reported");
  }
  if (isOwed && !world.mayRest && (world.loop === "self-paced" || world.loop === "cron")) {
    world.rounds = 0;
    const isAlive = () => world.rounds > 0 || isStallReported(world);
    assert.ok(runUntil(world, 30_000, isAlive), "10: the loop goes on or is reported");
  }

  if (settings.mode !== "on") return;
  runUntil(world, 30_000, () => !claude.turn && !laneOf(world).goalState && !laneOf(world).deleted?.areBack);
  if (!claude.wakeUp && !claude.cron) startLoop(world, "self-paced");
  const clears = world.ledger.clears.length;
  const isCleared = () => world.ledger.clears.length > clears;
  const cannotType = !world.means.hasMod && (settings.driver === "mod" || settings.driver === "marker");
  const cannot = () => cannotType && (laneOf(world).reports.driver || laneOf(world).reports["goal-no-driver"]);
  assert.ok(runUntil(world, 400_000, () => isCleared() || cannot()), "8: nothing stays stuck");
}
