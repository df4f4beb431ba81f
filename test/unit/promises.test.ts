// Drives `apply` through random orders of events, against the model of a node in world/.
import * as fs from "node:fs";
import process from "node:process";
import * as fc from "fast-check";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { checkCalm } from "./world/calm.ts";
import { runHook } from "./world/hooks.ts";
import { takeStep } from "./world/steps.ts";
import { laneOf, newWorld } from "./world/world.ts";

const RUNS = 500;
const SEED = Number(process.env.SEED ?? 1);
const HEARTBEAT = { type: "command", command: ["true"], events: ["heartbeat"] };

/** Lines of the journal that the runs must come to, or the promises about them were not put to the test. */
const OUTCOMES = [
  "sent:mod",
  "sent:tmux",
  "sent:marker",
  "unsent:no-effect",
  "unsent:lost",
  "stop:no-handoff",
  "stop:max-clears",
  "goal:set-goal",
  "goal:resume-goal",
  "restored:crons",
  "revived:error",
  "revived:restart",
  "revived:job",
  "forced:refused",
  "cleared in place",
  "unsent:refused",
  "start:take-over",
  "report:usage-limit",
  "report:driver",
  "report:crashed",
  "report:no-progress",
  "ended:loop",
  "ended:goal-met",
  "ended:stop",
  "resumed:stop",
  "report:not-stopped",
  "given:send",
  "relaunched:crash",
  "silence told",
  "dropped",
];

const mostly = (usual, ...others) => fc.constantFrom(...Array(others.length * 3).fill(usual), ...others);

const setUps = fc.record({
  settings: fc.record({
    driver: mostly("auto", "mod", "tmux", "marker"),
    mode: mostly("on", "on", "observe"),
    scope: fc.constantFrom("loops", "all"),
    revive: mostly("on", "on", "off"),
    relaunch: fc.constantFrom(undefined, "claude"),
    maxClearsPerHour: fc.constantFrom(6, 2),
    notify: fc.constant([HEARTBEAT]),
  }),
  means: fc.record({ hasMod: mostly(true, false), hasPane: fc.constant(true) }),
  hasBadDisk: mostly(false, true),
});

/** Each step is drawn from one number, which is much quicker to make than a record. */
const stepOf = (number, hasBadDisk) => ({
  which: number % 1009 / 1009,
  choice: Math.floor(number / 1009) % 840,
  diskIsFull: hasBadDisk && number % 11 === 0,
});

function run({ settings, means, hasBadDisk }, numbers, seen) {
  const world = newWorld({ settings, means, seen });
  try {
    runHook(world, { type: "session-started", source: "startup", chosen: "" });
    for (const number of numbers) takeStep(world, stepOf(number, hasBadDisk));
    checkCalm(world);
  } catch (error) {
    const state = JSON.stringify({ ...laneOf(world), history: undefined });
    throw new Error([error.stack, ...world.trace, JSON.stringify({ settings, means }), state].join("\n"));
  }
}

test("the promises hold in any order of events, with crashes, failed writes and steps of the clock", async () => {
  const seen = {};
  const numbers = fc.array(fc.noBias(fc.nat()), { maxLength: 120, size: "max" });
  const property = fc.property(setUps, numbers, (setUp, numbers) => run(setUp, numbers, seen));
  // Shrinking takes minutes, and a failure comes with its trace.
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });

  const routed = fs.readFileSync(`${REPO}/lib/lane/apply.ts`, "utf8").matchAll(/(?:case|event\.type ===) "([\w-]+)"/g);
  const types = [...routed].map(([, type]) => type);
  assert.ok(types.length > 20, "the types of event were found");
  assert.deepEqual(types.filter((type) => !seen[type]), [], "every type of event was applied");
  assert.ok(seen["cleared:confirmed"] > RUNS, "clears are common");
  assert.deepEqual(OUTCOMES.filter((outcome) => !seen[outcome]), [], "the rarer paths were taken");
});
