import * as fs from "node:fs";
import { FULL, goalChecker, isAsk, latch, model, own, writeHandoff } from "../harness/model.ts";
import { released, RELEASES } from "../harness/release.ts";
import { processes } from "../harness/scratch.ts";
import { pendingClear, run, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor } from "../setup/helpers.ts";

const needs = ["tmux", "git", "tar"];

const laneDir = (box, { pid }) => `${box.dirs.state}/lanes/${pid}`;

/** Waits until the new mod has the lane, and nothing of the old release is left: no worker, state, hook or key. */
async function movedOver(box, session, { wasInTurn } = {}) {
  const isOld = ({ args }) => args.includes("worker.ts") && args.includes(box.dirs.state);
  await session.until("the new mod", () => session.lane()?.view.at > 0);
  await session.until("the old worker to leave", () => !processes().some(isOld) && watchers(box).length === 1);
  assert.deepEqual(fs.readdirSync(laneDir(box, session)).filter((name) => /^(\d|lane-|prompts)/.test(name)), []);
  // The session's allow rule stays for as long as the installer cannot see that it has the new mod.
  if (wasInTurn) await box.install();
  const { hooks, permissions } = box.json(box.settingsPath);
  const keys = box.read(`${box.dirs.claude}/keybindings.json`);
  assert.deepEqual([Object.keys(hooks), permissions, keys], [["Stop"], undefined, undefined]);
}

/** Fills the context, and sees the `count`th clear through. */
async function clear(session, count) {
  await session.turn(`/loop OLD-WORK ${FULL}`);
  const cleared = await session.event("cleared", count);
  await session.idle();
  return cleared;
}

/** Checks that the next request has that handoff alone, and gives its text. */
async function assertBriefed(session, count) {
  const { all } = await session.turn("NEW-WORK");
  assert.deepEqual(
    all.match(/Handoff number \d+/g),
    [`Handoff number ${count}`],
    `${session.screen()}${session.journal().map(({ ts, text }) => `${ts} ${text}`).join("\n")}`,
  );
  assert.doesNotMatch(own(all), /OLD-WORK/);
  return all;
}

for (const [version, driver] of [["0.1.0", "auto"], ["0.2.0", "tmux"], ["0.3.0", "auto"]]) {
  test(`a loop cycles under ${version}, is upgraded, and cycles again`, { needs, everyRuntime: true }, async (box) => {
    const journalText = () => box.read(`${box.dirs.state}/journal.jsonl`);
    const flags = ["--driver", driver, "--threshold", "25%", "--max-clears-per-hour", "9"];
    await box.install(flags, { from: released(box, version) });
    const session = await startSession(box);
    await session.turn("A RULE");
    const first = await clear(session, 1);
    const before = { config: box.read(box.configPath), journal: journalText() };

    assert.match((await box.install()).stdout, /is upgraded/);
    await movedOver(box, session);
    await assertBriefed(session, 1);
    const second = await clear(session, 2);
    const briefed = await assertBriefed(session, 2);
    // Release 0.1.0 kept no words across a clear.
    if (version !== "0.1.0") assert.match(briefed, /<asked[^>]*>\nA RULE\n/);

    assert.equal(box.read(box.configPath), before.config.replace("tmux", "clear"));
    assert.deepEqual([session.lane().clears.length, session.loops().length], [2, 1]);
    assert.ok(journalText().startsWith(before.journal));
    assert.equal(box.journal().length, journalText().trimEnd().split("\n").length);
    assert.deepEqual(session.journal("report"), []);
    assert.deepEqual([first, second].map(({ handoff }) => box.read(handoff)), [
      "Handoff number 1.",
      "Handoff number 2.",
    ]);
  });
}

test("a queued job, a pause and a timed stop of 0.3.0 hold after an upgrade in a turn", { needs }, async (box) => {
  const from = released(box, "0.3.0");
  await box.install([], { from });
  const held = latch();
  const session = await startSession(box, model(({ news }) => own(news).includes("SLOW") ? held : undefined));
  await session.turn("/loop work");
  session.send("SLOW");
  await session.request("SLOW");
  await run(box, ["stop", "8h"], { from });
  await run(box, ["pause", "2h"], { from });
  await run(box, ["send", "JOB-1", "--wait", "0"], { from, code: 3 });

  await box.install();
  held.open();
  await movedOver(box, session, { wasInTurn: true });
  await session.request("JOB-1");
  await session.idle();
  const hoursTo = (time) => Math.round((time - Date.now()) / 3_600_000);
  assert.deepEqual([hoursTo(session.lane().pause.until), hoursTo(session.lane().stopAt)], [2, 8]);
  assert.deepEqual([await session.scheduled(), session.runs("JOB-1")], [["/loop carry on"], 1]);
  assert.deepEqual(session.journal("report"), []);
});

