// A job that an API error cuts off, and a conversation or an account that the API refuses.
import {
  FINISH,
  model,
  NO_RETRIES,
  OVERLOADED,
  own,
  scheduleWakeup,
  STOP_LOOP,
  writeHandoff,
} from "../harness/model.ts";
import { CLAUDE, OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const QUICK = ["--stall-after", "0.5s"];

for (const claude of [CLAUDE, OLD_CLAUDE]) {
  const name = `a job that an API error cuts off in a loop is finished, and is not sent twice, on ${versionOf(claude)}`;
  test(name, { needs, claude }, async (box) => {
    const script = model(({ news }) =>
      own(news).includes("THE JOB") && !news.includes(FINISH) ? OVERLOADED : undefined
    );
    const session = await installed(box, QUICK, script, NO_RETRIES);
    await session.turn("/loop work");
    session.send("THE JOB");
    await session.event("stop", 2);
    await session.idle();
    const { all } = await session.turn("later");
    assert.deepEqual([own(all).match(/THE JOB/g).length, all.split(FINISH).length - 1], [1, 1]);
    assert.deepEqual([session.reasons("revived"), session.reasons(), session.loops().length], [["job"], [], 1]);
  });
}

for (const [driver, status] of [["mod", 400], ["mod", 413], ["clear", 400]]) {
  test(
    `a conversation that gets ${status} three times is cleared with its last handoff, with ${driver}`,
    { needs },
    async (box) => {
      const file = box.write(`${box.project}/bad.txt`, "POISON");
      const refusal = { status, errorType: status === 413 ? "request_too_large" : undefined };
      const script = model((view) => {
        if (view.all.includes("POISON")) return refusal;
        if (view.all.includes("cleared the context")) return;
        if (own(view.news).includes("SECOND")) return { tool: "Read", input: { file_path: file } };
        if (view.afterTool) return;
        // A round that a wake-up began would have used that wake-up.
        return view.first
          ? { tools: [writeHandoff(view, "The last handoff."), scheduleWakeup("/loop work")] }
          : STOP_LOOP;
      });
      const aside = ({ all }) => all.includes("POISON") ? refusal : undefined;
      const session = await installed(box, ["--driver", driver, ...QUICK], script, { ...NO_RETRIES, aside });
      await session.turn("/loop work");
      await session.turn("cancel the wake-up");
      session.send("/loop SECOND round");

      assert.equal(box.read((await session.event("cleared")).handoff), "The last handoff.");
      assert.equal((await session.event("recovered")).reason, "api-error");
      const { all } = session.requests.findLast(({ first }) => first);
      assert.match(
        all,
        new RegExp(`kept refusing the conversation \\(${status}\\)[^]* s earlier[^]*The last handoff\\.`),
      );
      // After a 413, Claude Code itself takes the turn back.
      if (status === 400) assert.match(all, /may be what was refused[^]*\n<call>\nRead .*bad\.txt/);
      assert.ok(own(all).includes("<command-args>SECOND round"));
      assert.deepEqual([session.journal("failure").length, session.loops().length], [3, 1]);
      assert.match(
        session.journal("report").at(-1).text,
        /refuses the conversation itself.*cleared with its last handoff/,
      );
    },
  );
}

test(
  "a spend limit, which refuses every request, keeps the context, and the alert names the account",
  { needs },
  async (box) => {
    let isSpent = false;
    const spent = () =>
      isSpent ? { status: 400, message: "You have reached your specified API usage limits." } : undefined;
    const script = model((view) =>
      spent() ?? (view.afterTool === "ScheduleWakeup" ? writeHandoff(view, "Old.") : undefined)
    );
    const session = await installed(box, ["--stall-after", "0.1s"], script, { ...NO_RETRIES, aside: spent });
    await session.turn("/loop work");
    await session.turn("PRECIOUS ctx=250000");
    isSpent = true;
    session.send("a job");
    await session.event("failure", 5);
    assert.match(session.journal("report")[0].text, /refuses even a small request, so the cause is the account/);
    isSpent = false;
    await session.event("recovered");
    assert.match(own(session.requests.at(-1).all), /PRECIOUS/);
    assert.deepEqual([session.reasons(), session.journal("cleared")], [["api-error"], []]);
  },
);
