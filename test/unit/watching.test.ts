import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, nextRound, openReports, started, watch } from "./world/night.ts";
import { jump, startLoop, wait } from "./world/steps.ts";
import { advance, look } from "./world/workers.ts";
import { dispatch, HOUR, laneOf, MINUTE, SECOND } from "./world/world.ts";

const HEARTBEATS = { notify: [{ type: "command", command: ["true"], events: ["heartbeat"] }] };

const beats = (world) => world.effects.filter(({ type }) => type === "heartbeat").map(({ at }) => at);

function openDialog(world) {
  world.claude.dialog = "permission";
  world.claude.since = world.now;
}

function waitMinutes(world, minutes) {
  for (let minute = 0; minute < minutes; minute++) wait(world, MINUTE);
}

test("a healthy loop with a long round causes no report and no prompt", () => {
  const world = inRound();
  waitMinutes(world, 120);
  endTurn(world);
  watch(world, HOUR);
  assert.deepEqual([journaled(world, "report"), world.seen["job-claimed"]], [[], undefined]);
});

test("a cancelled wake-up is reported after stallAfter, once, and is not started again", () => {
  const world = inRound();
  endTurn(world);
  const due = world.claude.wakeUp.at;
  world.claude.wakeUp = undefined;
  wait(world, due + 5 * MINUTE - SECOND - world.now);
  assert.deepEqual(openReports(world), []);
  wait(world, SECOND);
  assert.deepEqual(openReports(world), ["wake-late"]);
  assert.equal(watch(world, HOUR, MINUTE), HOUR);
  startLoop(world, "self-paced");
  endTurn(world);
  assert.deepEqual([journaled(world, "report"), journaled(world, "recovered")], [["wake-late"], ["wake-late"]]);
});

test("a wake-up that the machine slept through is late only after stallAfter awake", () => {
  const world = inRound();
  endTurn(world);
  jump(world, 8 * HOUR);
  look(world);
  assert.deepEqual(openReports(world), []);
  world.claude.wakeUp = undefined;
  waitMinutes(world, 4);
  assert.deepEqual(openReports(world), []);
  waitMinutes(world, 1);
  assert.deepEqual(openReports(world), ["wake-late"]);
});

test("a cron that expires is reported, whether it goes in its last round or between two", () => {
  for (const inLastRound of [true, false]) {
    const world = inRound({}, { kind: "cron" });
    if (inLastRound) world.claude.cron = undefined;
    endTurn(world);
    world.claude.cron = undefined;
    waitMinutes(world, 30);
    assert.deepEqual(openReports(world), []);
    assert.equal(watch(world, HOUR, MINUTE), HOUR);
    assert.deepEqual(journaled(world, "report"), ["wake-late"]);
  }
});

test("a loop that the model ends causes no report", () => {
  for (const kind of ["self-paced", "cron"]) {
    const world = inRound({}, { kind });
    cc.endLoop(world);
    endTurn(world);
    watch(world, 2 * HOUR, MINUTE);
    assert.deepEqual([laneOf(world).loop, journaled(world, "report")], ["ended", []], kind);
  }
});

test("a round that schedules nothing is asked once, and then reported", () => {
  const world = inRound();
  cc.stop(world);
  assert.deepEqual([world.effects.at(-1).what, openReports(world)], ["schedule", []]);
  cc.stop(world);
  assert.deepEqual([world.claude.turn, openReports(world)], [undefined, ["loop-dropped"]]);
});

test("a dialog is reported after stallAfter, but not in a paused lane", () => {
  const [world, paused] = [inRound(), inRound()];
  dispatch(paused, { type: "paused" });
  for (const each of [world, paused]) {
    openDialog(each);
    waitMinutes(each, 4);
    assert.deepEqual(openReports(each), []);
    waitMinutes(each, 1);
  }
  assert.deepEqual([openReports(world), openReports(paused)], [["dialog"], []]);
});

