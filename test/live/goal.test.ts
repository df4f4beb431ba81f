import { FULL, goalChecker, HANDOFF, isAsk, latch, model, own } from "../harness/model.ts";
import { CLAUDE, OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const GOAL = 'all tests pass; "모든 것" @done in C:\\out\\\nand the second line returns :ok as well';
const goalsSet = (session) => session.requests.filter(({ news }) => own(news).includes("<command-name>/goal"));
const noWatcher = (box, session) => session.until("the watcher to leave", () => watchers(box).length === 0);

for (const [driver, claude] of [["mod", CLAUDE], ["clear", CLAUDE], ["mod", OLD_CLAUDE], ["clear", OLD_CLAUDE]]) {
  const name = `an unmet goal is handed off, cleared and set going again, twice, with ${driver} on ${
    versionOf(claude)
  }`;
  test(name, { needs, claude }, async (box) => {
    const clears = () => session.journal("cleared").length;
    const script = model((view) => {
      if (!isAsk(view)) return { text: "Working.", tokens: view.first || clears() >= 2 ? 30_000 : 310_000 };
    }, { tokens: 310_000 });
    const session = await installed(box, ["--driver", driver], script, { aside: goalChecker(() => clears() >= 2) });
    session.send(`/goal ${GOAL}`);
    await session.told("ended", ["goal-met"]);
    await noWatcher(box, session);
    assert.deepEqual([goalsSet(session).length, clears(), session.reasons()], [3, 2, []]);
    for (const [index, { all, first }] of goalsSet(session).entries()) {
      assert.ok(first && own(all).includes(`<command-args>${GOAL}</command-args>`), all.slice(-1500));
      if (index > 0) assert.ok(all.includes(`Handoff number ${index}.`));
    }
  });
}

for (const driver of ["mod", "clear"]) {
  test(`a goal that is met in the handoff's own turn is not set again, with ${driver}`, { needs }, async (box) => {
    let written = false;
    const script = model((view) => void (written ||= view.afterTool === HANDOFF));
    const flags = ["--scope", "all", "--driver", driver];
    const session = await installed(box, flags, script, { aside: goalChecker(() => written) });
    session.send(`/goal finish ${FULL}`);
    await session.event("cleared");
    await session.told("ended", ["goal-met"]);
    await noWatcher(box, session);
    assert.equal(goalsSet(session).length, 1);
  });
}

/** Brings a goal to a marker that no script reads. The goal is met once `state.met` is set. */
async function heldGoal(box, flags) {
  const state = { met: false };
  const session = await installed(box, ["--driver", "marker", ...flags], model(), {
    aside: goalChecker(() => state.met),
  });
  session.send(`/goal finish ${FULL}`);
  await session.until("the goal to be held", () => session.lane().clear?.waitsFor === "script" && !session.lane().turn);
  state.met = true;
  return session;
}

test("a goal that someone removes while the clear waits stays removed", { needs }, async (box) => {
  const session = await heldGoal(box, []);
  session.send("/goal clear");
  await session.told("ended", ["goal-removed"]);
  session.send("/clear");
  await session.event("cleared");
  await noWatcher(box, session);
  assert.equal(goalsSet(session).filter(({ news }) => news.includes("<command-args>finish")).length, 1);
});

const LETTING_GO = [["is overdue", ["--stall-after", "2s"]], ["is paused", [], ["pause"]], ["is uninstalled", [], [
  "uninstall",
]]];
for (const [why, flags, command] of LETTING_GO) {
  test(`a goal is not left paused when its clear ${why}`, { needs }, async (box) => {
    const session = await heldGoal(box, [...flags]);
    if (command) assert.doesNotMatch(await run(box, command), /could not be started/);
    await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
    assert.ok(goalsSet(session).length === 2 && !goalsSet(session)[1].first);
    if (command) assert.equal(box.read(box.marker), undefined);
  });
}

test("a goal that someone interrupts is reported, and not started again", { needs }, async (box) => {
  const session = await installed(box, ["--stall-after", "1s"], model(() => latch()), {
    aside: goalChecker(() => false),
  });
  session.send("/goal finish");
  await session.request("finish");
  session.keys("Escape");
  assert.equal((await session.event("report")).reason, "goal-paused");
  assert.equal(session.requests.length, 1);
});

test("a goal goes on after a clear, and a crash before its next Stop", { needs }, async (box) => {
  let isResumed = false;
  const script = model(({ all }) => all.includes("cleared the context") && !isResumed ? latch() : undefined);
  const first = await installed(box, [], script, { aside: goalChecker(() => isResumed && goalsSet(first).length > 2) });
  first.send(`/goal finish ${FULL}`);
  await first.until("the goal to be set again", () => goalsSet(first)[1]);
  await first.until(
    "the clear on disk",
    () => box.read(first.lane().place.transcript).includes("Handoff number 1.\\n</"),
  );
  isResumed = true;
  const session = await first.restart("SIGKILL", { byId: true });
  await session.told("ended", ["goal-met"]);
  assert.match(goalsSet(session)[2].all, /Handoff number 1/);
});
