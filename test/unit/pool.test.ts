import { assert, test } from "../harness/test.ts";
import { hasRoom } from "../runner/pool.ts";

/** How many tests come to be at work if none ends, beside some that only wait. */
function started({ cores, idleCores, waiting = 0 }) {
  let atWork = 0;
  while (hasRoom({ cores, idleCores, atWork, running: atWork + waiting })) atWork++;
  return atWork;
}

test("the test runner does not pile up tests while a stall leaves every core idle", () => {
  assert.deepEqual([1, 2, 8].map((cores) => started({ cores, idleCores: cores })), [3, 6, 24]);
});

test("on a busy machine the test runner keeps one test a core at work, as far as memory allows", () => {
  assert.deepEqual([0, 10, 15, 16].map((waiting) => started({ cores: 2, idleCores: 0, waiting })), [2, 2, 1, 0]);
});
