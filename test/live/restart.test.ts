// Claude Code dies or is closed, and is started again with --continue.
import * as fs from "node:fs";
import { bash, cronCreate, FULL, goalChecker, latch, model, own, steps } from "../harness/model.ts";
import { OLD_CLAUDE, until, versionOf } from "../harness/scratch.ts";
import { confirmExit, installed, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const rounds = (session) => session.requests.filter(({ news }) => own(news).includes("<command-name>/loop"));
const lanesOf = async (box) => {
  const { code, stdout } = await box.cli(["status", "--json"]);
  return { code, lanes: JSON.parse(stdout).nodes[0].lanes };
};

for (const [driver, signal, claude] of [["mod", "SIGKILL"], ["clear", "SIGTERM"], ["mod", "SIGKILL", OLD_CLAUDE]]) {
  const name = `${signal}, with ${driver} on ${versionOf(claude)}`;
  test(
    `a crash is reported, and a resume brings the loop and its pause back once: ${name}`,
    { needs, claude },
    async (box) => {
      const first = await installed(box, ["--driver", driver]);
      await first.turn("/loop work");
      await box.cli(["pause", "2h"]);
      await first.end(signal);
      const crash = await until("the report", () => box.journal("report")[0], { seconds: 10 });
      const resume = `claude --resume ${first.lane().place.session} --permission-mode acceptEdits`;
      assert.match(crash.text, new RegExp(`has died.*\`cd ${box.project}\` .*\`${resume}\``));
      const { code, lanes } = await lanesOf(box);
      assert.deepEqual([code, lanes.map(({ stuck, phase }) => [stuck, phase])], [1, [[true, "crashed"]]]);

      const session = await first.restart(undefined, { byId: true });
      await session.request("<command-args>carry on");
      await session.event("stop");
      await session.told("recovered", ["crashed"]);
      assert.deepEqual((await lanesOf(box)).lanes.map(({ stuck, phase }) => [stuck, phase]), [[false, "paused"]]);
      await session.turn("a directive");
      assert.deepEqual([rounds(session).length, session.loops().length], [2, 1]);
      assert.equal(box.journal("report").length, 1);
    },
  );
}

test(
  "after /exit there is a line in the journal, no alarm, and no self-paced loop at the next start",
  { needs },
  async (box) => {
    const first = await installed(box, []);
    await first.turn("/loop work");
    first.send("/exit");
    await confirmExit(first);
    await until("the exit", () => box.journal("exit")[0] && watchers(box).length === 0);
    assert.deepEqual(await lanesOf(box), { code: 0, lanes: [] });
    const session = await first.restart(undefined, { byId: true });
    await session.turn("hello");
    assert.deepEqual([rounds(session).length, session.loops(), watchers(box), box.journal("report")], [1, [], [], []]);
  },
);

for (const [driver, command] of [["mod", "/compact"], ["clear", "/clear"]]) {
  test(`a crash just after a clear by ${driver} loses neither the handoff nor the loop`, { needs }, async (box) => {
    const first = await installed(box, ["--driver", driver]);
    first.send(`/loop work ${FULL}`);
    await first.event("cleared");
    await first.until("the new transcript", () => box.read(first.lane().place.transcript)?.includes(command));
    const session = await first.restart("SIGKILL", { byId: driver === "mod" });
    assert.match((await session.request("<command-args>carry on")).all, /Handoff number 1/);
  });
}

test("a goal goes on after a crash", { needs }, async (box) => {
  let resumed = false;
  const script = model((view) => view.first || resumed ? undefined : latch());
  const first = await installed(box, [], script, { aside: goalChecker(() => resumed) });
  first.send("/goal finish");
  await first.until("its second step", () => first.requests[1]);
  resumed = true;
  const session = await first.restart("SIGKILL");

  await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
});

const LONG = `CHECK 배포 상태\n${"a line of the cron's prompt\n".repeat(80)}THE END`;

for (const [driver, claude] of [["mod"], ["clear", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(
    `crons from before a clear are back once after each restart, whole, with ${name}`,
    { needs, claude },
    async (box) => {
      const search = { tool: "ToolSearch", input: { query: "select:CronCreate,CronDelete,CronList" } };
      const making = steps("MAKE", [search, cronCreate(LONG), cronCreate("DOOMED")]);
      const later = steps("LATER", [search, cronCreate("MADE-AFTER")]);
      const listing = steps("LIST", [search, { tool: "CronList", input: {} }]);

      const script = model((view) => {
        const id = /DELETE (\w+)/.exec(own(view.news))?.[1];
        if (id) return { tool: "CronDelete", input: { id } };
        return making(view) ?? later(view) ?? listing(view);
      });
      let session = await installed(box, ["--driver", driver], script);
      session.send(`MAKE ${FULL}`);
      await session.event("cleared");
      await session.turn("LATER");
      await session.turn(`DELETE ${session.lane().crons.find(({ prompt }) => prompt === "DOOMED").id}`);

      for (const restart of [1, 2]) {
        const count = session.requests.length;
        session = await session.restart("SIGKILL");
        await session.until("the crons", () => !session.lane().isSyncOwed);
        assert.equal(session.requests.length, count, `restart ${restart} needs no model`);
        await session.idle();
        await session.turn("LIST");
        const listed = session.requests.at(-1).news;
        assert.deepEqual([/CHECK/g, /MADE-AFTER/g, /DOOMED/g].map((name) => listed.match(name)?.length), [
          1,
          1,
          undefined,
        ]);
        assert.deepEqual(session.lane().crons.map(({ prompt }) => prompt).sort(), [LONG, "MADE-AFTER"]);
      }
      assert.deepEqual(box.journal("report").filter(({ reason }) => reason !== "crashed"), []);
    },
  );
}

test("a session keeps its model through a clear and a crash before the next round", { needs }, async (box) => {
  const first = await installed(box, [], model(), { args: ["--model", "claude-sonnet-5"] });
  first.send(`/loop work ${FULL}`);
  await first.event("cleared");
  await first.until(
    "the clear on disk",
    () => box.read(first.lane().place.transcript).includes("cleared the context at"),
  );
  await first.end("SIGKILL");
  const session = await startSession(box, model(), { resuming: ["--resume", first.lane().place.session] });
  assert.equal((await session.request("<command-args>carry on")).model, "claude-sonnet-5");
});

test("after a crash the model is told where it was, and which background tasks have ended", { needs }, async (box) => {
  fs.mkdirSync(`${box.project}/wt`);
  const script = model(
    steps("SET-UP", [bash("cd wt"), bash(`while [ -e ${box.root} ]; do sleep 1; done`, { run_in_background: true })]),
  );
  const first = await installed(box, [], script, { args: ["--allowedTools", "Bash"] });
  for (const text of ["/loop work", "SET-UP"]) await first.turn(text);
  await first.until(
    "the turn on disk",
    () => box.read(first.lane().place.transcript).includes("running in background"),
  );
  const session = await first.restart("SIGKILL", { byId: true });
  const { news } = await session.request("<command-args>carry on");
  assert.ok(news.includes(`worked in ${box.project}/wt. This one starts in ${box.project}: go back`), news);
  assert.match(news, /background tasks ended with it:\n\w+ \w+: Work/);
});

test("after a crash the model is told where the user's earlier words are now", { needs }, async (box) => {
  const first = await installed(box, []);
  await first.turn("A RULE");
  first.send(`/loop work ${FULL}`);
  await first.event("cleared");
  await first.turn("go on");
  const second = await first.restart("SIGKILL", { byId: true });
  const { all } = await second.request("what the user said earlier is kept in");
  assert.match(box.read(/earlier is kept in (\/.*\.md)/.exec(all)[1]), /A RULE/);
});
