import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import process from "node:process";
import { dirsOf } from "../../lib/base/processes.ts";
import { readJournal } from "../../lib/state/journal.ts";
import { readLane } from "../../lib/state/lanes.ts";

export const REPO = resolve(import.meta.dirname, "../..");
export const BUN = `${REPO}/node_modules/bun/bin/bun.exe`;
export const DENO = `${REPO}/node_modules/deno/deno`;
export const CLAUDE = `${REPO}/node_modules/@anthropic-ai/claude-code/bin/claude.exe`;
export const OLD_CLAUDE = `${REPO}/node_modules/claude-code-old/bin/claude.exe`;
/** The version of one of those two, which package.json pins. */
export const versionOf = (claude = CLAUDE) =>
  JSON.parse(fs.readFileSync(claude.replace("bin/claude.exe", "package.json"), "utf8")).version;
/** The product is run under the runtime that runs the tests. */
export const RUNTIME = typeof Deno === "undefined" ? "bun" : "deno";
export const RUN = { bun: [BUN], deno: [DENO, "run", "-A"] };

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The path of a program of this machine. TEST_TMUX names another tmux to test with. */
export function which(name) {
  if (name === "tmux" && process.env.TEST_TMUX) return fs.realpathSync(process.env.TEST_TMUX);
  return [...process.env.PATH.split(":"), "/usr/sbin"].map((dir) => `${dir}/${name}`).find(fs.existsSync);
}

/** Waits until `look` gives something, and gives that. It looks less often in a long wait, or if looking is costly. */
export async function until(what, look, { seconds = 30, context = () => "" } = {}) {
  const start = Date.now();
  while (true) {
    const lookedAt = Date.now();
    const found = await look();
    if (found) return found;
    const waited = lookedAt - start;
    if (waited >= seconds * 1000) throw new Error(`Gave up waiting for ${what}\n${context()}`);
    const cost = Date.now() - lookedAt;
    await sleep(Math.min(200, Math.max(20, waited / 50, cost * 4)));
  }
}

/** The processes of this machine that are not zombies. */
export function processes() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,stat=,args="], { encoding: "utf8" }).trim().split("\n")
    .map((line) => /^\s*(\d+)\s+(\S+)\s+(.*)$/.exec(line)).filter((row) => row && row[2][0] !== "Z")
    .map(([, pid, , args]) => ({ pid: Number(pid), args }));
}

