/** How the benchmarks take turns, sum up and judge. */
import process from "node:process";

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

/** A median in milliseconds, with the range of the middle half. */
export function spreadText(values) {
  const [lower, middle, upper] = [0.25, 0.5, 0.75].map((share) => Math.round(quantile(values, share)));
  return `${middle} ms (half of the ${values.length} runs: ${lower} to ${upper})`;
}

/** Prints a figure against the most that it may be. A miss makes the benchmark exit with 1. */
export function verdict(what, value, atMost, { unit = "×", digits = 2 } = {}) {
  const isMet = value <= atMost;
  if (!isMet) process.exitCode = 1;
  console.log(`  ${isMet ? "met   " : "MISSED"} ${what}: ${value.toFixed(digits)}${unit} (at most ${atMost}${unit})`);
}
