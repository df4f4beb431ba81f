import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, openReports, started, watch } from "./world/night.ts";
import { startLoop, wait } from "./world/steps.ts";
import { HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

function crashAndResume(world) {
  world.now += SECOND;
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
}

test("the round that is started after a crash is tried again if it fails", () => {
  const world = inRound();
  endTurn(world);
  crashAndResume(world);
  watch(world, MINUTE);
  failTurn(world);
  assert.equal(watch(world, HOUR), MINUTE);
  assert.deepEqual(journaled(world, "revived"), ["restart", "error"]);
});

test("a resumed Claude Code gets ten seconds to draw its input box, however short stallAfter is", () => {
  const world = inRound({ driver: "tmux", stallAfter: 1 });
  endTurn(world);
  crashAndResume(world);
  world.claude.hasNoBox = true;
  watch(world, 8 * SECOND, SECOND);
  assert.deepEqual(openReports(world), []);
  watch(world, 4 * SECOND, SECOND);
  assert.deepEqual(openReports(world), ["unprompted"]);
});

test("a loop is back after a crash though someone had interrupted a directive", () => {
  const world = inRound();
  endTurn(world);
  cc.submit(world, "a directive");
  cc.interrupt(world);
  watch(world, MINUTE);
  crashAndResume(world);
  watch(world, MINUTE);
  assert.equal(world.claude.turn?.prompt, cc.ROUND);
});

test("a round that was interrupted just before a crash is reported, and not started again", () => {
  const world = inRound();
  cc.interrupt(world);
  crashAndResume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(openReports(world), ["wake-late"]);
});

test("a loop that had ended before a restart is still known to have ended", () => {
  const world = inRound();
  cc.endLoop(world);
  endTurn(world);
  crashAndResume(world);
  cc.submit(world, "a directive");
  endTurn(world);
  assert.equal(laneOf(world).loop, "ended");
});

test("in observe mode, a cron that a restart lost is reported", () => {
  const world = inRound({ mode: "observe" }, { kind: "cron" });
  endTurn(world);
  cc.clear(world);
  crashAndResume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(openReports(world), ["not-restarted"]);
});

test("a loop whose first round failed and then made its cron comes back from a crash as that cron alone", () => {
  const world = started();
  startLoop(world, "cron");
  failTurn(world);
  watch(world, HOUR);
  cc.schedule(world);
  crashAndResume(world);
  watch(world, 10 * MINUTE);
  assert.deepEqual(journaled(world, "revived"), ["error"]);
  assert.ok(world.claude.cron);
});

test("a wake-up that had vanished before a crash is still reported after it", () => {
  const world = inRound();
  endTurn(world);
  world.claude.wakeUp = undefined;
  cc.submit(world, "a directive");
  endTurn(world);
  crashAndResume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(openReports(world), ["wake-late"]);
});

test("a round that was interrupted, then cleared by hand, is not started again after a crash", () => {
  const world = inRound();
  cc.interrupt(world);
  cc.clear(world);
  crashAndResume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(openReports(world), ["wake-late"]);
});

for (const prompt of [cc.ROUND, cc.GOAL]) {
  test(`work that is resumed over a day after its crash is reported until it goes on: ${prompt}`, () => {
    const world = prompt === cc.ROUND ? inRound() : started();
    if (prompt === cc.GOAL) cc.submit(world, prompt);
    endTurn(world);
    cc.die(world, { saysGoodbye: false });
    wait(world, MINUTE);
    wait(world, 25 * HOUR);
    cc.resume(world);
    assert.equal(watch(world, HOUR, MINUTE), HOUR);
    assert.deepEqual(openReports(world), ["not-restarted"]);
    assert.match(laneOf(world).reports["not-restarted"].text, /over a day/);

    cc.submit(world, prompt === cc.ROUND ? prompt : "Go on.");
    if (prompt === cc.GOAL) cc.meetGoal(world);
    endTurn(world);
    watch(world, MINUTE);
    assert.deepEqual(openReports(world), []);
  });
}
