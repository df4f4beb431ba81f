// These wait for Claude Code's own scheduler, whose least step is a minute.
import { cronCreate, FULL, isAsk, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, until, versionOf } from "../harness/scratch.ts";
import { installed, run } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const options = { needs: ["tmux"], together: true };

test("a wake-up that was pending at the clear fires in the new session, as exactly one loop", options, async (box) => {
  const session = await installed(box, [], model(undefined, { delaySeconds: 60 }));
  session.send(`/loop OLD-WORK ${FULL}`);
  await session.event("cleared");
  const round = await session.request("<command-args>carry on", 180);
  assert.ok(round.first);
  assert.match(round.all, /Handoff number 1/);
  assert.doesNotMatch(own(round.all), /OLD-WORK/);
  await session.event("stop", 3);
  assert.equal(session.loops().length, 1);
  assert.equal(session.requests.filter(({ news }) => news.includes("<command-name>/loop")).length, 2);
  assert.deepEqual(session.journal("report"), []);
});

for (const [driver, claude] of [["mod"], ["clear"], ["mod", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(
    `the clear comes between two rounds though the next is already due, with ${name}`,
    { ...options, claude, everyRuntime: !claude },
    async (box) => {
      const cron = { tool: "CronCreate", input: { cron: "* * * * *", prompt: "TICK", recurring: true } };
      const session = await installed(
        box,
        ["--driver", driver],
        model(async (view) => {
          if (view.news.includes("BEGIN")) return { tool: "ToolSearch", input: { query: "select:CronCreate" } };
          if (view.afterTool === "ToolSearch") return cron;
          if (view.afterTool !== "CronCreate") return isAsk(view) ? writeHandoff(view, "Between rounds.") : undefined;
          // The round outlasts the interval, and the scheduler's delay of up to half of it.
          const due = Math.ceil(Date.now() / 60_000) * 60_000 + 32_000;
          await until("the next round to be due", () => Date.now() > due, { seconds: 120 });
        }),
      );
      session.send(`BEGIN ${FULL}`);
      const round = await session.request("TICK", 180);
      assert.match(round.all, /Between rounds/);
      assert.doesNotMatch(own(round.all), /BEGIN/);
      await session.told("cleared", ["confirmed"]);
    },
  );
}

test("a job is given between two rounds though each is due as the last ends", options, async (box) => {
  const session = await installed(
    box,
    [],
    model(async ({ news, afterTool }) => {
      if (own(news).includes("BEGIN")) return cronCreate("TICK", "* * * * *");
      if (afterTool !== "CronCreate") return;
      await run(box, ["send", "JOB-1", "--wait", "0"], { code: 3 });
      const due = Math.ceil(Date.now() / 60_000) * 60_000 + 32_000;
      await until("the next round to be due", () => Date.now() > due, { seconds: 120 });
    }),
  );
  session.send("/loop 1m BEGIN");
  assert.match((await session.request("TICK", 180)).all, /JOB-1/);
});
