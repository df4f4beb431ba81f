import {
  cronCreate,
  FULL,
  goalChecker,
  latch,
  model,
  own,
  scheduleWakeup,
  steps,
  withInput,
} from "../harness/model.ts";
import { installed, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const endings = (session) => session.reasons("ended");
const isDone = (session) => session.journal("halt").some(({ reason }) => reason === "done");
const done = (session) => session.until("the stop", () => isDone(session));

/** What Claude Code itself has scheduled, as the Stop of one more turn lists it. */
async function scheduled(session) {
  await session.idle();
  await session.turn("What is scheduled?");
  return session.lane().crons.map(({ prompt }) => prompt).sort();
}

for (const { driver, claude, title } of TYPISTS) {
  test(`stop ends a wake-up and a cron after the turn, and resume starts both once, with ${title}`, {
    needs,
    claude,
  }, async (box) => {
    const held = latch();
    const first = steps("FIRST", [{ tools: [cronCreate("check 배포"), scheduleWakeup("/loop carry on")] }]);
    const script = model(async (view) =>
      own(view.news).includes("SLOW") ? void await held : obedient(view) ?? first(view)
    );
    let session = await installed(box, ["--driver", driver], script);
    await session.turn("/loop FIRST");
    session.send("SLOW");
    await session.request("SLOW");
    assert.match(await run(box, ["stop"]), /once no turn is under way/);
    assert.equal(session.lane().halt.phase, "come");
    const requests = session.requests.length;
    held.open();
    await done(session);
    if (driver === "mod") assert.equal(session.requests.length, requests);
    assert.deepEqual([endings(session), await scheduled(session)], [["stop"], []]);
    assert.match(await run(box, ["status"]), /It is stopped/);

    session = await session.restart("SIGKILL", { byId: true });
    await session.until("the cron to be gone", () => session.lane()?.halt && !session.lane().deleted?.areBack);
    assert.deepEqual([await scheduled(session), box.journal("revived"), box.journal("report")], [[], [], []]);

    assert.match(await run(box, ["resume"]), /started again/);
    assert.match(await run(box, ["resume"]), /neither paused nor stopped/);
    await session.event("given");
    assert.deepEqual(await scheduled(session), ["/loop carry on", "check 배포"]);
    assert.deepEqual([session.journal("given").length, box.journal("ended").length], [1, 1]);
  });

  test(`stop ends a goal, and resume sets it again, with ${title}`, { needs, claude }, async (box) => {
    let isMet = false;
    const script = model(() => new Promise((resolve) => setTimeout(resolve, 300)));
    const options = { aside: goalChecker(() => isMet), env: { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "1000" } };
    const session = await installed(box, ["--driver", driver], script, options);
    session.send("/goal all 통과");
    await session.event("stop");
    await run(box, ["stop"]);
    await done(session);
    await session.until("the watcher to leave", () => watchers(box).length === 0);
    assert.deepEqual(endings(session), ["stop"]);
    isMet = true;
    await run(box, ["resume"]);
    assert.equal((await session.event("ended", 2)).reason, "goal-met");
    assert.equal(session.requests.filter(({ news }) => news.includes("<command-args>all 통과<")).length, 2);
  });
}

test("a stop ends a durable cron too, but not a loop that is started again with the resume", { needs }, async (box) => {
  const durable = withInput(cronCreate("tidy up"), { durable: true });
  const [check, tidy] = [steps("CHECK", [cronCreate("check")]), steps("TIDY", [durable])];
  let session = await installed(box, ["--driver", "mod"], model((view) => check(view) ?? tidy(view)));
  await session.turn("/loop 1h CHECK");
  await session.turn("TIDY");
  assert.deepEqual(session.lane().crons.map(({ durable }) => durable), [undefined, true]);
  await run(box, ["stop"]);
  session = await session.restart("SIGKILL", { byId: true, prompt: "/loop 1h CHECK" });
  await session.event("stop");
  await session.until("the stopped cron to be gone", () => !session.lane().deleted?.areBack);
  assert.deepEqual([await scheduled(session), box.journal("report")], [["check"], []]);
});

test("the wake-up of an interrupted round stays stopped after a crash", { needs }, async (box) => {
  const script = model(({ afterTool }) => afterTool === "ScheduleWakeup" ? latch() : undefined);
  let session = await installed(box, ["--driver", "mod"], script);
  session.send("/loop work");
  await session.until("the wake-up", () => session.requests.some(({ afterTool }) => afterTool === "ScheduleWakeup"));
  session.keys("Escape");
  await session.idle();
  await run(box, ["stop"]);
  await session.until("the watcher to leave", () => watchers(box).length === 0);
  session = await session.restart("SIGKILL", { byId: true });
  assert.deepEqual([session.lane().halt?.phase, await scheduled(session), box.journal("revived")], ["done", [], []]);
});

test("a model that does not end the loop is reported, and stop says so", { needs }, async (box) => {
  let obeys = false;
  const session = await installed(box, ["--driver", "clear"], model((view) => obeys ? obedient(view) : undefined));
  await session.turn("/loop work");
  assert.match(await run(box, ["stop"], { code: 1 }), /was asked to end the loop, and has not/);
  assert.deepEqual([session.reasons("report"), endings(session)], [["not-stopped"], []]);
  obeys = true;
  assert.match(await run(box, ["stop"]), /It is stopped/);
  assert.deepEqual([endings(session), session.lane().reports], [["stop"], {}]);
});

test("a later stop outlives a clear and a crash, and can be taken back", { needs }, async (box) => {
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
  editLane(box, session.pid, ({ halt }) => halt.at = Date.now());
  await done(session);
  assert.deepEqual([endings(session), await scheduled(session)], [["stop"], []]);
});

test("stop closes a crash, and neither an error nor a resumed process brings the work back", { needs }, async (box) => {
  const script = model(({ news }) =>
    news.includes("FAILS") ? { status: 529, errorType: "overloaded_error" } : undefined
  );
  const first = await installed(box, [], script, { env: { CLAUDE_CODE_MAX_RETRIES: "0" } });
  await first.turn("/loop work");
  await first.end("SIGKILL");
  await run(box, ["status"], { code: 1 });
  assert.match(await run(box, ["stop"]), /crashed lane was stopped/);
  assert.match(await run(box, ["report"]), /nothing needs you/);
  const second = await first.restart("SIGKILL", { byId: true });
  await done(second);
  assert.deepEqual([await scheduled(second), box.journal("revived")], [[], []]);

  second.send("/loop FAILS");
  await second.event("failure");
  assert.match(await run(box, ["stop"]), /It is stopped/);
  await second.until("the watcher to leave", () => watchers(box).length === 0);
  assert.deepEqual([second.lane().outage, box.journal("revived")], [undefined, []]);
});
