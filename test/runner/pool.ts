import { availableParallelism, cpus } from "node:os";
import { sleep } from "../harness/scratch.ts";

const CORES = availableParallelism();
/** Each live test holds a Claude Code of about 300 MB. */
const MOST_AT_ONCE = Math.min(8 * CORES, 24);
/** After this long, a test that mostly waits is taken to be waiting. */
const SET_UP_MS = 8000;
const SAMPLE_MS = 400;

/** The processor time that the whole machine has used. */
function busyMs() {
  return cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys + times.irq, 0);
}

/**
 * Calls `run` for each test, in order, several at once. One test a core is always at work. More are added one by one,
 * and only while processor time goes unused, so that waiting overlaps but a loaded machine is not loaded further.
 */
export async function pool(tests, run) {
  const running = new Set();
  let sample = { at: Date.now(), busy: busyMs() };

  const isAtWork = ({ test, since }) => !test.together || Date.now() - since < SET_UP_MS;
  function hasSpareTime() {
    if (Date.now() - sample.at < SAMPLE_MS) return false;
    const before = sample;
    sample = { at: Date.now(), busy: busyMs() };
    const busyCores = (sample.busy - before.busy) / (sample.at - before.at);
    return busyCores < CORES - 0.4;
  }
  function hasRoom() {
    if (running.size >= MOST_AT_ONCE) return false;
    return [...running].filter(isAtWork).length < CORES || hasSpareTime();
  }
  const endings = () => [...running].map(({ done }) => done);

  for (const test of tests) {
    while (!hasRoom()) await Promise.race([sleep(SAMPLE_MS / 4), ...endings()]);
    const entry = { test, since: Date.now() };
    entry.done = run(test).finally(() => running.delete(entry));
    running.add(entry);
  }
  await Promise.all(endings());
}
