import { FULL, model } from "../harness/model.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

test("clear, pause and resume work from another terminal", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("a chat ctx=50000");
  assert.match((await box.cli(["pause", "1h"])).stdout, /paused for 60 min/);
  assert.equal((await box.cli(["clear"])).code, 1);
  assert.match((await box.cli(["resume"])).stdout, /The pause is over/);
  assert.equal((await box.cli(["clear"])).code, 0);
  await session.event("cleared");
  assert.match((await session.request("next step")).all, /Handoff number 1/);
});

test(
  "the model can pause and clear its own lane through its shell, beside another lane",
  { needs, everyRuntime: true },
  async (box) => {
    const script = model(({ news, afterTool }) => {
      const verb = !afterTool && /RUN (\w+)/.exec(news)?.[1];
      return verb
        ? { tool: "Bash", input: { command: `~/.local/bin/next-cycle ${verb}`, description: verb } }
        : undefined;
    });
    box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
    const other = await installed(box, [], model(), { project: `${box.root}/other` });
    const session = await startSession(box, script);
    await session.turn("/loop work");
    await session.turn(`RUN pause ${FULL}`);
    assert.equal(session.journal("stop").at(-1).reason, "paused");
    await session.turn("RUN resume ctx=40000");
    session.send("RUN clear");
    assert.equal((await session.event("cleared")).tokens, 40_000);
    assert.deepEqual(other.journal().map(({ event }) => event), ["start"]);
  },
);
