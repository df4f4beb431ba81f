import * as fs from "node:fs";
import { newLane } from "../../lib/lane/lane.ts";
import { changeLane } from "../../lib/state/store.ts";
import { REPO, RUN, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const open = (stored) => stored ?? newLane({ key: "1" });
const count = (box) => changeLane(box.dirs, "1", ({ lane }) => ++lane.asks, open);

function counter(box, runtime, times) {
  const script = box.write(
    `count-${times}.ts`,
    `import { changeLane } from ${JSON.stringify(`${REPO}/lib/state/store.ts`)};
    for (let index = 0; index < ${times}; index++) {
      const mark = process.pid + ":" + index;
      changeLane(${JSON.stringify(box.dirs)}, "1", ({ lane }) => lane.tasks.includes(mark) || lane.tasks.push(mark));
    }`,
  );
  return box.start([...RUN[runtime], script]);
}

test("changes from four processes at once are all kept", async (box) => {
  count(box);
  const results = await Promise.all(["bun", "deno", "bun", "deno"].map((runtime) => counter(box, runtime, 200).done));
  assert.deepEqual(results.map(({ stderr }) => stderr), ["", "", "", ""]);
  assert.equal(box.lane(1).tasks.length, 800);
  assert.ok(fs.readdirSync(`${box.dirs.state}/lanes/1`).length <= 17);
});

test("a writer that is killed leaves a whole state, and holds nobody up", async (box) => {
  count(box);
  const { child, done } = counter(box, "bun", 1e6);
  await until("it to be writing", () => box.lane(1).tasks.length > 50);
  child.kill("SIGKILL");
  await done;
  assert.equal(count(box).result, 2);
});

test("a writer that slept through many changes does not undo them", (box) => {
  count(box);
  let slept = false;
  changeLane(box.dirs, "1", ({ lane }) => {
    for (let index = 0; index < 40 && !slept; index++) count(box);
    slept = true;
    lane.failures++;
  });
  assert.deepEqual([box.lane(1).asks, box.lane(1).failures], [41, 1]);
});

test("state that a power cut emptied starts anew, and a newer format is refused", (box) => {
  box.write(`${box.dirs.state}/lanes/1/7.json`, "");
  assert.equal(count(box).result, 1);
  box.write(`${box.dirs.state}/lanes/1/9.json`, { v: 2 });
  assert.throws(() => count(box), /newer next-cycle/);
});
