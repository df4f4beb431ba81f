import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

test("the lane's own handoff comes first, then the project's, then the one in Claude's config folder", async (box) => {
  const lane = piped(box, { live: true });
  const places = [
    `${box.dirs.claude}/next-cycle.md`,
    `${box.project}/next-cycle.md`,
    `${box.dirs.state}/lanes/${lane.key}/next-cycle.md`,
  ];
  for (const [index, place] of places.entries()) {
    lane.say(prompt("work"), reply(30_000), reply(310_000));
    for (const path of places.slice(0, index + 1)) box.write(path, `From ${path}`);
    await lane.stop();
    assert.ok((await lane.clear()).context.includes(`From ${place}`));
  }
  assert.deepEqual(places.map((path) => fs.existsSync(path)), [true, true, false]);
});

test("a shared handoff counts only if this lane wrote it as it now is", async (box) => {
  const other = piped(box, { pid: box.start(["sleep", "600"]).child.pid, name: "other" });
  await other.hook("session_start", { source: "startup" });
  const lane = piped(box, { live: true });
  const write = {
    type: "tool_use",
    name: "Write",
    input: { file_path: lane.handoff("The other's."), content: "Mine." },
  };
  lane.say(prompt("work"), reply(305_000, { content: [write] }), reply(310_000));
  assert.match((await lane.loopStop()).text, /shared place/);
  lane.handoff("Mine.");
  assert.equal((await lane.loopStop()).action, "clear");
  assert.equal((await other.clear()).context, "");
  assert.ok(fs.existsSync(box.marker));
});
