/** Each hook as a whole process, started by its installed command, in a looping lane below the threshold. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { JOURNAL_BYTES } from "../../lib/state/journal.ts";
import { jsonl, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { released } from "../harness/release.ts";
import { BUN, REPO } from "../harness/scratch.ts";
import { closeBoxes, newBox } from "./boxes.ts";
import { inTurn, median, RUNTIMES, verdict } from "./figures.ts";

const WARM_UPS = 3;
const TOKENS = 120_000;
const WINDOW = { context_window: { context_window_size: 1e6 } };
/** As the pinned Claude Code lists it. */
const NEXT_ROUND = { ...WAKE_UP, loop: true, next_fire_at: new Date(Date.now() + 3_600_000).toISOString() };
const EVENTS = {
  Stop: { ...WINDOW, last_assistant_message: "Done.", session_crons: [NEXT_ROUND], background_tasks: [] },
  UserPromptSubmit: { prompt: "/loop work" },
  PostToolBatch: { tool_calls: [{ tool_response: "output ".repeat(500) }] },
};

function writeTranscript(box, megabytes) {
  const turn = jsonl([
    prompt("Go on, 계속."),
    reply(TOKENS - 10_000, { age: 5 }),
    prompt([{ type: "tool_result", content: "output ".repeat(500) }]),
    reply(TOKENS),
  ]);
  const megabyte = turn.repeat(Math.ceil(2 ** 20 / turn.length));
  const path = box.write(`${megabytes}.jsonl`, "");
  for (let count = 0; count < megabytes; count++) fs.appendFileSync(path, megabyte);
  return path;
}

/** This process stands for Claude Code. */
function envOf({ box, env }) {
  return { ...box.env, CLAUDE_PID: `${process.pid}`, ...env };
}

/** Runs a case once; gives its time and what it printed. */
function run(one) {
  const { name, box, argv, event } = one;
  const options = { env: envOf(one), cwd: box.project, stdin: new TextEncoder().encode(JSON.stringify(event)) };
  const start = performance.now();
  const { exitCode, stdout, stderr } = Bun.spawnSync(argv, options);
  const ms = performance.now() - start;
  assert.equal(exitCode, 0, `${name}: ${stderr}`);
  return { ms, stdout: `${stdout}`, stderr: `${stderr}` };
}

/** Installs into a box of its own, whose lane has had a Stop as any session past its first turn has. */
async function hookCase(name, hook, { runtime, from, transcript, prints = /^$/ }) {
  const box = newBox();
  await box.install([], { runtime, from });
  const session = { pid: process.pid, sessionId: "bench", kind: "interactive", status: "idle" };
  box.write(`${box.dirs.claude}/sessions/${process.pid}.json`, session);
  const caseOf = (hook) => {
    const [{ command, args }] = box.json(box.settingsPath).hooks[hook][0].hooks;
    const event = { session_id: "bench", transcript_path: transcript, cwd: box.project, ...EVENTS[hook] };
    return { name, hook, box, argv: [command, ...args], event, prints };
  };
  run(caseOf("Stop"));
  return caseOf(hook);
}

function fillHistory(box) {
  for (const name of ["journal.jsonl", "journal.1.jsonl"]) {
    box.write(`${box.dirs.state}/${name}`, "{}\n".repeat(JOURNAL_BYTES / 3.1));
  }
  for (let index = 0; index < 200; index++) {
    box.write(`${box.dirs.state}/archive/${index}/next-cycle.md`, "x".repeat(5000));
  }
}

/** It is started as the one hook is in its recipe. */
function floorCase({ box, argv, event }) {
  const script = argv.findIndex((arg) => arg.endsWith("stop.ts"));
  const runtime = argv.slice(1, script).filter((arg) => !arg.startsWith("--preload"));
  const floor = box.write("floor.ts", fs.readFileSync(`${import.meta.dirname}/floor.ts`, "utf8"));
  const env = { NODE_COMPILE_CACHE: `${box.root}/compiled` };
  return { name: "the floor", box, argv: [...runtime, floor], env, event, prints: /^$/ };
}

/** The one hook, started as the floor is. */
function gateCase(name, { argv, env }, { box, event }) {
  return { name, box, argv: argv.with(-1, `${box.dirs.data}/current/hooks/gate.ts`), env, event, prints: /^$/ };
}

function statusLineCase({ box, event }) {
  return {
    name: "ccstatusline",
    box,
    argv: [BUN, `${REPO}/node_modules/ccstatusline/dist/ccstatusline.js`],
    event: { ...event, context_window: undefined, model: { id: "claude-opus-5" } },
    prints: /120/,
    every: 10,
  };
}

