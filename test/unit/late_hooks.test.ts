// Hooks of a session that end after a clear has ended that session.
import { apply } from "../../lib/lane/apply.ts";
import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { readingOf } from "./world/hooks.ts";
import { endTurn, failTurn, inRound, journaled, openReports, started, watch } from "./world/night.ts";
import { startLoop } from "./world/steps.ts";
import { finishTasks, look } from "./world/workers.ts";
import { HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

/** Ends the turn over the threshold, and lets the worker send a clear, which has yet to arrive. */
function sendClear(world) {
  endTurn(world, 350_000);
  look(world);
  finishTasks(world);
  assert.deepEqual(world.claude.typed, ["/clear"]);
  world.now += SECOND;
}

/** A world in the first round of a loop, so that no wake-up tells of the loop. */
function inFirstRound() {
  const world = started();
  startLoop(world, "self-paced");
  world.now += SECOND;
  return world;
}

const BETWEEN = {
  "a clear": (world) => cc.clear(world),
  "two clears": (world) => (cc.clear(world), cc.clear(world)),
  "a clear and a whole turn": (world) => (cc.clear(world), cc.submit(world, "a directive"), endTurn(world)),
};

for (const [what, happen] of Object.entries(BETWEEN)) {
  test(`a round is started again though ${what} came before the news that it failed`, () => {
    const world = inFirstRound();
    cc.failSlowly(world, "overloaded", () => happen(world));
    assert.equal(watch(world, HOUR), MINUTE);
    assert.equal(world.claude.turn.prompt, cc.ROUND);
    endTurn(world);
    assert.deepEqual([journaled(world, "revived"), journaled(world, "report")], [["error"], []]);
  });
}

test("a round that slips in before our clear and fails is started again in the new session", () => {
  const world = inFirstRound();
  world.means = { hasMod: false, hasPane: true };
  sendClear(world);
  world.claude.wakeUp = { ...world.claude.wakeUp, at: world.now };
  cc.fireIfDue(world);
  cc.failSlowly(world, "overloaded", () => cc.takeTyped(world));
  assert.deepEqual(journaled(world, "cleared"), ["confirmed"]);
  assert.equal(watch(world, HOUR), MINUTE);
  assert.equal(world.claude.turn.prompt, cc.ROUND);
});

test("late news of a failed turn leaves the new session its prompt for the next step", () => {
  const world = started({ scope: "all", driver: "tmux" });
  cc.submit(world, "a task");
  sendClear(world);
  cc.submit(world, "a directive");
  cc.failSlowly(world, "overloaded", () => cc.takeTyped(world));
  watch(world, MINUTE);
  assert.match(world.claude.turn?.prompt, /next step/);
});

test("a round that a person interrupted and cleared is not started again when a later turn fails", () => {
  const world = inFirstRound();
  cc.interrupt(world);
  cc.clear(world);
  cc.submit(world, "a directive");
  cc.failSlowly(world, "overloaded", () => cc.clear(world));
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
});

test("a try that a person interrupted and cleared is reported after a crash, and not started again", () => {
  const world = inRound();
  failTurn(world);
  watch(world, HOUR);
  cc.interrupt(world);
  cc.clear(world);
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  assert.deepEqual(openReports(world), ["wake-late"]);
});

test("a loop that is started after an interrupt and a clear goes on after a crash", () => {
  const world = inFirstRound();
  cc.interrupt(world);
  cc.clear(world);
  startLoop(world, "self-paced");
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  watch(world, MINUTE);
  assert.equal(world.claude.turn?.prompt, cc.ROUND);
});

test("any other hook of a cleared session changes nothing", () => {
  const world = inRound();
  const { key, pid, session, transcript, project, claudeDir, variables } = laneOf(world);
  const place = { key, pid, session, transcript, project, claudeDir, variables };
  const seen = { settings: world.settings, reading: readingOf(world) };
  const events = [
    { type: "prompted", prompt: "a directive", ...seen },
    { type: "tools-ran", repliedAt: world.now, ...seen },
    { type: "compacting", prompted: true, ...seen },
    { type: "session-ended", reason: "clear" },
  ];
  endTurn(world);
  for (let clears = 0; clears < 2; clears++) {
    cc.clear(world);
    for (const event of events) {
      const { lane, notes, effects } = apply(laneOf(world), { ...event, place, canShow: false }, world.now);
      assert.deepEqual([JSON.stringify(lane), notes, effects], [JSON.stringify(laneOf(world)), [], []], event.type);
    }
  }
});
