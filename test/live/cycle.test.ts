import { FULL, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

for (
  const [driver, taken, claude] of [["mod", "mod"], ["tmux", "tmux"], ["auto", "mod"], ["auto", "tmux", OLD_CLAUDE]]
) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(
    `a loop that only reschedules is asked, cleared and handed on, with ${name}`,
    { needs, claude, everyRuntime: true, essential: true },
    async (box) => {
      const session = await installed(box, ["--driver", driver]);
      const first = await session.turn("/loop OLD-WORK ctx=299000");
      assert.match(first.news, /cleared at 30%\. Rewrite the handoff .*same step as .*ScheduleWakeup/);
      assert.deepEqual(session.journal("stop").map(({ reason }) => reason), ["below"]);

      session.send(`/loop more ${FULL}`);
      const cleared = await session.event("cleared");
      assert.deepEqual(session.journal("stop").map(({ action }) => action), ["pass", "ask", "clear"]);
      assert.deepEqual(session.journal("sent").map(({ reason }) => reason), [taken]);
      assert.equal(box.read(cleared.handoff), "Handoff number 1.");

      await session.idle();
      const next = await session.turn("NEW-WORK");
      assert.match(next.all, /<handoff>\nHandoff number 1\.\n<\/handoff>/);
      assert.match(next.all, /prompt is this loop's next round/);
      assert.doesNotMatch(own(next.all), /OLD-WORK|next step/);
      assert.equal((await session.turn("again")).all.match(/Handoff number/g).length, 1);
      assert.equal(session.lane().crons.length, 1);
      assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), undefined);
      assert.equal(box.read(box.marker), undefined);
      assert.deepEqual(session.journal("report"), []);
      assert.doesNotMatch(session.screen(), /error/i);
    },
  );
}

test(
  "the marker driver tells the user, and a /clear typed for it is ours",
  { needs, everyRuntime: true },
  async (box) => {
    const session = await installed(box, ["--driver", "marker"]);
    await session.turn(`/loop work ${FULL}`);
    await session.until("the message", () => /Type\s+\/clear/.test(session.screen()));
    assert.ok(box.read(box.marker));
    session.send("/clear");
    await session.event("cleared");
    assert.equal(box.read(box.marker), undefined);
    assert.match((await session.turn("next")).all, /Handoff number 1/);
  },
);

test("a /clear that the user types with no request open stays plain", { needs }, async (box) => {
  const script = model((view) => view.news.includes("write it") ? writeHandoff(view, "Unused.") : undefined);
  const session = await installed(box, ["--scope", "all"], script);
  await session.turn("write it");
  session.send("/clear");
  await session.event("start", 2);
  assert.doesNotMatch((await session.turn("next")).all, /Unused/);
});
