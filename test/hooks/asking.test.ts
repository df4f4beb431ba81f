import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

test("a turn is asked twice for a handoff and then reported, and a prompt starts the count again", async (box) => {
  const lane = withMod(box);
  const [first, second, third] = [await lane.stop(), await lane.stop(), await lane.stop()];
  for (const { asked } of [first, second]) assert.match(asked, /there is no fresh handoff.*handoff tool/);
  assert.deepEqual([third.output, third.verdict.reason], [{}, "no-handoff"]);
  lane.prompt("again");
  assert.equal((await lane.stop()).verdict.action, "ask");
  lane.write("목표: finish.");
  assert.equal((await lane.stop()).verdict.action, "clear");
  assert.deepEqual([lane.state.clear.waitsFor, box.read(box.marker)], ["us", undefined]);
});

test("an ordinary chat is never asked, and observe mode asks nobody", async (box) => {
  const lane = withMod(box);
  const observed = await lane.stop({}, { NEXT_CYCLE_MODE: "observe" });
  assert.deepEqual([observed.output, observed.verdict.action], [{}, "ask"]);
  lane.state.crons = [];
  const { output, verdict } = await lane.stop();
  assert.deepEqual([output, verdict.reason], [{}, "out-of-scope"]);
});

test("a goal's turn is ended for a clear, and goes on below the threshold", async (box) => {
  const lane = withMod(box);
  lane.state.goal = "All tests pass.";
  assert.deepEqual((await lane.stop({}, {}, { tokens: 100_000 })).output, {});
  lane.write("The handoff.");
  const { output, verdict } = await lane.stop();
  assert.deepEqual([output.continue, verdict.endsTurn], [false, true]);
});

test("the verdict has the answer and the tasks that still run, with a Monitor's command", async (box) => {
  const background_tasks = [
    { id: "b1", type: "shell", status: "running", description: "The build" },
    { id: "b2", type: "shell", status: "completed", description: "The tests" },
    { id: "m1", type: "monitor", status: "running", description: "The log", command: "tail -f log" },
  ];
  const { verdict } = await withMod(box).stop({ background_tasks, last_assistant_message: "Done." });
  assert.deepEqual(verdict.tasks, ["shell b1: The build", "monitor m1: The log\nIts command: tail -f log"]);
  assert.equal(verdict.answer, "Done.");
});
