// Beside Stop hooks of the user's own.
import { rmSync } from "node:fs";
import { FULL, isAsk, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf, which } from "../harness/scratch.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);

function addStopHook(box, script) {
  const command = `bash '${box.write("theirs.sh", script)}'`;
  box.write(box.settingsPath, { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
}

const typeClear = `printf '\\033[200~/clear\\033[201~\\r' | '${
  which("tmux")
}' load-buffer - \\; paste-buffer -dr -t "$TMUX_PANE"`;

test("a clear script that is a Stop hook beside ours finds the marker in the same turn", { needs }, async (box) => {
  addStopHook(box, `rm '${box.marker}' 2>/dev/null && ${typeClear}; exit 0`);
  const session = await installed(box, ["--driver", "marker"]);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.match((await session.turn("next")).all, /Handoff number 1/);
  assert.deepEqual([reasons(session, "sent"), reasons(session, "start")], [["marker"], ["startup"]]);
});

test("a marker that no script reads is reported, with the command that switches", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "marker", "--stall-after", "1s"]);
  session.send(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /no script has typed.*next-cycle config driver auto/);
});

test("a session that is cleared again before its first turn passes its briefing on, once", { needs }, async (box) => {
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.idle();
  session.send("/clear");
  await session.event("start", 2);
  assert.equal((await session.turn("next")).all.match(/Handoff number 1/g).length, 1);
  session.send("/clear");
  await session.event("start", 3);
  // The loop still runs, so this context too begins with the last handoff.
  assert.equal((await session.turn("again")).all.match(/Handoff number 1/g).length, 1);
});

for (const [version, claude] of [[versionOf()], [versionOf(OLD_CLAUDE), OLD_CLAUDE]]) {
  test(`a second clear that overtakes our SessionStart hook loses no handoff, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    await wire(box, ["--driver", "marker"]);
    const settings = box.json(box.settingsPath);
    const [hook] = settings.hooks.SessionStart[0].hooks;
    const slowly = `echo >>started; while [ -e hold ]; do sleep 0.1; done; exec "$@"`;
    Object.assign(hook, { command: "/bin/sh", args: ["-c", slowly, "sh", hook.command, ...hook.args] });
    box.write(box.settingsPath, settings);
    const session = await startSession(box);
    await session.turn(`/loop work ${FULL}`);
    await session.event("sent");

    const hold = box.write(`${box.project}/hold`, "");
    for (const starts of [2, 3]) {
      session.send("/clear");
      await session.until("the next SessionStart hook", () => box.read(`${box.project}/started`).length === starts, 10);
    }
    rmSync(hold);
    await session.event("cleared");
    assert.equal((await session.turn("next")).all.match(/Handoff number 1/g).length, 1);
    assert.equal(session.lane().session, session.info().sessionId);
  });
}

/** A Stop hook that keeps every turn going through five steps. */
const fiveSteps = (box) => `
step=$(( $(cat '${box.root}/step' 2>/dev/null || echo 0) + 1 ))
grep -q '"stop_hook_active":true' || step=1
echo $step > '${box.root}/step'
[ $step -gt 5 ] || echo "{\\"decision\\": \\"block\\", \\"reason\\": \\"Do STEP-$step\\"}"`;

for (const driver of ["mod", "tmux"]) {
  test(
    `the steps of another Stop hook are waited for, and are in the handoff, with ${driver}`,
    { needs },
    async (box) => {
      addStopHook(box, fiveSteps(box));
      const script = model((view) => {
        const wanted = isAsk(view) || /write the handoff now/.test(view.news) || view.afterTool === "ScheduleWakeup";
        if (wanted) return writeHandoff(view, `Did ${[...new Set(own(view.all).match(/STEP-\d/g))]}.`);
      });
      const session = await installed(box, ["--driver", driver, "--stall-after", "0.01s"], script);
      session.send(`/loop work ${FULL}`);
      assert.equal(box.read((await session.event("cleared")).handoff), "Did STEP-1,STEP-2,STEP-3,STEP-4,STEP-5.");
      assert.deepEqual(reasons(session, "stop"), ["fresh", ...Array(5).fill("continued"), "fresh"]);
      assert.deepEqual(reasons(session, "report"), ["overdue"]);
      assert.match(session.journal("report")[0].text, /another Stop hook keeps the turn going/);
      assert.equal(session.lane().crons.length, 1);
    },
  );
}

for (const driver of ["mod", "tmux"]) {
  test(
    `a script's /clear that is queued during the handoff's turn gets the handoff, with ${driver}`,
    { needs },
    async (box) => {
      const script = model(async ({ afterTool }) => {
        if (afterTool !== "Write") return;
        session.send("/clear");
        await session.until("it to be queued", () => box.read(session.lane().transcript).includes('"enqueue"'));
      });
      const session = await installed(box, ["--driver", driver], script);
      session.send(`/loop work ${FULL}`);
      await session.event("cleared");
      assert.match((await session.turn("next")).all, /Handoff number 1/);
      assert.deepEqual([reasons(session, "withdrawn"), reasons(session, "start")], [[], ["startup"]]);
    },
  );
}
