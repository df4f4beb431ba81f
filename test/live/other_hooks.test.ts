// Beside Stop hooks of the user's own.
import { FULL, HANDOFF, isAsk, model, own, writeHandoff } from "../harness/model.ts";
import { which } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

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
  assert.deepEqual(session.reasons("start"), ["startup"]);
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

/** A Stop hook that keeps every turn going through five steps. */
const fiveSteps = (box) => `
step=$(( $(cat '${box.root}/step' 2>/dev/null || echo 0) + 1 ))
grep -q '"stop_hook_active":true' || step=1
echo $step > '${box.root}/step'
[ $step -gt 5 ] || echo "{\\"decision\\": \\"block\\", \\"reason\\": \\"Do STEP-$step\\"}"`;

for (const driver of ["mod", "clear"]) {
  test(
    `the steps of another Stop hook are waited for, and are in the handoff, with ${driver}`,
    { needs },
    async (box) => {
      addStopHook(box, fiveSteps(box));
      const script = model((view) => {
        const wanted = isAsk(view) || view.afterTool === "ScheduleWakeup";
        if (wanted) return writeHandoff(view, `Did ${[...new Set(own(view.all).match(/STEP-\d/g))]}.`);
      });
      const session = await installed(box, ["--driver", driver, "--stall-after", "0.01s"], script);
      session.send(`/loop work ${FULL}`);
      assert.equal(box.read((await session.event("cleared")).handoff), "Did STEP-1,STEP-2,STEP-3,STEP-4,STEP-5.");
      assert.deepEqual(session.reasons("stop"), ["fresh", ...Array(5).fill("continued"), "fresh"]);
      assert.deepEqual(session.reasons("report"), ["overdue"]);
      assert.match(session.journal("report")[0].text, /another Stop hook keeps the turn going/);
      assert.equal(session.loops().length, 1);
    },
  );
}

for (const driver of ["mod", "clear"]) {
  test(
    `a script's /clear that is queued during the handoff's turn gets the handoff, with ${driver}`,
    { needs },
    async (box) => {
      const script = model(async ({ afterTool }) => {
        if (afterTool !== HANDOFF) return;
        session.send("/clear");
        await session.until("it to be queued", () => box.read(session.lane().place.transcript).includes('"enqueue"'));
      });
      const session = await installed(box, ["--driver", driver], script);
      session.send(`/loop work ${FULL}`);
      await session.event("cleared");
      assert.match((await session.turn("next")).all, /Handoff number 1/);
      assert.deepEqual([session.reasons("cleared"), session.reasons("start")], [["confirmed"], ["startup"]]);
    },
  );
}
