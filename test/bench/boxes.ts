/** The scratch boxes of the benchmark that is running. Closing one also waits for its workers to leave. */
import { scratch } from "../harness/scratch.ts";

const open = new Set();

/** A box that `closeBoxes` will close. */
export function newBox() {
  const box = scratch();
  open.add(box);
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
