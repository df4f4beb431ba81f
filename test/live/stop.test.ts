import * as fs from "node:fs";
import {
  cronCreate,
  FULL,
  goalChecker,
  isRound,
  latch,
  model,
  NO_RETRIES,
  OVERLOADED,
  own,
  scheduleWakeup,
  steps,
  usageLimit,
  withInput,
} from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const isDone = (session) => session.reasons("halt").includes("done");
const done = (session) => session.until("the stop", () => isDone(session) && !session.lane().isSyncOwed);
const synced = (session) => session.until("the schedule", () => session.lane().stopped && !session.lane().isSyncOwed);
const noWatcher = (box, session) => session.until("the watcher to leave", () => watchers(box).length === 0);

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);
  test(`stop ends a wake-up and a cron after the turn, and resume starts both once, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    const held = latch();
    const first = steps("FIRST", [{ tools: [cronCreate("check 배포"), scheduleWakeup("/loop carry on")] }]);
    const script = model(async (view) => own(view.news).includes("SLOW") ? void await held : first(view));
    let session = await installed(box, [], script);
    await session.turn("/loop FIRST");
    session.send("SLOW");
    await session.request("SLOW");
    for (const takingBack of [["stop", "never"], ["resume"]]) {
      assert.match(await run(box, ["stop"]), /once no turn is under way/);
      assert.match(await run(box, takingBack), /The stop is taken back/);
      assert.equal(session.lane().stopAt, undefined);
    }
    await run(box, ["stop"]);
    const requests = session.requests.length;
    held.open();
    await done(session);
    assert.equal(session.requests.length, requests);
    assert.deepEqual([session.reasons("ended"), await session.scheduled()], [["stop"], []]);
    assert.match(await run(box, ["status"]), /It is stopped/);

    session = await session.restart("SIGKILL", { byId: true });
    await synced(session);
    assert.deepEqual([await session.scheduled(), box.journal("revived"), box.journal("report")], [[], [], []]);

    await run(box, ["pause"]);
    assert.match(await run(box, ["resume"]), /The pause is over, and the loop is still stopped/);
    const count = session.requests.length;
    assert.match(await run(box, ["resume"]), /started again/);
    assert.match(await run(box, ["resume"]), /neither paused nor stopped/);
    await session.until("the next round", () => session.loops().length === 2);
    assert.deepEqual(await session.scheduled(), ["/loop carry on", "check 배포"]);
    assert.deepEqual([session.requests.slice(count).filter(isRound).length, box.journal("ended").length], [1, 1]);
  });

  test(`stop ends a goal, and resume sets it again, on ${version}`, { needs, claude }, async (box) => {
    let isMet = false;
    const script = model(() => new Promise((resolve) => setTimeout(resolve, 300)));
    const options = { aside: goalChecker(() => isMet), env: { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "1000" } };
    const session = await installed(box, [], script, options);
    session.send("/goal all 통과");
    await session.event("stop");
    await run(box, ["stop"]);
    await done(session);
    await noWatcher(box, session);
    assert.deepEqual(session.reasons("ended"), ["stop"]);
    isMet = true;
    await run(box, ["resume"]);
    assert.equal((await session.event("ended", 2)).reason, "goal-met");
    assert.equal(session.requests.filter(({ news }) => news.includes("<command-args>all 통과<")).length, 2);
  });

  test(`an event starts no turn in a stopped lane, and later it can schedule nothing, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    box.write(box.settingsPath, { permissions: { allow: ["Monitor", "Bash"] } });
    const events = box.write("events", "");
    const input = { command: `tail -f ${events}`, description: "Watch it", timeout_ms: 300_000 };
    const search = { tool: "ToolSearch", input: { query: "select:Monitor" } };
    const watching = steps("WATCH", [search, { tool: "Monitor", input }, scheduleWakeup("/loop carry on")]);
    const eager = steps("EVENT-", [scheduleWakeup("/loop carry on")]);
    const session = await installed(box, [], model((view) => watching(view) ?? eager(view)));
    await session.turn("/loop WATCH");
    assert.match(await run(box, ["stop"]), /It is stopped/);
    const count = session.requests.length;
    fs.appendFileSync(events, "EVENT-1\n");
    await session.until("the event to be kept back", () => session.lane().stopped.holds.missed === 1);
    assert.equal(session.requests.length, count);

    assert.match((await session.turn("hello")).news, /the user stopped the loop[^]*missed 1 event/);
    fs.appendFileSync(events, "EVENT-2\n");
    await session.request("nothing can be scheduled");
    assert.deepEqual(await session.scheduled(), []);
  });
}

