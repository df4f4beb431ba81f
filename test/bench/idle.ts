/** What a looping lane costs between rounds: Claude Code with the mod, and the worker. It reads /proc, so needs Linux. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { sleep } from "../harness/scratch.ts";
import { startSession, workers } from "../harness/session.ts";
import { newBox } from "./boxes.ts";
import { RUNTIMES, verdict } from "./figures.ts";

const TICKS = 10_000;

/** A session that has ended a round, with its wake-up an hour away. */
async function startLane(runtime) {
  const box = newBox();
  if (runtime) await box.install([], { runtime });
  const session = await startSession(box);
  await session.turn("/loop work");
  return { runtime, box, session };
}

/** The CPU time of a process and of the children that it has had, and a value that changes with any new child. */
function lookAt(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").map(Number);
  const [user, system, childrenUser, childrenSystem] = fields.slice(11, 15);
  // A child that has come and gone has added its page faults to the parent's count.
  const childrenFaults = fields[8];
  const running = spawnSync("pgrep", ["-P", `${pid}`], { encoding: "utf8" }).stdout;
  return { ms: 10 * (user + system + childrenUser + childrenSystem), children: `${childrenFaults} ${running}` };
}

function megabytesOf(pid) {
  return Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** Watches a process for a while; gives its share of a core in percent, and whether it started another. */
async function watch(pid, seconds) {
  const before = lookAt(pid);
  const start = performance.now();
  await sleep(seconds * 1000);
  const after = lookAt(pid);
  const percent = 100 * (after.ms - before.ms) / (performance.now() - start);
  return { percent, startedAny: before.children !== after.children, megabytes: megabytesOf(pid) };
}

function workerOf({ box, runtime }) {
  const running = workers(box);
  assert.equal(running.length, 1, `the workers under ${runtime}`);
  return running[0].pid;
}

async function watchLane(lane, seconds) {
  assert.equal(lane.session.lane().driver, "mod", "the mod is not loaded");
  const pid = workerOf(lane);
  const [claude, worker] = await Promise.all([watch(lane.session.pid, seconds), watch(pid, seconds)]);
  assert.equal(workerOf(lane), pid);
  assert.deepEqual(lane.session.journal("report"), [], "the lane was not healthy");
  return { ...lane, claude, worker };
}

/** Runs ticks.ts with the very command line of the lane's worker; gives its samples of memory. */
async function runTicks(lane, count) {
  const argv = fs.readFileSync(`/proc/${workerOf(lane)}/cmdline`, "utf8").split("\0").slice(0, -1);
  const script = argv.findIndex((arg) => arg.endsWith("hooks/worker.ts"));
  const collector = lane.runtime === "deno" ? ["--v8-flags=--expose-gc"] : [];
  argv.splice(script, 1, ...collector, `${import.meta.dirname}/ticks.ts`);
  const { code, stdout, stderr } = await lane.box.exec(argv, { env: { TICKS: `${count}` } });
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

async function judgeGrowth(lane, count) {
  const samples = await runTicks(lane, count);
  const series = (name) => samples.map((sample) => (sample[name] / 2 ** 20).toFixed(2)).join(", ");
  console.log(`\n${count} ticks under ${lane.runtime}, with no pause between them; in MB, after each quarter`);
  console.log(`  heap after a collection: ${series("heap")}`);
  console.log(`  resident:                ${series("resident")}`);
  // Keeping one small object a tick would cost more than this.
  const growth = (samples.at(-1).heap - samples[0].heap) / count;
  verdict("growth of the heap", growth, { under: 16, unit: " bytes a tick", digits: 1 });
}

export async function idle({ quick }) {
  const [settleSeconds, seconds] = quick ? [2, 5] : [30, 90];
  const plain = await startLane();
  const lanes = [];
  for (const runtime of RUNTIMES) lanes.push(await startLane(runtime));
  await sleep(settleSeconds * 1000);
  const [alone, ...watched] = await Promise.all([
    watch(plain.session.pid, seconds),
    ...lanes.map((lane) => watchLane(lane, seconds)),
  ]);

  console.log(`\nIdle for ${seconds} s. Claude Code alone uses ${alone.percent.toFixed(2)}% of a core.`);
  for (const { runtime, claude, worker } of watched) {
    verdict(`Claude Code with the mod, hooks under ${runtime}`, claude.percent, { under: 0.5, unit: "%" });
    verdict(`the worker under ${runtime}, CPU`, worker.percent, { under: 0.3, unit: "%" });
    verdict(`the worker under ${runtime}, memory`, worker.megabytes, { under: 40, unit: " MB", digits: 1 });
    const starters = [claude, worker].filter(({ startedAny }) => startedAny).length;
    verdict("of these two, those that started a process", starters, { atMost: 0, unit: "", digits: 0 });
  }
  for (const lane of lanes) await judgeGrowth(lane, TICKS);
}
