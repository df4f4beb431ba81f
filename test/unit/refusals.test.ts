// When a conversation that the API refuses is cleared, and when a job that was cut off is finished.
import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, openReports, started, watch } from "./world/night.ts";
import { dispatch, HOUR, laneOf, MINUTE } from "./world/world.ts";

/** The API refuses every turn for that long, or until the next clear. */
function refuse(world, ms) {
  const [start, clears] = [world.now, journaled(world, "cleared").length];
  while (world.now - start < ms && journaled(world, "cleared").length === clears) {
    if (world.claude.turn) failTurn(world, "unknown");
    watch(world, MINUTE);
  }
}

test("a refused conversation is cleared after two more tries, and not again within the hour", () => {
  const world = inRound();
  refuse(world, HOUR);
  assert.deepEqual([journaled(world, "failure").length, journaled(world, "cleared").length], [3, 1]);
  const clearedAt = laneOf(world).rescuedAt;
  refuse(world, 3 * HOUR);
  assert.equal(journaled(world, "cleared").length, 2);
  assert.ok(laneOf(world).rescuedAt - clearedAt >= HOUR);
});

for (
  const [why, settings, prepare] of [
    ["with no handoff", {}, (world) => world.handoff = undefined],
    ["with revive off", { revive: "off" }],
    ["in observe mode", { mode: "observe" }],
    ["in a pause", {}, (world) => dispatch(world, { type: "paused" })],
  ]
) {
  test(`a refused conversation is not cleared ${why}`, () => {
    const world = inRound(settings, { kind: "cron" });
    prepare?.(world);
    refuse(world, 3 * HOUR);
    assert.ok(journaled(world, "failure").length > 3);
    assert.deepEqual([journaled(world, "sent"), openReports(world)], [[], why === "in a pause" ? [] : ["api-error"]]);
  });
}

test("a job that was cut off is finished on the revival's schedule, though a round comes between", () => {
  const world = inRound({}, { kind: "cron" });
  endTurn(world);
  cc.submit(world, "a directive");
  failTurn(world);
  assert.equal(watch(world, HOUR), MINUTE);
  failTurn(world);
  cc.submit(world, world.claude.cron.prompt);
  endTurn(world);
  watch(world, MINUTE);
  assert.match(world.claude.turn.prompt, /cut off the last job/);
  endTurn(world);
  assert.deepEqual([journaled(world, "revived"), laneOf(world).outage], [["job", "job"], undefined]);
});

test("a job is left to its sender in a session that is not watched, and is reported with revive off", () => {
  const chat = started();
  const loop = inRound({ revive: "off" });
  endTurn(loop);
  for (const world of [chat, loop]) {
    cc.submit(world, "a directive");
    failTurn(world);
    watch(world, 10 * MINUTE);
    assert.equal(world.claude.turn, undefined);
  }
  assert.deepEqual(openReports(chat), []);
  assert.match(laneOf(loop).reports["api-error"].text, /tell the session to finish its last job/);
});
