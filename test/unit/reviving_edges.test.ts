import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, openReports, started, watch } from "./world/night.ts";
import { jump, startLoop, wait } from "./world/steps.ts";
import { advance, killWorkers, look } from "./world/workers.ts";
import { dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

test("someone else's turn is not taken for a try whose worker was killed", () => {
  const world = inRound();
  failTurn(world);
  world.now += MINUTE;
  look(world);
  advance(world);
  killWorkers(world);
  world.now += SECOND;
  cc.submit(world, "a directive");
  failTurn(world);
  watch(world, HOUR);
  assert.match(world.claude.turn?.prompt, /cut off the last job/);
  endTurn(world);
  watch(world, HOUR);
  assert.equal(world.claude.turn?.prompt, cc.ROUND);
});

test("a round that a person interrupted is not started again when a later prompt fails", () => {
  const world = inRound();
  cc.interrupt(world);
  watch(world, MINUTE);
  cc.submit(world, "a directive");
  failTurn(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
});

test("a round that a person interrupted is not started again after a crash", () => {
  const world = inRound();
  cc.interrupt(world);
  watch(world, MINUTE);
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
});

test("a usage limit whose reset seems to be past is tried again with growing waits", () => {
  const world = inRound();
  const resetsAt = world.now - 10 * MINUTE;
  const waits = [1, 2, 3].map(() => {
    failTurn(world, "rate_limit", resetsAt);
    return watch(world, HOUR);
  });
  assert.ok(waits[0] >= MINUTE && waits[2] > waits[0], `${waits}`);
});

test("a long sleep or pause is not taken for 12 hours of trying", () => {
  const slept = inRound();
  failTurn(slept);
  jump(slept, 13 * HOUR);
  const paused = inRound();
  failTurn(paused);
  dispatch(paused, { type: "paused", ms: 13 * HOUR });
  wait(paused, 13 * HOUR);
  for (const world of [slept, paused]) {
    watch(world, MINUTE);
    assert.deepEqual([world.claude.turn?.prompt, journaled(world, "report")], [cc.ROUND, []]);
  }
});

test("the user is told when a passing error gives way to one that a retry cannot help", () => {
  const world = inRound();
  for (let tries = 0; tries < 4; tries++) {
    failTurn(world);
    watch(world, HOUR);
  }
  failTurn(world, "billing_error");
  assert.match(world.notes.findLast((note) => note.event === "report").text, /Top up/);
});

test("a second usage limit is told with its own reset", () => {
  const world = inRound();
  failTurn(world, "rate_limit", world.now + HOUR);
  watch(world, 2 * HOUR, MINUTE);
  failTurn(world, "rate_limit", world.now + 5 * HOUR);
  assert.deepEqual(journaled(world, "report"), ["usage-limit", "usage-limit"]);
});

test("a loop that was given up is said to go on only when it does", () => {
  const world = inRound();
  for (let tries = 0; tries < 40 && world.claude.turn; tries++) {
    failTurn(world);
    watch(world, HOUR, MINUTE);
  }
  for (const directive of ["one", "two"]) {
    cc.submit(world, directive);
    endTurn(world);
  }
  assert.deepEqual(openReports(world), ["gave-up"]);
  cc.submit(world, cc.ROUND);
  endTurn(world);
  assert.deepEqual(openReports(world), []);
});

test("a round whose Stop hook had a fault is not reported as late", () => {
  const world = inRound();
  cc.schedule(world);
  cc.stop(world, { faults: true });
  watch(world, 20 * MINUTE);
  assert.deepEqual([journaled(world, "report"), laneOf(world).loop], [["fault"], "running"]);
});

test("a goal that a person's /clear has removed is not prompted after an API error", () => {
  const world = inRound({}, { kind: "cron" });
  endTurn(world);
  cc.submit(world, cc.GOAL);
  failTurn(world);
  cc.clear(world);
  assert.equal(watch(world, 20 * MINUTE), 20 * MINUTE);
});

test("a round that schedules nothing is reported though a queued prompt is interrupted after it", () => {
  const world = inRound();
  cc.submit(world, "a directive");
  world.now += SECOND;
  cc.stop(world);
  cc.interrupt(world);
  watch(world, 20 * MINUTE);
  assert.equal(openReports(world).length, 1);
});

test("a cron that the model made and deleted in a turn that then fails is not made again", () => {
  const world = started();
  startLoop(world, "cron");
  cc.schedule(world);
  cc.endLoop(world);
  failTurn(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
});

test("a /loop that was queued behind a failed turn, and has made its cron, is not submitted again", () => {
  const world = started();
  cc.submit(world, "a directive");
  startLoop(world, "cron");
  failTurn(world);
  endTurn(world);
  watch(world, MINUTE);
  assert.match(world.claude.turn?.prompt, /cut off the last job/);
  endTurn(world);
  assert.equal(watch(world, 20 * MINUTE), 20 * MINUTE);
});
