// A job that an API error cuts off, and a conversation that the API refuses.
import { model, own, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const env = { CLAUDE_CODE_MAX_RETRIES: "0" };
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);
const FINISH = "cut off the last job";

for (const [driver, claude, status] of [["mod", undefined, 400], ["mod", undefined, 413], ["tmux", OLD_CLAUDE, 400]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  const flags = ["--driver", driver, "--stall-after", "0.5s"];

  if (status === 400) {
    test(`a job that an API error cuts off in a loop is finished, and is not sent twice, with ${name}`, {
      needs,
      claude,
    }, async (box) => {
      const script = model(({ news }) => {
        if (own(news).includes("THE JOB") && !news.includes(FINISH)) {
          return { status: 529, errorType: "overloaded_error" };
        }
      });
      const session = await installed(box, flags, script, { env });
      await session.turn("/loop work");
      session.send("THE JOB");
      await session.event("stop", 2);
      await session.until("the outage to end", () => !session.lane().outage);
      const { all } = await session.turn("later");
      assert.deepEqual([all.match(/THE JOB/g).length, all.split(FINISH).length - 1], [1, 1]);
      assert.deepEqual([reasons(session, "revived"), reasons(session, "report")], [["job"], []]);
      assert.equal(session.lane().crons.length, 1);
    });
  }

  test(`a conversation that gets ${status} three times is cleared with its last handoff, with ${name}`, {
    needs,
    claude,
  }, async (box) => {
    const file = box.write(`${box.project}/bad.txt`, "POISON");
    const refusal = { status, errorType: status === 413 ? "request_too_large" : undefined };
    const script = model((view) => {
      if (view.all.includes("POISON")) return refusal;
      if (view.afterTool || view.all.includes("cleared the context")) return;
      if (view.first) return { tools: [writeHandoff(view, "The last handoff."), scheduleWakeup("/loop work")] };
      return { tools: [{ tool: "ScheduleWakeup", input: { stop: true } }] };
    });
    const reading = (view) => own(view.news).includes("SECOND") && !view.all.includes("POISON") && !view.first;
    const whole = (view) => reading(view) ? { tool: "Read", input: { file_path: file } } : script(view);
    const aside = ({ all }) => all.includes("POISON") ? refusal : undefined;
    const session = await installed(box, flags, whole, { env, aside });
    await session.turn("/loop work");
    // A round that a wake-up began would have used that wake-up.
    await session.turn("cancel the wake-up");
    session.send("/loop SECOND round");
    assert.equal(box.read((await session.event("cleared")).handoff), "The last handoff.");
    assert.equal((await session.event("recovered")).reason, "api-error");
    const { all } = session.requests.findLast(({ first }) => first);
    assert.match(
      all,
      new RegExp(`kept refusing the conversation \\(${status}\\).* s earlier[^]*The last handoff\\.`),
    );
    // After a 413, Claude Code itself takes the turn back.
    if (status === 400) assert.match(all, /may be what was refused[^]*\n<call>\nRead .*bad\.txt/);
    assert.ok(own(all).includes("<command-args>SECOND round"));
    assert.deepEqual([session.journal("failure").length, session.lane().crons.length], [3, 1]);
    assert.match(session.journal("report").at(-1).text, /cleared with its last handoff, which is \d+ s old/);
  });
}
