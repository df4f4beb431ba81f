import { assert, test } from "../harness/test.ts";
import { choose } from "../runner/choose.ts";

const LISTED = [
  { file: "test/unit/a.test.ts", name: "reads on 2.1.358" },
  { file: "test/unit/a.test.ts", name: "reads on 2.1.337" },
  { file: "test/live/b.test.ts", name: "clears, with mod on 2.1.358", everyRuntime: true },
  { file: "test/live/b.test.ts", name: "clears, with mod on 2.1.337" },
  { file: "test/live/b.test.ts", name: "clears, with marker" },
  { file: "test/live/b.test.ts", name: "cycles on 0.1.0" },
  { file: "test/live/b.test.ts", name: "cycles on 0.2.0" },
].map((listed, index) => ({ needs: [], index, ...listed }));

/** The indexes of the tests that run under Bun, and of those under Deno. */
function chosen(flags) {
  const runtimes = ["bun", "deno"];
  const runs = choose(runtimes.flatMap((runtime) => LISTED.map((listed) => ({ ...listed, runtime }))), flags);
  return runtimes.map((runtime) => runs.filter((run) => run.runtime === runtime).map(({ index }) => index));
}

test("the test runner leaves out costly repeats, and --all adds each version, and what asks for Deno", () => {
  assert.deepEqual(chosen({}), [[0, 1, 2, 4, 5, 6], []]);
  assert.deepEqual(chosen({ all: true }), [[0, 1, 2, 3, 4, 5, 6], [0, 1, 2]]);
});
