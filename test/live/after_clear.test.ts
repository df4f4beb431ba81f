import { FULL, latch, model, writeHandoff } from "../harness/model.ts";
import { installed, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

for (const driver of ["mod", "clear"]) {
  test(
    `a lane that never had a loop gets one prompt after the clear, with ${driver}`,
    { needs, everyRuntime: true },
    async (box) => {
      const session = await installed(box, ["--scope", "all", "--driver", driver]);
      session.send(`work ${FULL}`);
      assert.match((await session.request("next step, if it names one")).all, /Handoff number 1/);
      await session.until("the watcher to leave", () => watchers(box).length === 0);
      await session.idle();
      assert.equal(session.requests.filter(({ news }) => news.includes("next step")).length, 1);
    },
  );

  test(
    `nothing is cleared until a turn that another hook continued is gated, with ${driver}`,
    { needs },
    async (box) => {
      const flag = box.write("continue-once", "");
      const more = JSON.stringify({ hookSpecificOutput: { hookEventName: "Stop", additionalContext: "CARRY ON" } });
      const command = `if rm '${flag}' 2>/dev/null; then echo '${more}'; fi`;
      box.write(box.settingsPath, { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
      const held = latch();
      const script = model(async (view) => {
        if (view.news.includes("CARRY ON")) return await held;
        if (view.afterTool === "ScheduleWakeup") return writeHandoff(view, "Written in the round.");
      });
      const session = await installed(box, ["--driver", driver], script);
      session.send(`/loop work ${FULL}`);
      await session.request("CARRY ON");
      held.open({ text: "Carried on." });
      assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");
      await session.told("stop", ["fresh", "continued", "fresh"]);
    },
  );
}

test("a loop that was stopped stays stopped after the clear", { needs }, async (box) => {
  const stop = { tool: "ScheduleWakeup", input: { stop: true } };
  const session = await installed(
    box,
    ["--scope", "all"],
    model(({ news }) => news.includes("HALT") ? stop : undefined),
  );
  await session.turn("/loop work");
  session.send(`HALT ${FULL}`);
  await session.event("cleared");
  await session.until("the watcher to leave", () => watchers(box).length === 0);
  const next = await session.turn("hello");
  assert.ok(next.first);
  assert.match(next.all, /The loop has ended/);
  assert.deepEqual(session.loops(), []);
});

test("a lane with a background subagent is cleared, and the new session is told of it", { needs }, async (box) => {
  const held = latch();
  const agent = { tool: "Agent", input: { description: "Dig deep", prompt: "SUBTASK", run_in_background: true } };
  const script = model((view) =>
    view.news.includes("SUBTASK") ? held : view.afterTool === "ScheduleWakeup" ? agent : undefined
  );
  const session = await installed(box, ["--driver", "clear"], script);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  held.open({ text: "Dug." });
  assert.match((await session.request("Dug.")).all, /still running:\nsubagent \w+: Dig deep/);
});

test("an archive that cannot be written costs the new context neither its handoff nor the user's words", {
  needs,
}, async (box) => {
  const session = await installed(box, []);
  box.write(`${box.dirs.state}/archive`, "A file, where the folder should be.");
  await session.turn("Never push.");
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.idle();
  assert.match((await session.turn("next")).all, /Never push\..*<handoff>\nHandoff number 1\./s);
});
