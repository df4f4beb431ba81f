// Runs each test in a process of its own, several at once:
// run.ts [--bun | --deno] [--quick | --all] [PART OF A FILE'S NAME]...
// ONLY=regex picks tests by name.
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { parseArgs } from "node:util";
import { REPO, RUN, scratch, which } from "./harness/scratch.ts";
import { choose, isSlow } from "./runner/choose.ts";
import { PASSED, TEST_SECONDS } from "./runner/outcome.ts";
import { pool } from "./runner/pool.ts";

/** The folders whose tests need no Claude Code. */
const QUICK = ["test/unit/", "test/hooks/"];

const flag = { type: "boolean" };
const { values: flags, positionals: words } = parseArgs({
  options: { bun: flag, deno: flag, quick: flag, all: flag },
  allowPositionals: true,
});
const chosenRuntimes = Object.keys(RUN).filter((runtime) => flags[runtime]);
const files = fs.readdirSync(`${REPO}/test`, { recursive: true }).map((name) => `test/${name}`).sort()
  .filter((file) => file.endsWith(".test.ts"))
  .filter((file) => words.length === 0 || words.some((word) => `./${file}`.includes(word)))
  .filter((file) => !flags.quick || QUICK.some((folder) => file.startsWith(folder)));

// The tests' own processes get a scratch home too, since some call the library directly.
const box = scratch();
const env = { ...box.env, PATH: `${box.env.PATH}:${process.env.PATH}` };
delete env.TMPDIR;
// Bun finds a transpiled file by its content, so every box's copy of the product can share them.
env.BUN_RUNTIME_TRANSPILER_CACHE_PATH = `${box.root}/bun-cache`;
if (process.env.CI) env.CI = process.env.CI;
if (process.env.SEED) env.SEED = process.env.SEED;
if (process.env.SEEDS) env.SEEDS = process.env.SEEDS;
if (process.env.TEST_TMPDIR) env.TEST_TMPDIR = process.env.TEST_TMPDIR;
if (process.env.TEST_TMUX) env.TEST_TMUX = which("tmux");

const children = new Set();
let interrupted = false;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    interrupted = true;
    for (const child of children) child.kill("SIGTERM");
  });
}

/** Runs a script of test/runner, and gives its exit code and all that it printed. */
async function script(runtime, name, args, extraEnv) {
  const [program, ...runtimeArgs] = RUN[runtime];
  const outputPath = `${box.root}/${crypto.randomUUID()}.out`;
  // A file, since a pipe would stay open for as long as any process that the test left behind.
  const output = fs.openSync(outputPath, "a");
  const child = spawn(program, [...runtimeArgs, `test/runner/${name}`, ...args], {
    cwd: REPO,
    env: { ...env, ...extraEnv },
    stdio: ["ignore", output, output],
    timeout: (TEST_SECONDS + 60) * 1000,
    killSignal: "SIGKILL",
  });
  fs.closeSync(output);
  children.add(child);
  const code = await new Promise((resolve, reject) => child.on("exit", resolve).on("error", reject));
  children.delete(child);
  return { code, output: box.read(outputPath).trimEnd() };
}

async function testsUnder(runtime) {
  const { code, output } = await script(runtime, "list_tests.ts", files);
  if (code !== 0) throw new Error(`Cannot list the tests under ${runtime}:\n${output}`);
  return JSON.parse(output.split("\n").at(-1)).map((test) => ({ needs: [], ...test, runtime }));
}

/** The tests to run. Those that wait come first and the short ones last, so that the run ends with every core in use. */
async function plan() {
  const usualRuntimes = flags.all ? ["bun", "deno"] : ["bun"];
  const runtimes = chosenRuntimes.length > 0 ? chosenRuntimes : usualRuntimes;
  const only = new RegExp(process.env.ONLY ?? "");
  const rank = (test) => [test.together, isSlow(test), true].findIndex(Boolean);
  const listed = (await Promise.all(runtimes.map(testsUnder))).flat();
  return choose(listed, flags)
    .filter((test) => test.unloadable || only.test(test.name))
    .sort((a, b) => rank(a) - rank(b));
}

async function outcomeOf(test) {
  const missing = test.needs.filter((program) => !which(program)).join(" and ");
  if (missing && process.env.CI) {
    return { outcome: "failed", output: `CI may skip nothing, and ${missing} is missing.` };
  }
  if (missing) return { outcome: "skipped", output: `There is no ${missing}.` };
  // Short tests share Deno's cache, so that it compiles this checkout once. A slow test's boxes have one each, as real
  // nodes do, since Deno waits up to 5 s whenever another process has the cache locked.
  const cache = isSlow(test) ? {} : { TEST_DENO_DIR: box.env.DENO_DIR };
  const { code, output } = await script(test.runtime, "run_one.ts", [test.file, `${test.index}`], cache);
  if (code === 0 && output.includes(PASSED)) return { outcome: "passed", output: output.replace(PASSED, "").trim() };
  return { outcome: "failed", output: output || `It ended early, with exit code ${code}.` };
}

const reports = { passed: [], failed: [], skipped: [] };
const LABELS = { passed: "ok  ", failed: "FAIL", skipped: "skip" };

async function runAndReport(test) {
  if (interrupted) return;
  const start = Date.now();
  const { outcome, output } = await outcomeOf(test);
  const seconds = ((Date.now() - start) / 1000).toFixed(1);
  const heading = `${LABELS[outcome]} ${test.runtime.padEnd(4)} ${test.file}: ${test.name} (${seconds} s)`;
  const report = output ? `${heading}\n${output.replace(/^/gm, "     ")}` : heading;
  reports[outcome].push(report);
  console.log(report);
}

try {
  await pool(await plan(), runAndReport);
} finally {
  await box.close();
}
const { passed, failed, skipped } = reports;
if (failed.length > 0) console.log(`\nThe failures again:\n\n${failed.join("\n\n")}\n`);
console.log(`${passed.length} passed, ${failed.length} failed, ${skipped.length} skipped`);
process.exitCode = interrupted || failed.length > 0 || passed.length === 0 ? 1 : 0;
