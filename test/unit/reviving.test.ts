import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, nextRound, openReports, watch } from "./world/night.ts";
import { wait } from "./world/steps.ts";
import { dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

/** Fails the running turn and each try after it, and gives the seconds that each try was waited for. */
function failTries(world, tries, every) {
  return Array.from({ length: tries }, () => {
    failTurn(world);
    return watch(world, HOUR, every) / SECOND;
  });
}

test("a failed round is tried again after 1, 2, 4, 8 and 16 minutes, and then every 30", () => {
  const world = inRound();
  assert.deepEqual(failTries(world, 7), [1, 2, 4, 8, 16, 30, 30].map((minutes) => minutes * 60));
  assert.equal(world.claude.turn.prompt, cc.ROUND);
});

test("the first try comes after stallAfter, if that is less than a minute", () => {
  assert.deepEqual(failTries(inRound({ stallAfter: 3 }), 4, SECOND), [3, 6, 12, 24]);
});

test("a try counts only when a turn has begun", () => {
  const world = inRound();
  world.broken = { mod: "deaf", tmux: "deaf" };
  failTurn(world);
  watch(world, 20 * MINUTE);
  assert.ok(journaled(world, "unsent").length > 3);
  assert.deepEqual([laneOf(world).outage.tries, openReports(world)], [0, ["driver", "unprompted"]]);
  world.broken = {};
  watch(world, HOUR);
  assert.deepEqual([laneOf(world).outage.tries, openReports(world)], [1, []]);
});

test("the user is told when the third try has failed, once, and again when the API answers", () => {
  const world = inRound();
  failTries(world, 3);
  assert.deepEqual(journaled(world, "report"), []);
  failTurn(world);
  assert.deepEqual(journaled(world, "report"), ["api-error"]);
  watch(world, HOUR);
  failTries(world, 2);
  endTurn(world);
  assert.deepEqual([journaled(world, "report"), journaled(world, "recovered")], [["api-error"], ["api-error"]]);
  nextRound(world);
  assert.deepEqual(failTries(world, 1), [60]);
});

test("it gives up after 12 hours, and says so", () => {
  const world = inRound();
  const start = world.now;
  while (world.claude.turn && world.now - start < 24 * HOUR) failTries(world, 1, MINUTE);
  const gaveUp = world.notes.filter(({ event, reason }) => event === "report" && reason === "gave-up");
  assert.deepEqual(gaveUp.map(({ at }) => Math.floor((at - start) / HOUR)), [12]);
  assert.equal(watch(world, 5 * HOUR, MINUTE), 5 * HOUR);
});

test("an error that is unlikely to pass is reported at once, and tried again as any other", () => {
  const world = inRound();
  failTurn(world, "billing_error");
  assert.match(laneOf(world).reports["api-error"].text, /Top up.* tried again/);
  assert.equal(watch(world, HOUR), MINUTE);
  endTurn(world);
  assert.deepEqual([journaled(world, "report"), openReports(world)], [["api-error"], []]);
});

test("a refusal by policy is reported at once, and never retried", () => {
  const world = inRound();
  failTurn(world, "policy");
  assert.match(laneOf(world).reports["api-error"].text, /policy.*start the loop again/);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(journaled(world, "report"), ["api-error"]);
});

test("a usage limit is told at once, and the round is started two minutes after its reset", () => {
  const world = inRound();
  const resetsAt = world.now + SECOND + HOUR;
  failTurn(world, "rate_limit", resetsAt);
  assert.deepEqual(openReports(world), ["usage-limit"]);
  watch(world, 2 * HOUR);
  assert.equal(world.now, resetsAt + 2 * MINUTE);
  endTurn(world);
  assert.deepEqual([journaled(world, "report"), journaled(world, "recovered")], [["usage-limit"], ["usage-limit"]]);
});

test("nothing is typed if Claude Code goes on by itself after a usage limit", () => {
  const world = inRound();
  failTurn(world, "rate_limit", world.now + HOUR);
  watch(world, HOUR + MINUTE);
  cc.submit(world, cc.ROUND);
  wait(world, 5 * MINUTE);
  endTurn(world);
  watch(world, 20 * MINUTE);
  assert.deepEqual([world.seen["job-claimed"], openReports(world)], [undefined, []]);
});

test("a failed round of a cron, or one that has scheduled the next, is not started again", () => {
  for (const kind of ["cron", "self-paced"]) {
    const world = inRound({}, { kind });
    cc.schedule(world);
    failTurn(world);
    assert.equal(watch(world, 25 * MINUTE), 25 * MINUTE, kind);
    assert.deepEqual(journaled(world, "report"), [], kind);
  }
});

test("a paused lane is left alone, and goes on when it is resumed", () => {
  const world = inRound();
  dispatch(world, { type: "paused" });
  failTurn(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(journaled(world, "report"), []);
  dispatch(world, { type: "resumed" });
  wait(world, SECOND);
  assert.equal(world.claude.turn.prompt, cc.ROUND);
});

test("in observe mode, or with revive off, a failed round is reported and left alone", () => {
  for (const [settings, why] of [[{ mode: "observe" }, /mode is not on/], [{ revive: "off" }, /revive is off/]]) {
    const world = inRound(settings);
    failTurn(world);
    assert.equal(watch(world, HOUR, MINUTE), HOUR);
    assert.deepEqual(openReports(world), ["api-error"]);
    assert.match(laneOf(world).reports["api-error"].text, why);
  }
});

test("a loop that the model has ended is not started again when that turn fails", () => {
  const world = inRound();
  cc.endLoop(world);
  failTurn(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual([laneOf(world).loop, journaled(world, "report")], ["ended", []]);
});
