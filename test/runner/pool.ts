import { availableParallelism, cpus } from "node:os";
import { sleep } from "../harness/scratch.ts";

/** After this long, a test that mostly waits is taken to be waiting. */
const SET_UP_MS = 3000;
const SAMPLE_MS = 250;

/**
 * Whether one more test may start. One test a core is always at work, and twice as many again while cores are idle.
 * Idle cores allow no more than that: tests that a lock or a disk holds up all wake together, and starve each other.
 */
export function hasRoom({ cores, idleCores, atWork, running }) {
  // Each live test holds a Claude Code of about 300 MB.
  if (running >= Math.min(8 * cores, 24)) return false;
  if (atWork < cores) return true;
  return atWork < 3 * cores && idleCores > 0.3;
}

/** The whole machine's idle time so far. Time spent waiting for a disk, or taken by a VM's host, is not in it. */
function idleSample() {
  return { at: Date.now(), idleMs: cpus().reduce((sum, { times }) => sum + times.idle, 0) };
}

/** Calls `run` for each test, in order, several at once. */
export async function pool(tests, run) {
  const running = new Set();
  let sample = idleSample();

  /** How many cores were idle since the last sample; none, if that is too recent to tell. */
  function idleCores() {
    if (Date.now() - sample.at < SAMPLE_MS) return 0;
    const before = sample;
    sample = idleSample();
    return (sample.idleMs - before.idleMs) / (sample.at - before.at);
  }
  const isAtWork = ({ test, since }) => !test.together || Date.now() - since < SET_UP_MS;
  const load = () => ({
    cores: availableParallelism(),
    idleCores: idleCores(),
    atWork: [...running].filter(isAtWork).length,
    running: running.size,
  });
  const endings = () => [...running].map(({ done }) => done);

  for (const test of tests) {
    while (!hasRoom(load())) await Promise.race([sleep(SAMPLE_MS / 4), ...endings()]);
    const entry = { test, since: Date.now() };
    entry.done = run(test).finally(() => running.delete(entry));
    running.add(entry);
  }
  await Promise.all(endings());
}
