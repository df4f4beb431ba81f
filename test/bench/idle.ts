/** What a looping lane costs between rounds and in one: Claude Code with the mod, and the worker. It reads /proc, so needs Linux. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { model } from "../harness/model.ts";
import { jsonl, prompt, reply } from "../harness/piped.ts";
import { sleep } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { closeBoxes, newBox } from "./boxes.ts";
import { median, RUNTIMES, verdict } from "./figures.ts";

const TICKS = 10_000;

/** A session that has ended a round, with its wake-up an hour away. */
async function startLane(runtime) {
  const box = newBox();
  if (runtime) await box.install([], { runtime });
  const session = await startSession(box);
  await session.turn("/loop work");
  return { runtime, box, session };
}

/** A session in a round that calls a tool every five seconds, with a subagent listed and this much in its transcript. */
async function startBusyLane(runtime, megabytes) {
  const box = newBox();
  await box.install(["--stall-after", "10s"], { runtime });
  const call = { tool: "Bash", input: { command: "ls" } };
  const session = await startSession(box, model(() => sleep(5000).then(() => call)));
  session.send("/loop work");
  await session.until("a first call", () => session.requests[1]);
  const result = { type: "tool_result", tool_use_id: "old", content: "output ".repeat(500) };
  const step = jsonl([reply(20_000), prompt([result], 0)]);
  const megabyte = step.repeat(Math.ceil(2 ** 20 / step.length));
  for (let count = 0; count < megabytes; count++) fs.appendFileSync(session.lane().transcript, megabyte);
  editLane(box, session.pid, (lane) => lane.tasks = ["subagent a1: Dig"]);
  return { runtime, box, session, megabytes };
}

async function judgeBusyLanes(settleSeconds, seconds) {
  const lanes = [];
  for (const runtime of RUNTIMES) lanes.push(await startBusyLane(runtime, 3), await startBusyLane(runtime, 300));
  await sleep(settleSeconds * 1000);
  const watched = await Promise.all(lanes.map((lane) => watch(workerOf(lane), seconds)));
  console.log(`\nIn a turn for ${seconds} s, with stallAfter at 10 s`);
  for (const [index, { runtime, megabytes, session }] of lanes.entries()) {
    assert.deepEqual(session.journal("report"), [], "the lane was not healthy");
    verdict(`the worker under ${runtime}, CPU, at ${megabytes} MB`, watched[index].percent, { under: 0.3, unit: "%" });
  }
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

/** Resident memory in MB, and the part of it that is not the runtime's own program, which all processes share. */
function memoryOf(pid) {
  const status = fs.readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1]) / 1024;
  return { resident: megabytes("VmRSS"), own: megabytes("RssAnon") };
}

/** Watches a process for a while; gives its share of a core in percent, and whether it started another. */
async function watch(pid, seconds) {
  const before = lookAt(pid);
  const start = performance.now();
  await sleep(seconds * 1000);
  const after = lookAt(pid);
  const percent = 100 * (after.ms - before.ms) / (performance.now() - start);
  return { percent, startedAny: before.children !== after.children, ...memoryOf(pid) };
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
  const ticking = argv.map((arg) => {
    if (arg.startsWith("--v8-flags=")) return `${arg},--expose-gc`;
    return arg.endsWith("hooks/worker.ts") ? `${import.meta.dirname}/ticks.ts` : arg;
  });
  const variables = fs.readFileSync(`/proc/${workerOf(lane)}/environ`, "utf8").split("\0");
  const tuning = variables.filter((variable) => variable.startsWith("BUN_JSC_")).map((variable) => variable.split("="));
  const env = { ...Object.fromEntries(tuning), TICKS: `${count}` };
  const { code, stdout, stderr } = await lane.box.exec(ticking, { env });
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

/** The median slope between any two samples. Compiled code comes and goes in steps, while a leak climbs throughout. */
function bytesPerTick(samples) {
  const slope = (from, to) => (to.heap - from.heap) / (to.ticks - from.ticks);
  return median(samples.flatMap((from, index) => samples.slice(index + 1).map((to) => slope(from, to))));
}

async function judgeGrowth(lane, count) {
  const samples = await runTicks(lane, count);
  const quarters = samples.filter(({ ticks }) => ticks % (count / 4) === 0);
  const series = (name) => quarters.map((sample) => (sample[name] / 2 ** 20).toFixed(2)).join(", ");
  console.log(`\n${count} ticks under ${lane.runtime}, with no pause between them; in MB, after each quarter`);
  console.log(`  heap after a collection: ${series("heap")}`);
  console.log(`  resident:                ${series("resident")}`);
  const peak = Math.max(...samples.map(({ resident }) => resident)) / 2 ** 20;
  verdict("the most resident memory", peak, { under: 40, unit: " MB", digits: 1 });
  // Keeping one small object a tick would cost more than this.
  verdict("growth of the heap", bytesPerTick(samples), { under: 16, unit: " bytes a tick", digits: 1 });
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
    verdict(`the worker under ${runtime}, CPU, with that of its calls of ps`, worker.percent, {
      under: 0.3,
      unit: "%",
    });
    const memory = `the worker under ${runtime}, resident memory (${worker.own.toFixed(1)} MB of it not shared)`;
    verdict(memory, worker.resident, { under: 40, unit: " MB", digits: 1 });
    assert.ok(!claude.startedAny, "Claude Code started a process while it was idle");
  }
  for (const lane of lanes) await judgeGrowth(lane, TICKS);
  await closeBoxes();
  await judgeBusyLanes(settleSeconds / 2, seconds);
}
