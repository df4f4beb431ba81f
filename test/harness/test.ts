export { default as assert } from "node:assert/strict";

/** The tests of the files that this process has imported, in order. */
export const declared = [];

/**
 * test(name, [options], body). A body that takes an argument gets a scratch box. The options:
 *
 * - `needs` lists programs. Without one of them the test is skipped by name, and in CI it fails.
 * - `everyRuntime` runs a live or SSH test under Deno as well as Bun.
 * - `together` marks a test that mostly waits. It starts early, and the others run meanwhile.
 * - `claude` and `homeName` go to `scratch`.
 */
export function test(name, ...rest) {
  const [body, options = {}] = rest.reverse();
  declared.push({ name, options, body });
}