async function casesFor(runtime) {
  const files = newBox();
  const usual = { runtime, transcript: writeTranscript(files, 3) };
  const cases = {
    stop: await hookCase("Stop", "Stop", usual),
    released: await hookCase("Stop of 0.2.0", "Stop", { ...usual, from: released(files, "0.2.0") }),
    large: await hookCase("Stop, 300 MB", "Stop", { runtime, transcript: writeTranscript(files, 300) }),
    full: await hookCase("Stop, full journal", "Stop", usual),
    configured: await hookCase("Stop, with settings", "Stop", usual),
    prompt: await hookCase("UserPromptSubmit", "UserPromptSubmit", { ...usual, prints: /12%/ }),
    batch: await hookCase("PostToolBatch", "PostToolBatch", usual),
  };
  fillHistory(cases.full.box);
  const { box } = cases.configured;
  box.write(box.configPath, { threshold: "25%", notify: [{ type: "command", command: ["true"] }] });
  cases.floor = floorCase(cases.stop);
  cases.gate = gateCase("gate.ts", cases.floor, cases.stop);
  cases.largeGate = gateCase("gate.ts, 300 MB", cases.floor, cases.large);
  if (runtime === "bun") cases.bareGate = { ...cases.gate, name: "gate.ts, with no cache", env: {} };
  if (runtime === "bun") cases.statusLine = statusLineCase(cases.stop);
  return cases;
}

/** Runs the cases in turns, and gives each its `times`. */
function race(cases, rounds) {
  for (const one of cases) {
    for (let count = 0; count < WARM_UPS; count++) run(one);
    one.times = [];
  }
  for (let round = 0; round < rounds; round++) {
    for (const one of inTurn(cases, round)) {
      if (round % (one.every ?? 1) !== 0) continue;
      const { ms, stdout, stderr } = run(one);
      assert.equal(stderr, "", one.name);
      assert.match(stdout, one.prints, one.name);
      one.times.push(ms);
    }
  }
}

/** GNU time starts the process itself, so that this large process's pages are not counted as the child's. */
function peakMegabytes(one) {
  const { box, argv, event } = one;
  const options = { env: envOf(one), cwd: box.project, input: JSON.stringify(event), encoding: "utf8" };
  const { stderr, status } = spawnSync("/usr/bin/time", ["-f", "%M", ...argv], options);
  assert.equal(status, 0, `GNU time: ${stderr}`);
  return Number(stderr) / 1024;
}

/** Every timed Stop has journalled the right reading, and PostToolBatch and the one hook act when they should. */
function checkWork(cases, rounds) {
  for (const { name, box } of Object.values(cases).filter(({ hook }) => hook === "Stop")) {
    const readings = box.journal("stop").slice(-rounds).map(({ tokens }) => tokens);
    assert.deepEqual(readings, Array(rounds).fill(TOKENS), name);
  }
  const { box, event } = cases.batch;
  const farPast = box.write("far_past.jsonl", jsonl([reply(360_000)]));
  assert.match(run({ ...cases.batch, event: { ...event, transcript_path: farPast } }).stdout, /36%/);
  const { gate } = cases;
  gate.box.write("project/next-cycle.md", "The handoff.");
  run({ ...gate, event: { ...gate.event, transcript_path: farPast } });
  assert.equal(gate.box.read(gate.box.marker), `${process.pid}\n`);
}

function judge({ floor, gate, largeGate, stop, released, large, full, configured, prompt, batch, statusLine }) {
  verdict("gate.ts against the floor", gate.ms / floor.ms, { atMost: 1.5 });
  verdict("gate.ts, 300 MB against 3 MB", largeGate.ms / gate.ms, { atMost: 1.2 });
  verdict("Stop against that of 0.2.0", stop.ms / released.ms, { atMost: 1.15 });
  verdict("with settings against none", configured.ms / stop.ms, { atMost: 1.2 });
  verdict("UserPromptSubmit against Stop", prompt.ms / stop.ms, { atMost: 1 });
  verdict("PostToolBatch against Stop", batch.ms / stop.ms, { atMost: 1 });
  verdict("300 MB against 3 MB, time", large.ms / stop.ms, { atMost: 1.2 });
  verdict("300 MB against 3 MB, memory", large.mb / stop.mb, { atMost: 1.2 });
  verdict("a full journal and archive against none", full.ms / stop.ms, { atMost: 1.2 });
  verdict("memory against the floor's", stop.mb / floor.mb, { atMost: 1.3 });
  if (statusLine) verdict("faster than ccstatusline", statusLine.ms / stop.ms, { atLeast: 10 });
}

export async function hooks({ quick }) {
  const rounds = quick ? 3 : 101;
  const memoryRuns = quick ? 1 : 5;
  for (const runtime of RUNTIMES) {
    const cases = await casesFor(runtime);
    const all = Object.values(cases);
    const workerIds = () => all.map(({ box }) => workers(box).map(({ pid }) => pid));

    const before = workerIds();
    assert.equal(workers(cases.stop.box).length, 1, "the lane has no worker");
    race(all, rounds);
    assert.deepEqual(workerIds(), before, "a worker came or went, so this was not the steady state");

    console.log(`\nHooks under ${runtime}: the median time of ${rounds} runs, and peak memory of ${memoryRuns}`);
    for (const one of all) {
      one.ms = median(one.times);
      one.mb = median(Array.from({ length: memoryRuns }, () => peakMegabytes(one)));
      console.log(`  ${one.name.padEnd(24)} ${one.ms.toFixed(1).padStart(7)} ms ${one.mb.toFixed(0).padStart(5)} MB`);
    }
    checkWork(cases, rounds);
    judge(cases);
    await closeBoxes();
  }
}
