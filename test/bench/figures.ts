/** How the benchmarks take turns, sum up and judge. */

export const RUNTIMES = ["bun", "deno"];

/** The value that this share of the values lie below. */
export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
}

export function median(values) {
  return quantile(values, 0.5);
}

/** The cases in the order of one round. The order turns, since a case is slower just after a heavy one. */
export function inTurn(cases, round) {
  const first = round % cases.length;
  return [...cases.slice(first), ...cases.slice(0, first)];
}

/** Prints a figure against its target, which is one of `atMost`, `atLeast` and `under`. */
export function verdict(what, value, { atMost, atLeast, under, unit = "×", digits = 2 }) {
  const met = value <= atMost || value >= atLeast || value < under;
  let target = `at most ${atMost}`;
  if (atLeast !== undefined) target = `at least ${atLeast}`;
  if (under !== undefined) target = `under ${under}`;
  console.log(`  ${met ? "met   " : "MISSED"} ${what}: ${value.toFixed(digits)}${unit} (${target})`);
}
