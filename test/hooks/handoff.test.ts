import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

test("the lane's own handoff comes first, then the project's, then the one in Claude's config folder", async (box) => {
  const lane = withMod(box);
  assert.equal((await lane.stop()).verdict.action, "ask");
  for (const folder of [box.dirs.claude, box.project]) {
    const path = box.write(`${folder}/next-cycle.md`, "Shared.");
    assert.equal((await lane.stop()).verdict.foreign, path);
    lane.state.turn.stops = [];
  }
  lane.write("Mine.");
  const { action, foreign } = (await lane.stop()).verdict;
  assert.deepEqual([action, foreign], ["clear", undefined]);
});

test("a handoff does not count once it is old, or once a prompt has followed it", async (box) => {
  const lane = withMod(box);
  lane.write("The handoff.", 605);
  assert.match((await lane.stop()).verdict.text, /the handoff is 10 min old/);
  lane.write("The handoff.");
  lane.prompt("more");
  assert.match((await lane.stop()).verdict.text, /older than the last prompt/);
});

test("a shared handoff does not count while another session could have written it", async (box) => {
  const { pid } = box.start(["sleep", "600"]).child;
  const session = { pid, sessionId: "other", cwd: box.project, status: "idle", startedAt: Date.now() };
  box.write(`${box.dirs.claude}/sessions/${pid}.json`, session);
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff("The other's.");
  await lane.stop();
  assert.equal(box.read(box.marker), undefined);
  assert.match((await withMod(box).stop()).verdict.text, /shared place/);
});
