// Claude Code ends under a loop or a goal, and the same work is started again with a plain `claude`.
import { goalChecker, latch, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, until, versionOf } from "../harness/scratch.ts";
import { confirmExit, installed, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const writing = model((view) => {
  if (view.afterTool === "ScheduleWakeup") return writeHandoff(view, "Item 7 is next.");
  if (own(view.news).includes("HALT")) return { tool: "ScheduleWakeup", input: { stop: true } };
});
const briefings = ({ all }) => all.match(/<handoff>\nItem 7 is next/g)?.length ?? 0;

async function exit(box, session) {
  session.send("/exit");
  await confirmExit(session);
  await until("the exit", () => box.journal("exit")[0]);
  await session.end();
}

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);
  test(`the same loop after a crash is briefed once, closes the crash, and has no twin, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    const dead = await installed(box, [], writing);
    await dead.turn("A RULE");
    await dead.turn("/loop work");
    const { session: id } = dead.lane().place;
    await dead.end("SIGKILL");
    await until("the report", () => box.journal("report")[0], { seconds: 15 });

    const session = await startSession(box, writing);
    assert.match((await session.turn("/loop  work")).all, /\nA RULE\n[^]*left unfinished[^]*Item 7 is next/);
    assert.equal(briefings(await session.turn("/loop work")), 1);
    assert.deepEqual(session.reasons("recovered"), ["crashed"]);
    assert.equal((await box.cli(["status"])).code, 0);
    assert.match((await box.cli(["report"])).stdout, /nothing needs you/);

    const resumed = await startSession(box, writing, { resuming: ["--resume", id] });
    await resumed.turn("hello");
    assert.deepEqual([resumed.requests.length, resumed.loops(), watchers(box).length], [1, [], 1]);
  });
}

test(
  "after /exit the same loop is briefed, but not another loop, another project or a live lane's",
  { needs },
  async (box) => {
    const elsewhere = await installed(box, [], writing, { project: `${box.root}/elsewhere` });
    const dead = await startSession(box, writing);
    await dead.turn("/loop work");
    const [twin, other] = [await startSession(box, writing), await startSession(box, writing)];
    assert.equal(briefings(await twin.turn("/loop work")), 0);
    await exit(box, dead);
    assert.equal(briefings(await elsewhere.turn("/loop work")), 0);
    assert.equal(briefings(await other.turn("/loop something else")), 0);
    assert.equal(briefings(await (await startSession(box, writing)).turn("/loop work")), 1);
  },
);

test("work that had ended, or was left more than a week ago, is not taken over", { needs }, async (box) => {
  const ended = await installed(box, [], writing);
  await ended.turn("/loop work");
  await ended.turn("HALT");
  await ended.end("SIGKILL");
  const old = await startSession(box, writing);
  assert.equal(briefings(await old.turn("/loop work")), 0);
  await old.end("SIGKILL");
  await until("the watcher to leave", () => old.lane().end && watchers(box).length === 0);
  const lane = old.lane();
  box.write(`${box.dirs.state}/lanes/${old.pid}/lane.json`, {
    ...lane,
    end: { ...lane.end, at: Date.now() - 8 * 86_400_000 },
  });
  assert.equal(briefings(await (await startSession(box, writing)).turn("/loop work")), 0);
});

test("the same goal after a crash is briefed", { needs }, async (box) => {
  const script = model((view) => view.first ? writeHandoff(view, "Item 7 is next.") : latch());
  const dead = await installed(box, [], script, { aside: goalChecker(() => false) });
  dead.send("/goal all tests pass");
  await dead.until("the handoff", () => dead.requests[1]);
  await dead.end("SIGKILL");
  const session = await startSession(box, model(), { aside: goalChecker(() => true) });
  assert.equal(briefings(await session.turn("/goal all tests pass")), 1);
});
