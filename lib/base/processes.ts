/** This process and others: its folders, and finding, starting and watching programs. */
import { spawn, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import process from "node:process";
import { claudeDirOf } from "../core/input.ts";
import { type Env, env, stat } from "../core/runtime.ts";
import type { Dirs } from "./paths.ts";
import { psArguments, showsExit } from "./ps.ts";

/** The copy of the product that is running. */
export const ROOT = resolve(import.meta.dirname ?? ".", "../..");

/** A runtime and its absolute path. */
export interface Runtime {
  name: "deno" | "bun";
  path: string;
}

/** The one that runs this process. */
export const RUNNING: Runtime = { name: typeof Deno === "undefined" ? "bun" : "deno", path: process.execPath };

/**
 * The folders that the variables name. The gate and the watcher are given `--config-dir=` and `--state-dir=`, which win,
 * so that a project's variables cannot point them at another config file.
 */
export function dirsOf(env: Env = process.env, args: string[] = []): Dirs {
  const home = env.HOME?.replace(/(?<=.)\/+$/, "");
  if (!home) throw new Error("HOME is not set. Set it to the home folder.");
  const base = (name: string, usual: string): string =>
    env[name]?.startsWith("/") ? env[name].replace(/\/+$/, "") : `${home}/${usual}`;
  const pinned = (flag: string): string | undefined => args.findLast((arg) => arg.startsWith(flag))?.slice(flag.length);
  return {
    home,
    config: pinned("--config-dir=") ?? `${base("XDG_CONFIG_HOME", ".config")}/next-cycle`,
    state: pinned("--state-dir=") ?? `${base("XDG_STATE_HOME", ".local/state")}/next-cycle`,
    data: `${base("XDG_DATA_HOME", ".local/share")}/next-cycle`,
    claude: claudeDirOf(env),
  };
}

/** The runtime's flags for a script that must ignore the project it is started in. */
export function runtimeFlags(runtime: Runtime["name"], { net = false } = {}): string[] {
  if (runtime === "bun") return ["--no-env-file", "--no-install", "--config=/dev/null", "--cwd=/"];
  const allowed = ["read", "write", "env", "run", "sys", ...net ? ["net"] : []].map((name) => `--allow-${name}`);
  return ["run", "--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-npm", "--no-remote", ...allowed];
}

/** Starts a program in a session of its own, holding none of this process's output. */
export function detach([program = "", ...argv]: string[], extraEnv: Env = {}, input?: string): void {
  // A copy that was sent over SSH has a Deno cache of its own, which is about to go.
  const cache = env.USUAL_DENO_DIR === undefined ? {} : { DENO_DIR: env.USUAL_DENO_DIR };
  const options = { cwd: "/", detached: true, env: { ...env, ...cache, ...extraEnv } };
  const child = spawn(program, argv, { ...options, stdio: [input ? "pipe" : "ignore", "ignore", "ignore"] });
  child.stdin?.end(input);
  child.unref();
}

const IN_HOME = [".local/bin", ".bun/bin", ".deno/bin", ".claude/local"];
const IN_SYSTEM = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin", "/home/linuxbrew/.linuxbrew/bin"];

/** Every copy of a program: on PATH, then in the usual places, which a hook's or SSH's PATH often lacks. */
export function findPrograms(name: string): string[] {
  const dirs = [...env.PATH?.split(":") ?? [], ...IN_HOME.map((dir) => `${env.HOME}/${dir}`), ...IN_SYSTEM];
  return dirs.filter((dir) => dir.startsWith("/")).map((dir) => `${dir}/${name}`).filter((path) => {
    try {
      return stat(path);
    } catch {
      return false;
    }
  });
}

/** The first of `findPrograms`. */
export function findProgram(name: string): string | undefined {
  return findPrograms(name)[0];
}

/** What a program prints, or undefined if it fails or runs out of time. */
export function output(program: string, argv: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, argv, { encoding: "utf8", timeout: 10_000 });
  return status === 0 ? stdout : undefined;
}

/** Sends a signal to a process, or with a negative id to its group. False if this user has no such process. */
export function signal(pid: number, name: "SIGTERM" | "SIGKILL" | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Whether a process of this user has that id. */
export function isRunning(pid: number): boolean {
  return signal(pid, 0);
}

/** Whether the Claude Code that had started by `startedBy` has gone. It takes milliseconds. */
export function hasExited(pid: number, startedBy?: number): boolean {
  if (!isRunning(pid)) return true;
  const answer = output(findProgram("ps") ?? "ps", psArguments(pid));
  return answer === undefined ? !isRunning(pid) : showsExit(answer, startedBy);
}
