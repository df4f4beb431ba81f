// What `stop` ends where a crash, an exit or a queue comes between.
import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { send } from "./world/commands.ts";
import { endTurn, failTurn, inRound, journaled, started, watch } from "./world/night.ts";
import { wait } from "./world/steps.ts";
import { advance, ensureWorker, killWorkers, look, noteDeath } from "./world/workers.ts";
import { dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

function stop(world, ms = 0) {
  world.now += SECOND;
  dispatch(world, { type: "stop-commanded", ms });
  ensureWorker(world);
}

function assertStopped(world) {
  watch(world, 2 * HOUR, MINUTE);
  const { wakeUp, goal, turn } = world.claude;
  assert.deepEqual([wakeUp, goal ?? undefined, turn], [undefined, undefined, undefined]);
  assert.ok(journaled(world, "halt").includes("done"));
  assert.deepEqual(journaled(world, "revived"), []);
}

test("a stop on a crashed lane ends its goal after a resume, though a prompt was queued before it", () => {
  const world = started();
  cc.submit(world, cc.GOAL);
  send(world);
  cc.die(world, { saysGoodbye: false });
  noteDeath(world);
  stop(world);
  cc.resume(world);
  watch(world, MINUTE);
  endTurn(world);
  assertStopped(world);
  assert.deepEqual(journaled(world, "given"), ["send"]);
});

test("a stop that has come, and waits for a turn, cannot be taken back", () => {
  const world = inRound();
  stop(world);
  stop(world, "never");
  endTurn(world);
  assertStopped(world);
});

test("a later stop ends the goal that Claude Code has restored after an exit", () => {
  const world = started();
  cc.submit(world, cc.GOAL);
  stop(world, 10 * MINUTE);
  cc.interrupt(world);
  cc.die(world, { saysGoodbye: true });
  cc.resume(world);
  assertStopped(world);
  assert.deepEqual(journaled(world, "report"), []);
});

test("a stop ends a wake-up that was given up as late, and would still fire", () => {
  const world = inRound();
  endTurn(world);
  world.claude.isSilent = true;
  watch(world, HOUR, MINUTE);
  assert.deepEqual(journaled(world, "report"), ["wake-late"]);
  world.claude.isSilent = false;
  world.claude.wakeUp = { ...world.claude.wakeUp, at: world.now + 10 * MINUTE };
  stop(world);
  assertStopped(world);
});

test("a stop types nothing during a usage limit, also after an interrupted turn", () => {
  const world = inRound();
  failTurn(world, "rate_limit", world.now + HOUR);
  stop(world);
  cc.submit(world, "a directive");
  cc.interrupt(world);
  wait(world, MINUTE);
  wait(world, MINUTE);
  assert.deepEqual([laneOf(world).halt.phase, laneOf(world).outage.cause], ["ending", "limit"]);
  assertStopped(world);
});

test("a stop is not done while a driver has a goal to set again", () => {
  const world = started();
  cc.submit(world, cc.GOAL);
  endTurn(world, 350_000);
  cc.clear(world);
  look(world);
  advance(world);
  assert.equal(laneOf(world).attempt.job.kind, "set-goal");
  stop(world);
  assert.ok(!journaled(world, "halt").includes("done"));
  watch(world, MINUTE);
  endTurn(world);
  assertStopped(world);
});

test("a stop is not confirmed by a turn that had no Stop to list what is scheduled", () => {
  const world = inRound({ driver: "tmux" });
  // The lane does not learn of this round's wake-up.
  cc.interrupt(world);
  watch(world, MINUTE);
  world.claude.wakeUp = { id: "unseen", at: world.now + HOUR, prompt: cc.ROUND, wakeUp: true };
  stop(world);
  watch(world, MINUTE);
  assert.equal(laneOf(world).halt.phase, "asked");
  cc.failSlowly(world, "overloaded", () => cc.clear(world));
  assert.ok(!journaled(world, "halt").includes("done"));
  assert.ok(laneOf(world).reports["not-stopped"]);
});

test("a stopped cron that a resume brings back, and a Stop lists, stays deleted after the next resume", () => {
  const world = inRound({}, { kind: "cron" });
  endTurn(world);
  stop(world);
  watch(world, MINUTE);
  cc.die(world, { saysGoodbye: true });
  cc.resume(world);
  cc.submit(world, "A question.");
  endTurn(world);
  assert.ok(world.claude.cron, "it was back at that Stop");
  watch(world, MINUTE);
  assert.deepEqual([world.claude.cron, laneOf(world).crons, laneOf(world).loop], [undefined, [], "ended"]);
  cc.die(world, { saysGoodbye: true });
  cc.resume(world);
  watch(world, MINUTE);
  assert.equal(world.claude.cron, undefined);
});

test("a try that someone interrupts and clears at once is not made again", () => {
  const world = inRound();
  failTurn(world);
  watch(world, 5 * MINUTE);
  cc.interrupt(world);
  cc.clear(world);
  cc.submit(world, "A question.");
  failTurn(world);
  watch(world, HOUR, MINUTE);
  assert.deepEqual(journaled(world, "revived"), ["error"]);
});

test("a wake-up that an interrupted round has scheduled, and a stop has ended, stays ended after a crash", () => {
  const world = inRound();
  cc.schedule(world);
  cc.interrupt(world);
  watch(world, MINUTE);
  stop(world);
  watch(world, MINUTE);
  // With nothing to watch, no worker is left to see the crash.
  killWorkers(world);
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual([laneOf(world).halt?.phase, journaled(world, "revived")], ["done", []]);
});

test("a round that completes a stop is not revived when a prompt that was queued in it fails", () => {
  const world = inRound({ driver: "tmux" });
  stop(world);
  endTurn(world);
  watch(world, MINUTE);
  cc.stop(world);
  assert.deepEqual(journaled(world, "report"), ["not-stopped"]);
  world.claude.wakeUp = { ...world.claude.wakeUp, at: world.now };
  cc.fireIfDue(world);
  cc.submit(world, "A directive.");
  world.now += SECOND;
  cc.stop(world);
  failTurn(world);
  assert.equal(laneOf(world).outage.stopped, undefined, "the next worker would start the round");
  assertStopped(world);
});
