import { FULL, model, own, writeHandoff } from "../harness/model.ts";
import { CLAUDE, OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, pendingClear, typeDraft } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

for (const claude of [CLAUDE, OLD_CLAUDE]) {
  for (const [driver, taken] of [["auto", "mod"], ["clear", "clear"]]) {
    const name = `a loop that only reschedules is asked, cleared and handed on, with ${driver} on ${versionOf(claude)}`;
    test(name, { needs, claude, everyRuntime: true }, async (box) => {
      const session = await installed(box, ["--driver", driver]);
      const first = await session.turn("/loop OLD-WORK ctx=299000");
      assert.match(first.news, /cleared at 300k\. Call the handoff tool in the same step as .*ScheduleWakeup/);
      await session.told("stop", ["below"]);

      session.send(`/loop more ${FULL}`);
      const cleared = await session.event("cleared");
      assert.deepEqual(session.journal("stop").map(({ action }) => action), ["pass", "ask", "clear"]);
      assert.deepEqual([session.reasons("sent"), cleared.tokens], [[taken], 310_000]);
      assert.equal(box.read(cleared.handoff), "Handoff number 1.");

      await session.idle();
      const next = await session.turn("NEW-WORK");
      assert.ok(next.first);
      assert.equal(next.session === first.session, taken === "mod");
      assert.match(next.all, /<handoff>\nHandoff number 1\.\n<\/handoff>/);
      assert.match(next.all, /prompt is its next round/);
      assert.doesNotMatch(own(next.all), /OLD-WORK|next step/);
      assert.equal((await session.turn("again")).all.match(/Handoff number/g).length, 1);
      assert.deepEqual(await session.scheduled(), ["/loop carry on"]);
      assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), undefined);
      assert.equal(box.read(box.marker), undefined);
      assert.deepEqual([session.reasons(), session.reasons("fallback")], [[], []]);
      assert.doesNotMatch(session.screen(), /error/i);
    });
  }
}

test(
  "the marker driver tells the user, and a /clear typed for it is ours",
  { needs, everyRuntime: true },
  async (box) => {
    const session = await installed(box, ["--driver", "marker"]);
    await session.turn(`/loop work ${FULL}`);
    await session.until("the message", () => /Type\s+\/clear/.test(session.screen()));
    assert.equal(box.read(box.marker), `${session.pid}\n`);
    session.send("/clear");
    await session.event("cleared");
    assert.equal(box.read(box.marker), undefined);
    assert.match((await session.turn("next")).all, /Handoff number 1/);
  },
);

test("a /clear that the user types with no loop and no clear due stays plain", { needs }, async (box) => {
  const script = model((view) => view.news.includes("write it") ? writeHandoff(view, "Unused.") : undefined);
  const session = await installed(box, ["--scope", "all"], script);
  await session.turn("write it");
  session.send("/clear");
  assert.equal(box.read((await session.event("start", 2)).handoff), "Unused.");
  assert.doesNotMatch((await session.turn("next")).all, /Unused/);
});

for (const driver of ["mod", "clear"]) {
  test(`it clears around a draft, and leaves that as it was, with ${driver}`, { needs }, async (box) => {
    const session = await pendingClear(box, typeDraft, { flags: ["--driver", driver] });
    await session.event("cleared");
    await session.until("the draft", () => session.draft() === "half typed");
  });
}

test("an interactive session that has inherited the variables of a script cycles", { needs }, async (box) => {
  const env = {
    CLAUDE_CODE_ENTRYPOINT: "sdk-cli",
    CLAUDE_CODE_SESSION_ATTENDED: "0",
    CLAUDE_PID: "1",
    CLAUDECODE: "1",
  };
  const session = await installed(box, [], undefined, { env });
  session.send(`/loop work ${FULL}`);
  assert.equal((await session.event("cleared")).lane, `${session.pid}`);
});

test("a threshold in a project's env counts for that project, also when it is edited", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("/loop work ctx=70000");
  box.write(`${box.project}/.claude/settings.json`, { env: { NEXT_CYCLE_THRESHOLD: "60k" } });
  await session.until("the clear", async () => session.journal("cleared")[0] ?? void await session.turn("ping"));
  assert.equal(session.lane().place.variables.NEXT_CYCLE_THRESHOLD, "60k");
});
