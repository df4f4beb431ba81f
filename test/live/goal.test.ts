import { keysFor } from "../../lib/claude/keys.ts";
import { FULL, goalChecker, isAsk, latch, model, own } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { enterShellMode, installed, LEAVE_SHELL_MODE, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const AWKWARD_GOALS = ["deploy returns :ok", "copy to C:\\out\\"];
const GOAL = 'all tests pass; "모든 것" @done\nand the second line too';
const goalsSet = (session) => session.requests.filter(({ news }) => news.includes("<command-name>/goal"));

for (const claude of [undefined, OLD_CLAUDE]) {
  const name = `tmux on ${versionOf(claude)}`;
  test(`an unmet goal is handed off, cleared and set again, twice, with ${name}`, { needs, claude }, async (box) => {
    const sessions = new Set();
    const script = model((view) => {
      sessions.add(view.session);
      if (!isAsk(view)) return { text: "Working.", tokens: view.first || sessions.size > 2 ? 30_000 : 310_000 };
    }, { tokens: 310_000 });
    const aside = goalChecker(() => sessions.size > 2);
    const session = await installed(box, ["--driver", "tmux"], script, { aside });
    session.send(`/goal ${GOAL}`);
    await session.event("cleared", 2);
    await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
    await session.until("the worker to leave", () => workers(box).length === 0);

    assert.equal(goalsSet(session).length, 3);
    for (const [index, { all, first }] of goalsSet(session).entries()) {
      assert.ok(first && own(all).includes(`<command-args>${GOAL}</command-args>`), all.slice(-1500));
      if (index > 0) assert.ok(all.includes(`Handoff number ${index}.`));
    }
    assert.deepEqual(session.journal("report"), []);
  });
}

for (const claude of [undefined, OLD_CLAUDE]) {
  test(`tmux sets a goal again as it was, though the box acts on its end, on ${versionOf(claude)}`, {
    needs,
    claude,
  }, async (box) => {
    const script = model((view) =>
      isAsk(view) ? undefined : { text: "Working.", tokens: view.first ? 30_000 : 310_000 }
    );
    const aside = goalChecker(() => session.journal("cleared").length > cleared);
    let cleared = 0;
    const session = await installed(box, ["--driver", "tmux"], script, { aside });
    for (const goal of AWKWARD_GOALS) {
      session.paste(keysFor(`/goal ${goal}`));
      await session.event("goal", cleared + 1);
      await session.until("the worker to leave", () => workers(box).length === 0);
      const [first, again] = goalsSet(session).slice(cleared++ * 2);
      assert.notEqual(first.session, again.session);
      assert.ok(own(again.all).includes(`<command-args>${goal}</command-args>`), again.all.slice(-1500));
    }
  });
}

test("the mod keeps an unmet goal through two clears, and it goes on once after each", { needs }, async (box) => {
  const clears = () => session.journal("cleared").length;
  const script = model((view) => {
    if (!isAsk(view)) return { text: "Working.", tokens: view.first || clears() >= 2 ? 30_000 : 310_000 };
  }, { tokens: 310_000 });
  const session = await installed(box, ["--driver", "mod"], script, { aside: goalChecker(() => clears() >= 2) });
  session.send(`/goal ${GOAL}`);
  await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
  await session.until("the worker to leave", () => workers(box).length === 0);
  const [, ...goingOn] = session.requests.filter(({ first }) => first);
  assert.deepEqual([goalsSet(session).length, goingOn.length, session.journal("report")], [1, 2, []]);
  for (const [index, { all }] of goingOn.entries()) {
    assert.equal(own(all).match(/go on with the goal/g).length, 1);
    assert.ok(all.includes(`Handoff number ${index + 1}.`) && all.includes(GOAL));
  }
});

test("a goal that is met in the handoff's own turn is not set again", { needs }, async (box) => {
  let written = false;
  const script = model((view) => void (written ||= view.afterTool === "Write"));
  // Under the default scope it is cleared only if our hook runs before the goal's own.
  const flags = ["--scope", "all", "--driver", "tmux"];
  const session = await installed(box, flags, script, { aside: goalChecker(() => written) });
  session.send(`/goal finish ${FULL}`);
  await session.event("cleared");
  await session.until("the worker to leave", () => workers(box).length === 0);
  await session.idle();
  assert.equal(goalsSet(session).length, 1);
});

/** Brings a goal to a request that shell mode holds up. The goal is met once `state.met` is set. */
async function heldGoal(box, flags) {
  const [written, go, state] = [latch(), latch(), { met: false }];
  const script = model(async (view) => void (view.afterTool === "Write" && (written.open(), await go)));
  const session = await installed(box, ["--driver", "tmux", ...flags], script, { aside: goalChecker(() => state.met) });
  session.send(`/goal finish ${FULL}`);
  await written;
  await enterShellMode(session);
  go.open();
  await session.event("waiting");
  return { session, state };
}

test("a goal that someone removes while the clear waits stays removed", { needs }, async (box) => {
  const { session } = await heldGoal(box, []);
  session.paste(`${LEAVE_SHELL_MODE}/goal clear\r`);
  await session.event("cleared");
  await session.until("the worker to leave", () => workers(box).length === 0);
  await session.idle();
  assert.equal(goalsSet(session).filter(({ first }) => first).length, 1);
});

for (
  const [why, flags, act] of [["is overdue", ["--stall-after", "2s"]], ["is paused", [], ["pause"]], [
    "is uninstalled",
    [],
    ["uninstall"],
  ]]
) {
  test(`a goal is not left paused when its clear ${why}`, { needs }, async (box) => {
    const { session, state } = await heldGoal(box, flags);
    const acting = act && box.cli(act);
    await session.event("withdrawn");
    state.met = true;
    session.paste(LEAVE_SHELL_MODE);
    assert.ok(!(await session.request("go on with the goal")).first);
    if (act) assert.equal((await acting).code, 0);
    await session.until("the worker to leave", () => workers(box).length === 0);
    assert.equal(session.requests.filter(({ news }) => news.includes("go on with the goal")).length, 1);
  });
}

test("an uninstall that cannot set a held goal going says so", { needs, together: true }, async (box) => {
  await heldGoal(box, []);
  assert.match((await box.cli(["uninstall"])).stdout, /The goal of lane \d+.*could not be started again/s);
});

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
