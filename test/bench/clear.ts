/** A clear in place, in a young lane and in an old one: the Stop that asks for it, and the SessionStart that briefs. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import process from "node:process";
import { carriedWords } from "../../lib/cycle/briefing.ts";
import { sayingsOf } from "../../lib/cycle/keepsakes.ts";
import { jsonl, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { closeBoxes, newBox } from "./boxes.ts";
import { inTurn, median, RUNTIMES, verdict } from "./figures.ts";

const OLD = 200;
const JOBS_A_CYCLE = 10;
const CALLS_A_JOB = 43;
const BOUNDARY = { type: "system", subtype: "compact_boundary" };

/** One context of about 1.5 MB: jobs of 2,000 Korean characters, each with its calls. */
function contextRows(cycle) {
  const call = (id) => [
    reply(200_000, { age: 9, content: [{ type: "tool_use", id, name: "Bash", input: { command: "make test" } }] }),
    prompt([{ type: "tool_result", tool_use_id: id, content: "output ".repeat(420) }], 9),
  ];
  const job = (number) => [
    prompt(`JOB ${cycle}.${number} ${"긴 작업입니다. ".repeat(222)}`, 10),
    ...Array.from({ length: CALLS_A_JOB }, (_, index) => call(`${number}.${index}`)).flat(),
  ];
  return [
    reply(30_000, { age: 20 }),
    ...Array.from({ length: JOBS_A_CYCLE }, (_, number) => job(number)).flat(),
    reply(310_000),
  ];
}

/** A lane whose Claude Code this process stands for. With `marker` and no script, no worker sends anything. */
async function newLane(runtime) {
  const box = newBox();
  await box.install(["--driver", "marker", "--max-clears-per-hour", "100000"], { runtime });
  return { box, cycle: 0, transcript: box.write("t.jsonl", jsonl([prompt("Never push.")])), runs: [] };
}

/** Runs an installed hook under GNU time. Gives its output, its time and its peak memory. */
function runHook({ box, transcript }, name, event) {
  const [{ command, args }] = box.json(box.settingsPath).hooks[name][0].hooks;
  const input = JSON.stringify({ session_id: "bench", transcript_path: transcript, cwd: box.project, ...event });
  const options = { env: { ...box.env, CLAUDE_PID: `${process.pid}` }, stdin: new TextEncoder().encode(input) };
  const start = performance.now();
  const { exitCode, stdout, stderr } = Bun.spawnSync(["/usr/bin/time", "-f", "%M", command, ...args], options);
  const ms = performance.now() - start;
  assert.ok(exitCode === 0 && Number(stderr) > 0, `${name}: ${stderr}`);
  return { ms, mb: Number(stderr) / 1024, output: JSON.parse(`${stdout}` || "{}") };
}

/** Fills a context and clears it. The steps between the two hooks are those of the worker and the mod. */
function runCycle(lane) {
  const { box, transcript } = lane;
  const dir = `${box.dirs.state}/lanes/${process.pid}`;
  fs.appendFileSync(transcript, jsonl(contextRows(++lane.cycle)));
  box.write(`${dir}/next-cycle.md`, `Handoff ${lane.cycle}. ${"Notes. ".repeat(280)}`);
  const stop = runHook(lane, "Stop", { last_assistant_message: "Done.", session_crons: [WAKE_UP] });

  const start = performance.now();
  const words = carriedWords(sayingsOf(box.dirs, box.lane(process.pid)));
  const orderMs = performance.now() - start;
  box.write(`${dir}/outcome.json`, {
    id: box.lane(process.pid).request.id,
    session: "bench",
    outcome: "swapped",
    at: 1,
  });
  fs.appendFileSync(transcript, jsonl([BOUNDARY]));

  const briefing = runHook(lane, "SessionStart", { source: "compact" });
  const told = words + briefing.output.hookSpecificOutput.additionalContext;
  assert.ok(told.includes(`Handoff ${lane.cycle}.`) && told.includes("Never push."), told);
  const toRead = box.read(/Read them now: (.*)$/.exec(told)[1]);
  return {
    ms: stop.ms + orderMs + briefing.ms,
    mb: Math.max(stop.mb, briefing.mb),
    room: told.length,
    toRead: toRead.length,
  };
}

/** Takes a young lane back to before its first cycle. */
function renew(lane) {
  fs.rmSync(`${lane.box.dirs.state}/lanes`, { recursive: true, force: true });
  lane.box.write(lane.transcript, jsonl([prompt("Never push.")]));
  lane.cycle = 0;
}

export async function clear({ quick }) {
  const [age, rounds] = quick ? [3, 2] : [OLD, 15];
  for (const runtime of RUNTIMES) {
    const [young, old] = [await newLane(runtime), await newLane(runtime)];
    runCycle(young);
    while (old.cycle < age - 1) runCycle(old);
    const megabytes = Math.round(fs.statSync(old.transcript).size / 1e6);
    for (let round = 0; round < rounds; round++) {
      renew(young);
      for (const lane of inTurn([young, old], round)) lane.runs.push(runCycle(lane));
    }

    console.log(`\nA clear under ${runtime}: the median of ${rounds}`);
    const figure = (lane, name) => median(lane.runs.map((run) => run[name]));
    for (const [title, lane] of [["the 1st cycle", young], [`the ${age}th, ${megabytes} MB`, old]]) {
      const [ms, mb, room, toRead] = ["ms", "mb", "room", "toRead"].map((name) => Math.round(figure(lane, name)));
      console.log(`  ${title.padEnd(20)} ${ms} ms, ${mb} MB, ${room} characters told, ${toRead} to read`);
    }
    for (const [what, name] of [["time", "ms"], ["memory", "mb"], ["room", "room"], ["text to read", "toRead"]]) {
      verdict(`the old lane against the young, ${what}`, figure(old, name) / figure(young, name), { atMost: 1.2 });
    }
    await closeBoxes();
  }
}
