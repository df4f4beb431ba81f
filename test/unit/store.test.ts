import * as fs from "node:fs";
import { readStored } from "../../lib/state/lane_files.ts";
import { changeLane } from "../../lib/state/store.ts";
import { REPO, RUN, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const place = { key: "1", session: "s", transcript: "", project: "", claudeDir: "", variables: {} };
const scheduling = { made: [], deleted: [], deletedLast: [], fired: [] };
/** An event that adds one to `failures` each time that it is applied. */
const FAILURE = { type: "turn-failed", place, facts: { error: "unknown", scheduling, means: {} } };
const count = (box, known) => changeLane(box.dirs, "1", FAILURE, known);
const filesOf = (box) => fs.readdirSync(`${box.dirs.state}/lanes/1`);

function counter(box, runtime, times) {
  // A file of its own, since one that is being rewritten would be read as empty.
  const script = box.write(
    `count-${crypto.randomUUID()}.ts`,
    `import { changeLane } from ${JSON.stringify(`${REPO}/lib/state/store.ts`)};
    for (let index = 0; index < ${times}; index++) changeLane(${JSON.stringify(box.dirs)}, "1", ${
      JSON.stringify(FAILURE)
    });`,
  );
  return box.start([...RUN[runtime], script]);
}

test("changes from four processes at once are each applied exactly once", async (box) => {
  const results = await Promise.all(["bun", "deno", "bun", "deno"].map((runtime) => counter(box, runtime, 200).done));
  assert.deepEqual(results.map(({ stderr }) => stderr), ["", "", "", ""]);
  assert.equal(box.lane(1).failures, 800);
  assert.ok(filesOf(box).length <= 9);
});

test("a writer that is killed leaves a whole state, and holds nobody up", async (box) => {
  const { child, done } = counter(box, "bun", 1e6);
  await until("it to be writing", () => box.lane(1)?.failures > 50);
  child.kill("SIGKILL");
  await done;
  const { failures } = box.lane(1);
  for (let index = 0; index < 20; index++) count(box);
  assert.equal(box.lane(1).failures, failures + 20);
  assert.deepEqual(filesOf(box).filter((name) => !name.endsWith(".json")), []);
});

test("a writer that slept through many changes neither undoes them nor loses its own", (box) => {
  count(box);
  const known = readStored(box.dirs, "1");
  for (let index = 0; index < 40; index++) count(box);
  count(box, known);
  assert.equal(box.lane(1).failures, 42);
});

test("a change that finds nothing to do in an outdated state is applied to the newest", (box) => {
  count(box);
  const known = readStored(box.dirs, "1");
  changeLane(box.dirs, "1", { type: "paused" });
  changeLane(box.dirs, "1", { type: "resumed" }, known);
  assert.equal(box.lane(1).pausedUntil, undefined);
});

for (
  const [form, damage, cause] of [
    ["empty", () => "", /is empty/],
    ["cut short", (text) => text.slice(0, 50), /is not as next-cycle wrote it/],
    ["full of zeros, as after a power cut", (text) => "\0".repeat(text.length), /is not as next-cycle wrote it/],
    ["edited by hand", (text) => text.replace('"crons":[]', '"crons":"none"'), /is not as next-cycle wrote it/],
    ["of a newer format", () => '{"v": 3}', /from a newer next-cycle/],
  ]
) {
  test(`a state file that is ${form} is named once and kept, and the last whole state is used`, (box) => {
    count(box);
    count(box);
    const text = damage(box.read(`${box.dirs.state}/lanes/1/lane-2.json`));
    const path = box.write(`${box.dirs.state}/lanes/1/lane-3.json`, text);
    const notes = Array.from({ length: 20 }, () => count(box).notes).flat();
    const reports = notes.filter(({ event }) => event === "report");
    assert.equal(box.lane(1).failures, 22);
    assert.deepEqual(reports.map(({ reason }) => reason), ["damaged"]);
    assert.match(reports[0].text, cause);
    assert.ok(reports[0].text.includes(`${path}.damaged`));
    assert.equal(box.read(`${path}.damaged`), text);
  });
}

test("only a hook's event makes a lane", (box) => {
  assert.equal(changeLane(box.dirs, "1", { type: "paused" }), undefined);
  assert.equal(fs.existsSync(box.dirs.state), false);
});