test("a stop waits for the jobs that were sent before it, and says how many", { needs }, async (box) => {
  const held = latch();
  const session = await installed(box, [], model(async ({ news }) => void (news.includes("JOB-1") && await held)));
  await session.turn("/loop work");
  for (const job of ["JOB-1", "JOB-2"]) await run(box, ["send", job, "--wait", "0"], { code: 3 });
  assert.match(await run(box, ["stop"]), /It stops after 2 jobs/);
  held.open();
  await done(session);
  assert.deepEqual([session.runs("JOB-1"), session.runs("JOB-2"), await session.scheduled()], [1, 1, []]);
});

test(
  "a stop during a usage limit keeps the round from going on at the reset",
  { needs, together: true },
  async (box) => {
    let resetsAt;
    const script = model(() => Date.now() < (resetsAt ??= Date.now() + 10_000) ? usageLimit(resetsAt) : undefined);
    const session = await installed(box, [], script, { subscription: true });
    session.send("/loop work");
    await session.told("report", ["usage-limit"]);
    assert.match(await run(box, ["stop"]), /It is stopped/);
    const count = session.requests.length;
    await session.until("Claude Code's own retry", () => /the lane is stopped/.test(session.screen()), 150);
    assert.deepEqual([session.requests.length, await session.scheduled()], [count, []]);
  },
);

test("a stop ends a durable cron too, but not a loop that is started again with the resume", { needs }, async (box) => {
  const durable = withInput(cronCreate("tidy up"), { durable: true });
  const [check, tidy] = [steps("CHECK", [cronCreate("check")]), steps("TIDY", [durable])];
  let session = await installed(box, [], model((view) => check(view) ?? tidy(view)));
  await session.turn("/loop 1h CHECK");
  await session.turn("TIDY");
  assert.deepEqual(session.lane().crons.map(({ durable }) => Boolean(durable)).sort(), [false, true]);
  await run(box, ["stop"]);
  session = await session.restart("SIGKILL", { byId: true, prompt: "/loop 1h CHECK" });
  await session.event("stop");
  await session.until("the stopped cron to be gone", () => !session.lane().isSyncOwed);
  assert.deepEqual([await session.scheduled(), box.journal("report")], [["check"], []]);
});

test("the wake-up of an interrupted round stays stopped after a crash", { needs }, async (box) => {
  const script = model(({ afterTool, news }) =>
    afterTool === "ScheduleWakeup" && !/LIST/.test(news) ? latch() : undefined
  );
  let session = await installed(box, [], script);
  session.send("/loop work");
  await session.until("the wake-up", () => session.requests.some(({ afterTool }) => afterTool === "ScheduleWakeup"));
  session.keys("Escape");
  await session.idle();
  await run(box, ["stop"]);
  await noWatcher(box, session);
  session = await session.restart("SIGKILL", { byId: true });
  await synced(session);
  assert.deepEqual([await session.scheduled(), box.journal("revived")], [[], []]);
});

test("a later stop outlives a clear and a crash, can be taken back, and comes at its time", { needs }, async (box) => {
  let session = await installed(box, []);
  await session.turn("/loop work");
  assert.match(await run(box, ["stop", "8h"]), /It stops in 8 h/);
  assert.match(await run(box, ["stop", "never"]), /taken back/);
  const inAnHour = new Date(Date.now() + 3_660_000).toLocaleTimeString("en-GB", { timeZone: "Asia/Seoul" }).slice(0, 5);
  assert.match(await run(box, ["stop", inAnHour], { env: { TZ: "Asia/Seoul" } }), /It stops in 6[01] min/);
  session.send(FULL);
  await session.event("cleared");
  session = await session.restart("SIGKILL", { byId: true });
  await session.event("stop");
  assert.match(await run(box, ["status"]), /It stops in (59|6[01]) min/);
  await run(box, ["stop", "2s"]);
  await done(session);
  assert.deepEqual([session.reasons("ended"), await session.scheduled()], [["stop"], []]);
});

test("stop closes a crash, and neither an error nor a resumed process brings the work back", { needs }, async (box) => {
  const script = model(({ news }) => news.includes("FAILS") ? OVERLOADED : undefined);
  const first = await installed(box, [], script, NO_RETRIES);
  await first.turn("/loop work");
  await first.end("SIGKILL");
  await run(box, ["status"], { code: 1 });
  assert.match(await run(box, ["stop"]), /crashed lane was stopped/);
  assert.match(await run(box, ["report"]), /nothing needs you/);
  const second = await first.restart("SIGKILL", { byId: true });
  await synced(second);
  assert.deepEqual([await second.scheduled(), box.journal("revived")], [[], []]);

  second.send("/loop FAILS");
  await second.event("failure");
  assert.match(await run(box, ["stop"]), /It is stopped/);
  await noWatcher(box, second);
  assert.deepEqual([second.lane().outage, box.journal("revived")], [undefined, []]);
});