test("a write to the old handoff path opens no dialog, in the upgrade's turn and after it", { needs }, async (box) => {
  await box.install([], { from: released(box, "0.3.0") });
  const upgraded = latch();
  // This model never uses the handoff tool.
  let [oldAsk, count] = [undefined, 0];
  const script = async (view) => {
    if (!isAsk(view)) return;
    oldAsk ??= view;
    await upgraded;
    return writeHandoff(oldAsk, `Handoff number ${++count}.`);
  };
  const session = await startSession(box, model(script));
  session.send(`/loop OLD-WORK ${FULL}`);
  await session.request(`${laneDir(box, session)}/next-cycle.md`);
  await box.install();
  upgraded.open();
  assert.equal(box.read((await session.event("cleared")).handoff), `Handoff number ${count}.`);
  await movedOver(box, session, { wasInTurn: true });
  await assertBriefed(session, count);

  const { handoff } = await clear(session, 2);
  assert.equal(box.read(handoff), `Handoff number ${count}.`);
  assert.deepEqual(
    new Set(session.requests.flatMap(({ afterTool }) => afterTool ?? [])),
    new Set(["ScheduleWakeup", "Write"]),
  );
  assert.deepEqual([session.loops().length, session.journal("report")], [1, []]);
});

test("a goal that is upgraded from 0.3.0 in its one long turn is cleared, and goes on", { needs }, async (box) => {
  await box.install([], { from: released(box, "0.3.0") });
  const upgraded = latch();
  const isCleared = () => session.requests.some(({ all }) => all.includes("<handoff>\nHandoff number"));
  const script = model(async () => {
    if (session.requests.length > 1) await upgraded;
  });
  const growing = async (view) => ({
    ...await script(view),
    tokens: session.requests.length > 1 && !isCleared() ? 310_000 : 20_000,
  });
  const session = await startSession(box, growing, { aside: goalChecker(isCleared) });
  session.send("/goal finish it");
  await session.until("the goal to go on", () => session.requests[1]);
  await box.install();
  upgraded.open();
  await session.event("cleared");
  await session.until("the goal to be met", () => session.reasons("ended").includes("goal-met"));
  assert.equal(session.reasons("stop").filter((reason) => reason === "driver").length, 1, "one Stop had no mod");
  assert.deepEqual(session.journal("report"), []);
});

for (const version of Object.keys(RELEASES)) {
  test(`a marker that ${version} has made gets its briefing after an upgrade`, { needs }, async (box) => {
    await box.install(["--driver", "marker"], { from: released(box, version) });
    const session = await startSession(box);
    await session.turn(`/loop OLD-WORK ${FULL}`);
    await session.event("sent");
    await box.install();
    await movedOver(box, session);
    session.send("/clear");
    await session.event("cleared");
    await assertBriefed(session, 1);
    assert.deepEqual([session.loops().length, box.read(box.marker)], [1, undefined]);
  });
}

test("a clear that 0.3.0 has waited with comes after an upgrade", { needs }, async (box) => {
  await box.install(["--driver", "tmux"], { from: released(box, "0.3.0") });
  // That driver typed nothing while the input box was in shell mode.
  const enterShellMode = async (session) => {
    session.keys("!");
    await session.until("shell mode", () => session.draft() === undefined);
  };
  const session = await pendingClear(box, enterShellMode, { install: false });
  await session.event("waiting");
  await box.install();
  assert.match(box.read((await session.event("cleared")).handoff), /^Handoff number/);
  await movedOver(box, session);
  assert.deepEqual([session.loops().length, session.journal("report")], [1, []]);
});

test(
  "a session that ran before the first install is named, and cycles after /reload-plugins",
  { needs },
  async (box) => {
    const session = await startSession(box);
    await session.turn("/loop work");
    assert.match((await box.install()).stdout, /is not cleared until it loads the mod.*\/reload-plugins/s);
    assert.match(await doctor(box, 1), /fail lane \d+: .*\/reload-plugins/);
    session.send("/reload-plugins");
    await session.event("start");
    await doctor(box, 0);
    // Claude Code reads a changed settings.json a second or two later.
    await session.until("the hook", async () => session.journal("stop")[0] ?? void await session.turn("ping"));
    await clear(session, 1);
    await assertBriefed(session, 1);
  },
);

test("an upgrade that changes the mod between the handoff and its Stop lets the clear come", { needs }, async (box) => {
  const from = box.clone();
  box.write(`${from}/hooks/register.ts`, `${box.read(`${from}/hooks/register.ts`)}// A later version.\n`);
  const session = await pendingClear(
    box,
    async () => assert.match((await box.install([], { from })).stdout, /upgraded/),
  );
  await session.event("cleared");
  await assertBriefed(session, 1);
});

test("a command from a newer clone leaves the lanes to the installed copy", { needs }, async (box) => {
  await box.install([], { from: released(box, "0.2.0") });
  const session = await startSession(box);
  await session.turn("/loop work");
  for (const verb of ["pause", "status", "report"]) {
    assert.match(await run(box, [verb], { code: 1 }), /too old.*install/s);
  }
  assert.equal(session.lane(), undefined);
});
