/** The scratch boxes of the benchmark that is running. Closing one also waits for its watchers to leave. */
import { released } from "../harness/release.ts";
import { scratch } from "../harness/scratch.ts";

const open = new Set();

/** A box that `closeBoxes` will close. */
export function newBox() {
  const box = scratch();
  open.add(box);
  return box;
}

/** What the benchmarks compare: Claude Code with nothing installed, with release 0.3.0, and with this checkout. */
export const SETUPS = ["alone", "old", "now"];

/** A box with one of those set-ups. */
export async function boxWith(setup, runtime, flags = []) {
  const box = newBox();
  if (setup === "old") await box.install(flags, { runtime, from: released(box, "0.3.0") });
  if (setup === "now") await box.install(flags, { runtime });
  return box;
}

/** Closes one box ahead of the others. */
export async function closeBox(box) {
  if (open.delete(box)) await box.close();
}

/** Closes every box that is still open. */
export async function closeBoxes() {
  await Promise.all([...open].map(closeBox));
}
