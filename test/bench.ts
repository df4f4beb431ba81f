// bench.ts [hooks] [idle] [nodes]: the figures of docs/performance.md. Each group runs its commands in turns.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { cpus } from "node:os";
import process from "node:process";
import { JOURNAL_BYTES } from "../lib/state/journal.ts";
import { FIVE, startNodes } from "./harness/nodes.ts";
import { jsonl, prompt, reply, WAKE_UP } from "./harness/piped.ts";
import { BUN, DENO, REPO, scratch, sleep } from "./harness/scratch.ts";
import { installed, startSession } from "./harness/session.ts";

const ROUNDS = 101;
const FLOOR = `import * as fs from "node:fs";
const { transcript_path: path } = JSON.parse(fs.readFileSync(0, "utf8"));
const [fd, tail] = [fs.openSync(path, "r"), new Uint8Array(65536)];
fs.readSync(fd, tail, 0, tail.length, fs.fstatSync(fd).size - tail.length);
new TextDecoder().decode(tail).split("\\n").slice(1, -1).map((line) => JSON.parse(line));`;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const boxes = [];
const newBox = () => boxes[boxes.push(scratch()) - 1];

function verdict(what, value, limit, { atLeast = false, unit = "×" } = {}) {
  const met = atLeast ? value >= limit : value <= limit;
  console.log(
    `  ${met ? "met   " : "MISSED"} ${what}: ${value.toFixed(2)}${unit} (${atLeast ? "at least" : "at most"} ${limit})`,
  );
}

function transcript(box, megabytes) {
  const turn = jsonl([
    prompt("Go on, 계속."),
    reply(110_000, { age: 5 }),
    prompt([{ type: "tool_result", content: "output ".repeat(500) }]),
    reply(120_000),
  ]);
  const megabyte = turn.repeat(Math.ceil(2 ** 20 / turn.length));
  const path = box.write(`${megabytes}.jsonl`, "");
  for (let count = 0; count < megabytes; count++) fs.appendFileSync(path, megabyte);
  return path;
}

/** Median wall time and peak memory of each case, as whole processes. */
function race(cases) {
  const samples = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  for (let round = -3; round < ROUNDS; round++) {
    // The order turns, since a command is slower just after a large one.
    const [all, turn] = [Object.entries(cases), Math.max(0, round) % Object.keys(cases).length];
    for (const [name, { box, argv, event, every = 1, check }] of [...all.slice(turn), ...all.slice(0, turn)]) {
      if (round > 0 && round % every) continue;
      const env = { ...box.env, CLAUDE_PID: `${process.pid}` };
      const start = performance.now();
      const run = Bun.spawnSync(argv, {
        env,
        cwd: box.project,
        stdin: new TextEncoder().encode(JSON.stringify(event)),
      });
      const ms = performance.now() - start;
      if (run.exitCode !== 0 || (round >= 0 && run.stderr.length > 0) || check?.(`${run.stdout}`) === false) {
        throw new Error(`${name}: ${run.stderr}${run.stdout}`);
      }
      if (round >= 0) samples[name].push(ms);
    }
  }
  return Object.fromEntries(
    Object.entries(cases).map(([name, { box, argv, event }]) => {
      // GNU time starts the process itself, so that this large process's pages are not counted as the child's.
      const options = {
        env: { ...box.env, CLAUDE_PID: `${process.pid}` },
        input: JSON.stringify(event),
        encoding: "utf8",
      };
      const peaks = [1, 2, 3, 4, 5].map(() =>
        Number(spawnSync("/usr/bin/time", ["-f", "%M", ...argv], options).stderr.trim()) / 1024
      );
      const result = { ms: median(samples[name]), mb: median(peaks) };
      console.log(`  ${name.padEnd(24)} ${result.ms.toFixed(1).padStart(7)} ms ${result.mb.toFixed(0).padStart(5)} MB`);
      return [name, result];
    }),
  );
}

