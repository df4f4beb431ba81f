/** The CPU time that a looping lane takes between its rounds. It reads /proc, so it needs Linux. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { processes, sleep } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { boxWith, SETUPS } from "./boxes.ts";
import { verdict } from "./figures.ts";

const NAMES = { alone: "Claude Code alone", old: "with 0.3.0", now: "now" };

/** A session that has ended a round, with its wake-up an hour away. */
async function startLane(setup, runtime) {
  const box = await boxWith(setup, runtime);
  const session = await startSession(box);
  await session.turn("/loop work");
  return { setup, box, session };
}

/** The lane's watcher, which 0.3.0 called its worker. */
function watcherOf({ setup, box }) {
  const isIt = ({ args }) => /hooks\/(watcher|worker)\.ts/.test(args) && args.includes(box.dirs.state);
  const found = processes().filter(isIt);
  assert.equal(found.length, setup === "alone" ? 0 : 1, `the watchers ${NAMES[setup]}`);
  return found[0]?.pid;
}

/** The CPU time of a process, with that of the children that it has had. */
function cpuMs(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").map(Number);
  const [user, system, childrenUser, childrenSystem] = fields.slice(11, 15);
  return 10 * (user + system + childrenUser + childrenSystem);
}

/** Watches a process for a while, and gives its share of a core in percent. */
async function percentOf(pid, seconds) {
  const [before, start] = [cpuMs(pid), performance.now()];
  await sleep(seconds * 1000);
  return 100 * (cpuMs(pid) - before) / (performance.now() - start);
}

async function watchLane(lane, seconds) {
  const pid = watcherOf(lane);
  const [claude, watcher] = await Promise.all([percentOf(lane.session.pid, seconds), pid && percentOf(pid, seconds)]);
  assert.equal(watcherOf(lane), pid);
  assert.deepEqual(lane.box.journal("report"), [], "the lane was not healthy");
  return { setup: lane.setup, claude, watcher: watcher ?? 0 };
}

export async function idle({ quick, runtime }) {
  const [settleSeconds, seconds, copies] = quick ? [3, 10, 1] : [15, 48, 2];
  const lanes = [];
  while (lanes.length < copies * SETUPS.length) {
    lanes.push(...await Promise.all(SETUPS.map((setup) => startLane(setup, runtime))));
  }
  await sleep(settleSeconds * 1000);
  const watched = await Promise.all(lanes.map((lane) => watchLane(lane, seconds)));
  const mean = (setup, part) =>
    watched.filter((lane) => lane.setup === setup).reduce((sum, lane) => sum + lane[part], 0) / copies;
  const total = (setup) => mean(setup, "claude") + mean(setup, "watcher");

  console.log(`\nThe share of a core that an idle lane takes in ${seconds} s: the mean of ${copies}`);
  for (const setup of SETUPS) {
    const [both, watcher] = [total(setup), mean(setup, "watcher")].map((percent) => percent.toFixed(2));
    console.log(
      `  ${NAMES[setup].padEnd(18)} ${both}%${setup === "alone" ? "" : `, of which the watcher ${watcher}%`}`,
    );
  }
  verdict("Claude Code and the watcher together, against 0.3.0", total("now") / total("old"), 1);
}
