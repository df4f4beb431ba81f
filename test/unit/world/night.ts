/** Short stories in the model world, for the tests of single rules. */
import * as cc from "./claude.ts";
import { runHook } from "./hooks.ts";
import { finishTurn, startLoop, wait } from "./steps.ts";
import { laneOf, newWorld, SECOND } from "./world.ts";

/** A world whose Claude Code has just started. */
export function started(settings, means) {
  const world = newWorld({ settings, means });
  runHook(world, { type: "session-started", source: "startup", chosen: "" });
  world.now += SECOND;
  return world;
}

/** A world in the second round of a loop. */
export function inRound(settings, { kind = "self-paced", means } = {}) {
  const world = started(settings, means);
  startLoop(world, kind);
  endTurn(world);
  nextRound(world);
  return world;
}

/** The turn takes a second, and ends well. */
export function endTurn(world, tokens = 50_000) {
  world.now += SECOND;
  finishTurn(world, tokens);
  world.now += 1;
}

/** The turn takes a second, and ends in an API error. */
export function failTurn(world, error = "overloaded", resetsAt = undefined) {
  world.now += SECOND;
  cc.fail(world, error, resetsAt);
}

export function nextRound(world) {
  const { wakeUp, cron } = world.claude;
  wait(world, (wakeUp ?? cron).at - world.now);
}

/** Time passes for `ms`, with a look of the worker's at each `every`, or until a turn begins. Gives how long it was. */
export function watch(world, ms, every = 10 * SECOND) {
  const start = world.now;
  while (world.now - start < ms && !world.claude.turn) wait(world, every);
  return world.now - start;
}

/** The reasons of the journal's lines of one kind. */
export function journaled(world, event) {
  return world.notes.filter((note) => note.event === event).map((note) => note.reason);
}

export function openReports(world) {
  return Object.keys(laneOf(world).reports);
}
