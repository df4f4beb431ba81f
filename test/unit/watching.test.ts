import { healthOf } from "../../lib/lane/progress.ts";
import { timed } from "../../lib/lane/sentences.ts";
import { assert, test } from "../harness/test.ts";
import * as cc from "./world/claude.ts";
import { endTurn, failTurn, inRound, journaled, nextRound, openReports, started, watch } from "./world/night.ts";
import { jump, startLoop, wait } from "./world/steps.ts";
import { advance, finishTasks, look } from "./world/workers.ts";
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

/** The model replies once a minute. */
function workMinutes(world, minutes) {
  for (let minute = 0; minute < minutes; minute++) {
    world.claude.repliedAt = world.now;
    wait(world, MINUTE);
  }
}

test("a silent turn is reported after three times stallAfter, has no heartbeat, and is left alone", () => {
  const world = inRound(HEARTBEATS);
  waitMinutes(world, 14);
  assert.deepEqual(openReports(world), []);
  // A prompt that is queued behind it is no progress.
  cc.submit(world, "a directive");
  waitMinutes(world, 1);
  const before = beats(world).length;
  assert.deepEqual([openReports(world), healthOf(laneOf(world), world.now)], [["no-progress"], "late"]);
  waitMinutes(world, 60);
  assert.deepEqual([beats(world).length, world.seen["job-claimed"]], [before, undefined]);
  workMinutes(world, 1);
  assert.deepEqual([journaled(world, "recovered"), beats(world).length], [["no-progress"], before + 1]);
});

for (const [what, ms] of [["freezes", 3500], ["steps its clock back", -3500]]) {
  test(`on a machine that ${what} every 33 s, only the gaps are left out`, () => {
    const world = inRound();
    let awake = 0;
    while (openReports(world).length === 0 && awake < HOUR) {
      wait(world, 30 * SECOND);
      jump(world, ms);
      awake += 30 * SECOND;
    }
    assert.deepEqual([awake, openReports(world)], [15 * MINUTE, ["no-progress"]]);
  });
}

test("a paused lane owes nothing, and keeps what it would have said", () => {
  const world = inRound();
  dispatch(world, { type: "paused" });
  waitMinutes(world, 20);
  assert.deepEqual(journaled(world, "report"), []);
  assert.match(timed(laneOf(world).unsaid, world.now).text, /^For 20 min: The work has made no progress/);
});

test("a lane that nobody has looked at for ten minutes is not called well", () => {
  const world = inRound();
  endTurn(world);
  waitMinutes(world, 20);
  assert.equal(healthOf(laneOf(world), world.now), "well");
  assert.equal(healthOf(laneOf(world), world.now + 10 * MINUTE), "unwatched");
});

test("heartbeats stop when every driver has failed during an outage", () => {
  const world = inRound(HEARTBEATS);
  world.broken = { mod: "deaf", tmux: "deaf" };
  failTurn(world);
  watch(world, 20 * MINUTE);
  const before = beats(world).length;
  watch(world, HOUR);
  assert.equal(beats(world).length, before);
});

test("a marker that is never used does not make a /clear of six hours later ours", () => {
  const world = inRound({ driver: "marker" });
  endTurn(world, 310_000);
  cc.stop(world);
  assert.ok(world.marker && !world.claude.turn);
  dispatch(world, { type: "paused" });
  wait(world, 20 * MINUTE);
  jump(world, 6 * HOUR);
  cc.clear(world);
  assert.deepEqual([journaled(world, "cleared"), laneOf(world).briefing], [[], undefined]);
});

test("a second, different fault of the worker is in the log, once", () => {
  const world = inRound();
  for (const text of ["One.", "One.", "Two.", "Two."]) dispatch(world, { type: "worker-faulted", fault: { text } });
  const lines = world.notes.filter(({ reason }) => reason === "fault");
  assert.deepEqual(lines.map(({ event, text }) => `${event} ${text}`), ["report One.", "fault Two."]);
});

test("Escape in a round, a cron for /loop 30m, a crash before Stop and a resume give one loop", () => {
  const world = inRound();
  cc.interrupt(world);
  startLoop(world, "cron");
  cc.schedule(world);
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  watch(world, 10 * MINUTE);
  assert.deepEqual([world.seen["job-claimed"], laneOf(world).crons.length], [undefined, 1]);
});

test("a first round that has scheduled goes on after Escape, /clear, a crash and a resume", () => {
  const world = started();
  startLoop(world, "self-paced");
  cc.schedule(world);
  cc.interrupt(world);
  cc.clear(world);
  cc.die(world, { saysGoodbye: false });
  cc.resume(world);
  watch(world, 10 * MINUTE);
  assert.equal(world.claude.turn?.prompt, cc.ROUND);
});

test("a /goal of ours that Escape takes out of the queue is set again", () => {
  const world = started({ driver: "tmux" });
  world.hasGoal = true;
  cc.submit(world, cc.GOAL);
  endTurn(world, 310_000);
  wait(world, SECOND);
  look(world);
  finishTasks(world);
  cc.submit(world, "a directive");
  cc.takeTyped(world);
  assert.deepEqual(world.claude.queue, [cc.GOAL]);
  cc.interrupt(world);
  watch(world, MINUTE);
  assert.equal(world.claude.turn?.prompt, cc.GOAL);
});

test("a healthy loop with a long round causes no report and no prompt", () => {
  const world = inRound();
  workMinutes(world, 120);
  world.claude.turn.toolMs = HOUR;
  waitMinutes(world, 70);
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
  for (const each of [world, unasked]) workMinutes(each, 17);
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
  Object.assign(world.claude, { dialog: undefined, since: world.now });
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