async function hooks() {
  const files = newBox();
  const [small, large] = [transcript(files, 3), transcript(files, 300)];
  for (const runtime of ["bun", "deno"]) {
    const hookCase = async (name, extra, path = small) => {
      const box = newBox();
      await box.install([], { runtime });
      const [{ command, args }] = box.json(box.settingsPath).hooks[name][0].hooks;
      const common = { session_id: "bench", transcript_path: path, cwd: box.project };
      // Each lane has had a Stop, as in any session past its first turn.
      const [first] = box.json(box.settingsPath).hooks.Stop[0].hooks;
      const input = JSON.stringify({ ...common, context_window: { context_window_size: 1e6 } });
      await box.exec([first.command, ...first.args], { input, env: { CLAUDE_PID: `${process.pid}` } });
      const window = name === "UserPromptSubmit" ? {} : { context_window: { context_window_size: 1e6 } };
      return {
        box,
        argv: [command, ...args],
        event: { ...common, ...window, ...extra },
      };
    };
    const stopCase = async (path) => {
      const found = await hookCase("Stop", {
        last_assistant_message: "Done.",
        session_crons: [WAKE_UP],
        background_tasks: [],
      }, path);
      return { ...found, check: (stdout) => stdout === "" };
    };
    const [stop, full] = [await stopCase(), await stopCase()];
    for (const name of ["journal.jsonl", "journal.1.jsonl"]) {
      full.box.write(`${full.box.dirs.state}/${name}`, "{}\n".repeat(JOURNAL_BYTES / 3.1));
    }
    for (let index = 0; index < 200; index++) {
      full.box.write(`${full.box.dirs.state}/archive/${index}/next-cycle.md`, "x".repeat(5000));
    }
    const configured = await stopCase();
    configured.box.write(configured.box.configPath, {
      threshold: "25%",
      notify: [{ type: "command", command: ["true"] }],
    });
    const script = stop.argv.findIndex((arg) => arg.endsWith("stop.ts"));
    const ccstatusline = {
      box: stop.box,
      argv: [BUN, `${REPO}/node_modules/ccstatusline/dist/ccstatusline.js`],
      event: { ...stop.event, context_window: undefined, model: { id: "claude-opus-5" } },
      check: (stdout) => stdout.includes("120"),
      every: 10,
    };

    console.log(`\n${runtime}`);
    const r = race({
      floor: {
        ...stop,
        argv: [
          ...stop.argv.slice(0, script).filter((arg) => !arg.startsWith("--preload")),
          files.write("floor.ts", FLOOR),
        ],
      },
      "Stop": stop,
      "Stop, 300 MB": await stopCase(large),
      "Stop, full journal": full,
      "Stop, with settings": configured,
      "UserPromptSubmit": {
        ...await hookCase("UserPromptSubmit", { prompt: "/loop work" }),
        check: (stdout) => stdout.includes("12%"),
      },
      "PostToolBatch": await hookCase("PostToolBatch", { tool_calls: [{ tool_response: "output ".repeat(500) }] }),
      ...runtime === "bun" && { ccstatusline },
    });
    if (stop.box.journal("stop").some(({ tokens }) => tokens !== 120_000)) {
      throw new Error("The Stop hook did not measure.");
    }
    verdict("Stop against the floor", r.Stop.ms / r.floor.ms, 1.5);
    verdict("the same with settings", r["Stop, with settings"].ms / r.floor.ms, 1.5);
    for (const name of ["UserPromptSubmit", "PostToolBatch"]) {
      verdict(`${name} against Stop`, r[name].ms / r.Stop.ms, 1);
    }
    verdict("300 MB against 3 MB, time", r["Stop, 300 MB"].ms / r.Stop.ms, 1.2);
    verdict("300 MB against 3 MB, memory", r["Stop, 300 MB"].mb / r.Stop.mb, 1.2);
    verdict("a full journal and archive against none", r["Stop, full journal"].ms / r.Stop.ms, 1.2);
    verdict("memory against the floor's", r.Stop.mb / r.floor.mb, 1.3);
    if (r.ccstatusline) verdict("faster than ccstatusline", r.ccstatusline.ms / r.Stop.ms, 10, { atLeast: true });
  }
}

/** Two idle sessions side by side, one with the mod. Reads /proc, so it needs Linux. */
async function idle() {
  const sessions = [await installed(newBox(), []), await startSession(newBox())];
  for (const session of sessions) await session.turn("/loop work");
  if (sessions[0].lane().driver !== "mod") throw new Error("The mod is not loaded.");
  await sleep(30_000);
  const read = ({ pid }) => {
    const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").map(Number);
    const children = spawnSync("pgrep", ["-P", `${pid}`], { encoding: "utf8" }).stdout;
    // Any child that has come and gone has added its page faults to the parent's count.
    return { ticks: fields[11] + fields[12], children: `${fields[8]} ${children}` };
  };
  const before = sessions.map(read);
  await sleep(120_000);
  const after = sessions.map(read);
  const [withMod, without] = after.map(({ ticks }, index) => (ticks - before[index].ticks) / 120);
  console.log(
    `\nidle for 120 s: ${withMod.toFixed(2)}% of a core with the mod, ${without.toFixed(2)}% with nothing installed`,
  );
  verdict("an idle lane with the mod", withMod, 0.5, { unit: "%" });
  verdict("processes started", Number(before[0].children !== after[0].children), 0, { unit: "" });
}

async function nodes() {
  const bunOnly = Object.fromEntries(Object.keys(FIVE).map((name) => [name, FIVE.mac]));
  for (const [title, runtimes] of [["five Bun nodes", bunOnly], ["three Bun and two Deno nodes", FIVE]]) {
    const box = newBox();
    const { nodes, flags } = await startNodes(box, runtimes);
    for (const node of Object.values(nodes)) node.write("login", "shell=/bin/sh\nsleep 1\n");
    const times = { mini: [], [flags[1]]: [] };
    for (let round = 0; round < 5; round++) {
      for (const names of Object.keys(times)) {
        const start = performance.now();
        await box.install(["--nodes", names, ...flags.slice(2)]);
        times[names].push(performance.now() - start);
        await box.install(["--nodes", names, "--uninstall"]);
      }
    }
    const [one, five] = Object.values(times).map(median);
    console.log(
      `\n${title}, each 1 s away: the slowest kind alone ${one.toFixed(0)} ms, all five ${five.toFixed(0)} ms`,
    );
    verdict("five against one", five / one, 1.5);
  }
}

const version = (program) => /[\d.]+/.exec(execFileSync(program, ["--version"], { encoding: "utf8" }))[0];
console.log(`${cpus().length} cores of ${cpus()[0].model}; Bun ${version(BUN)}, Deno ${version(DENO)}`);
try {
  for (const [name, group] of Object.entries({ hooks, idle, nodes })) {
    if (process.argv.length > 2 && !process.argv.includes(name)) continue;
    await group();
    for (const box of boxes.splice(0)) await box.close();
  }
} finally {
  for (const box of boxes) await box.close();
}