/** Ends a process, unless it has just ended by itself. */
function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** A home folder and an environment built from nothing. `close` ends what was started in it, and removes it. */
export function scratch({ homeName = "home", claude = CLAUDE } = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(`${process.env.TEST_TMPDIR ?? tmpdir()}/nc-`));
  const [home, project] = [`${root}/${homeName}`, `${root}/project`];
  for (const dir of [`${home}/.claude`, project, `${root}/tmp`, `${root}/bin`]) fs.mkdirSync(dir, { recursive: true });
  fs.symlinkSync(claude, `${root}/bin/claude`);
  if (process.env.TEST_TMUX) {
    // A script, since a test that wrote a tmux of its own over a link would overwrite the real one.
    fs.writeFileSync(`${root}/bin/tmux`, `#!/bin/sh\nexec '${which("tmux")}' "$@"\n`, { mode: 0o755 });
  }
  const env = {
    PATH: `${root}/bin:/usr/bin:/bin`,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    HOME: home,
    CLAUDE_CONFIG_DIR: `${home}/.claude`,
    TMPDIR: `${root}/tmp`,
    NEXT_CYCLE_MARKER: `${root}/marker`,
    DENO_DIR: process.env.TEST_DENO_DIR ?? `${root}/deno-cache`,
    TMUX_TMPDIR: `${root}/tmp`,
    DENO_NO_UPDATE_CHECK: "1",
  };
  const bunCache = process.env.BUN_RUNTIME_TRANSPILER_CACHE_PATH;
  if (bunCache) env.BUN_RUNTIME_TRANSPILER_CACHE_PATH = bunCache;
  const dirs = dirsOf(env);
  const closers = [];

  const box = {
    root,
    home,
    project,
    env,
    dirs,
    marker: env.NEXT_CYCLE_MARKER,
    settingsPath: `${dirs.claude}/settings.json`,
    configPath: `${dirs.config}/config.json`,
    onClose: (closer) => closers.unshift(closer),
    async close() {
      for (const closer of closers.splice(0)) await closer();
      await until("the box's gate and watchers to end", () => {
        if (!fs.existsSync(dirs.state)) return true;
        const left = processes().filter(({ args }) => args.includes(`--state-dir=${root}/`));
        for (const { pid } of left) kill(pid);
        return left.length === 0;
      });
      fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
    write(path, content, { age, mode } = {}) {
      path = resolve(root, path);
      fs.mkdirSync(dirname(path), { recursive: true });
      const raw = typeof content === "string" || content instanceof Uint8Array;
      fs.writeFileSync(path, raw ? content : JSON.stringify(content, null, 2), { mode });
      if (age !== undefined) fs.utimesSync(path, new Date(), new Date(Date.now() - age * 1000));
      return path;
    },
    read: (path) => fs.existsSync(resolve(root, path)) ? fs.readFileSync(resolve(root, path), "utf8") : undefined,
    json: (path) => JSON.parse(box.read(path)),
    journal: (event) => readJournal(dirs).filter((entry) => !event || entry.event === event),
    lane: (key) => readLane(dirs, `${key}`),

    /** Starts a program; `done` gives its exit code and output. */
    start([program, ...args], { input = "", cwd = project, env: extra } = {}) {
      const all = Object.fromEntries(Object.entries({ ...env, ...extra }).filter(([, value]) => value !== undefined));
      const child = spawn(program, args, { cwd, env: all });
      const run = { child, stdout: "", stderr: "" };
      child.stdout.setEncoding("utf8").on("data", (text) => run.stdout += text);
      child.stderr.setEncoding("utf8").on("data", (text) => run.stderr += text);
      child.stdin.on("error", () => {}).end(input);
      run.done = new Promise((resolve, reject) => {
        child.on("error", reject).on("close", (code) => resolve({ code, stdout: run.stdout, stderr: run.stderr }));
      });
      box.onClose(() => (child.kill("SIGKILL"), run.done.catch(() => {})));
      return run;
    },
    exec: (argv, options) => box.start(argv, options).done,
    script: (name, args = [], { runtime = RUNTIME, from = REPO, ...options } = {}) =>
      box.exec([...RUN[runtime], `${from}/${name}`, ...args], options),
    cli: (args, options) => box.script("cli.ts", args, options),
    async install(args = [], options = {}) {
      const result = await box.script("install.ts", args, options);
      if (result.code !== 0) throw new Error(`The install failed: ${result.stderr}${result.stdout}`);
      return result;
    },
    /** A copy of the product, as in a bare clone. */
    clone(name = "clone") {
      for (const part of ["bin", "hooks", "lib", "cli.ts", "install.ts", "package.json", "deno.json"]) {
        fs.cpSync(`${REPO}/${part}`, `${root}/${name}/${part}`, { recursive: true });
      }
      return `${root}/${name}`;
    },
  };
  return box;
}

/** Every file and link below a folder with its content, mode and time, but for the runtimes' caches. */
export function snapshot(dir) {
  const files = {};
  for (const name of fs.readdirSync(dir).sort()) {
    if (/\/(\.cache|Library\/Caches|\.bun\/install)$/.test(`${dir}/${name}`)) continue;
    const [path, info] = [`${dir}/${name}`, fs.lstatSync(`${dir}/${name}`)];
    if (info.isDirectory()) Object.assign(files, snapshot(path));
    else if (info.isSymbolicLink()) files[path] = fs.readlinkSync(path);
    else files[path] = `${info.mode} ${info.mtimeMs} ${createHash("md5").update(fs.readFileSync(path)).digest("hex")}`;
  }
  return files;
}