test("a healthy loop has a heartbeat every five minutes, for a target that asks for it", () => {
  const [world, unasked] = [inRound(HEARTBEATS), inRound()];
  for (const each of [world, unasked]) waitMinutes(each, 17);
  const times = beats(world);
  assert.deepEqual(times.map((at) => (at - times[0]) / MINUTE), [0, 5, 10, 15]);
  assert.deepEqual(beats(unasked), []);
});

test("a stalled loop has no heartbeat until it goes on", () => {
  const world = inRound(HEARTBEATS);
  openDialog(world);
  waitMinutes(world, 5);
  const before = beats(world).length;
  waitMinutes(world, 30);
  assert.equal(beats(world).length, before);
  world.claude.dialog = undefined;
  wait(world, SECOND);
  assert.equal(beats(world).length, before + 1);
});

test("an order that the mod drops for a prompt that came just before it is no failure of the mod", () => {
  const world = inRound({ driver: "mod" });
  endTurn(world, 310_000);
  const { request, promptAt } = laneOf(world);
  const job = { kind: "clear", id: request.id, text: "/clear" };
  dispatch(world, { type: "job-claimed", job, driver: "mod", promptAt, settings: world.settings });
  world.now += 10;
  cc.submit(world, "a directive");
  world.now += 10;
  dispatch(world, { type: "job-ended", job, outcome: "sent" });
  world.now += SECOND;
  endTurn(world, 310_000);
  watch(world, MINUTE, SECOND);
  assert.deepEqual([journaled(world, "unsent"), journaled(world, "report")], [["lost"], []]);
  assert.equal(journaled(world, "cleared").length, 1);
});

test("a keystroke that fused with our text, and a prompt that could not be typed, are each reported once", () => {
  const fused = inRound({ driver: "tmux" });
  failTurn(fused);
  fused.now += MINUTE;
  look(fused);
  advance(fused);
  for (const text of [`h${cc.ROUND}`, `h${cc.ROUND}`]) cc.submit(fused, text);
  assert.deepEqual(journaled(fused, "report"), ["fused"]);

  const world = started({ driver: "tmux", scope: "all" });
  cc.submit(world, "a directive");
  endTurn(world, 310_000);
  wait(world, SECOND);
  world.claude.hasDraft = true;
  watch(world, HOUR);
  assert.deepEqual(journaled(world, "report"), ["unprompted"]);
  world.claude.hasDraft = false;
  wait(world, SECOND);
  assert.deepEqual([laneOf(world).pendingPrompt, journaled(world, "recovered")], [undefined, ["unprompted"]]);
});

/** Runs rounds that end at these sizes, and gives for each whether it was told to write a handoff. */
function toldRounds(settings, sizes) {
  const world = inRound(settings);
  return sizes.map((tokens) => {
    const isTold = world.effects.some(({ what, at }) => what === "round" && at === world.now);
    endTurn(world, tokens);
    nextRound(world);
    return isTold;
  });
}

test("every round is told to write a handoff, or with handoffWhen near only one that may reach the threshold", () => {
  const sizes = [90_000, 130_000, 170_000, 210_000, 250_000, 290_000];
  assert.deepEqual(toldRounds({}, sizes), [true, true, true, true, true, true]);
  assert.deepEqual(toldRounds({ handoffWhen: "near" }, sizes), [false, false, false, false, false, true]);
  assert.deepEqual(toldRounds({ handoffWhen: "near" }, [170_000, 290_000]), [false, true]);
});

test("with handoffWhen near, a round that jumps past the threshold is asked at its Stop", () => {
  const world = inRound({ handoffWhen: "near" });
  world.claude.tokens = 310_000;
  cc.schedule(world);
  cc.stop(world);
  assert.deepEqual([world.effects.at(-1).what, laneOf(world).request], ["ask", undefined]);
});

test("a lane that needs no worker names none, so that one which is leaving is not taken for its next", () => {
  const world = inRound();
  assert.ok(laneOf(world).worker);
  cc.endLoop(world);
  endTurn(world);
  assert.equal(laneOf(world).worker, undefined);
});
