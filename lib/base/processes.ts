/** Other processes: finding, starting and watching them, and taking turns with them. */
import {
  codeOf,
  deno,
  env,
  newId,
  object,
  peekJson,
  readText,
  remove,
  replaceFile,
  stat,
  string,
  write,
} from "../core/runtime.ts";

/** Whether a process of this user has that id. */
export function isRunning(pid: number): boolean {
  try {
    (deno ?? process).kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}

/** The runtime's flags for a script that must ignore the project it is started in. */
export function runtimeFlags(runtime: "deno" | "bun", { net = false } = {}): string[] {
  if (runtime === "bun") return ["--no-env-file", "--no-install", "--config=/dev/null", "--cwd=/"];
  const allowed = ["read", "write", "env", "run", ...net ? ["net", "sys"] : []].map((name) => `--allow-${name}`);
  return ["run", "--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-npm", "--no-remote", ...allowed];
}

/** The copy of the product that is running. */
export const OWN_ROOT = `${import.meta.dirname}`.replace(/\/lib\/base$/, "");

/** This process's id. */
export const ownPid: number = deno ? deno.pid : process.pid;

/** The runtime that runs this process. */
const RUNTIME = deno ? "deno" : "bun";

/** The path that it was installed with, which outlives an upgrade of the runtime; else the program that runs. */
function runtimePath(): string {
  const dataDir = OWN_ROOT.replace(/\/(current|versions\/[^/]+)$/, "");
  const { name, path } = object(peekJson(`${dataDir}/install.json`).runtime);
  if (name === RUNTIME && stat(string(path))) return string(path);
  return deno ? deno.execPath() : process.execPath;
}

/** This process's variables for another, less those that were set for this one alone. */
export function inheritedEnv(): Record<string, string> {
  const isOwn = (name: string): boolean =>
    /^(BUN_JSC_useJIT|KEPT_(SCRIPT|FOR)|NOTIFY_ENTRIES|USUAL_DENO_DIR)$/.test(name);
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !isOwn(name)));
  const usual = env.USUAL_DENO_DIR;
  // A copy that was sent over SSH has a cache of its own, which is about to go.
  if (usual !== undefined) inherited.DENO_DIR = usual;
  if (usual === "") delete inherited.DENO_DIR;
  return inherited as Record<string, string>;
}

/** Starts a program in a session of its own, holding none of this process's pipes, and gives its process id. */
export function detach(program: string, argv: string[], extraEnv: Record<string, string> = {}): number {
  const options = { cwd: "/", detached: true, clearEnv: true, env: { ...inheritedEnv(), ...extraEnv } };
  const child = deno
    ? new deno.Command(program, { ...options, args: argv, stdin: "null", stdout: "null", stderr: "null" }).spawn()
    : process.getBuiltinModule("node:child_process").spawn(program, argv, { ...options, stdio: "ignore" });
  child.unref();
  return child.pid ?? 0;
}

/** Starts a script that may use the network, and does not wait for it. */
export function startDetached(script: string, argv: string[], extraEnv: Record<string, string>): void {
  detach(runtimePath(), [...runtimeFlags(RUNTIME, { net: true }), script, ...argv], extraEnv);
}

/**
 * Starts a script under a **keeper**, and gives the keeper's process id. That is a shell, which starts the script again
 * whenever a signal ends it: for as long as the process `owner` lives, and once more. Owner 0 never ends.
 *
 * The script is never compiled to machine code, which costs some 20 MB and gains nothing in a process that mostly
 * sleeps. Its path goes in a variable, so that killing it by name spares the keeper.
 */
export function startKept(script: string, argv: string[], owner: number, { net = false } = {}): number {
  const flags = [...runtimeFlags(RUNTIME, { net }), deno ? "--v8-flags=--lite-mode" : "--smol"].join(" ");
  const keeper = `while "$0" ${flags} "$KEPT_SCRIPT" "$@"; [ $? -gt 128 ] && [ -n "$KEPT_FOR" ]; ` +
    'do /bin/sleep 1; kill -0 "$KEPT_FOR" || KEPT_FOR=; done';
  const variables = { KEPT_SCRIPT: script, KEPT_FOR: `${owner}`, BUN_JSC_useJIT: "0" };
  return detach("/bin/sh", ["-c", keeper, runtimePath(), ...argv], variables);
}

/** What a program that cannot hang prints. Unlike `output`, it loads no `node:` module under Deno. */
function outputOf(program: string, argv: string[]): string {
  if (deno) return new TextDecoder().decode(new deno.Command(program, { args: argv }).outputSync().stdout);
  return process.getBuiltinModule("node:child_process").spawnSync(program, argv, { encoding: "utf8" }).stdout ?? "";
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
export function output(program: string, argv: string[], { input = "", limitMs = 10_000 } = {}): string | undefined {
  const { status, stdout } = process.getBuiltinModule("node:child_process")
    .spawnSync(program, argv, { encoding: "utf8", input, timeout: limitMs, stdio: ["pipe", "pipe", "ignore"] });
  return status === 0 ? stdout : undefined;
}

/** `ps` counts whole seconds, and a process starts some time before it says so. */
const START_SLACK_MS = 5000;

/**
 * Whether a process is gone, or is dead and waits for its parent, as tmux sometimes leaves a pane's process.
 *
 * For a Claude Code that had started by `startedBy`, also whether a younger process has its id, as after a reboot. A
 * step of the clock makes any process look younger, so that one must be another program as well.
 */
export function hasExited(pid: number, startedBy = Infinity): boolean {
  if (!isRunning(pid)) return true;
  const ps = findProgram("ps");
  const row = ps ? outputOf(ps, ["-ww", "-o", "stat=,etime=,args=", "-p", `${pid}`]) : "";
  const [state = "", age = "", ...command] = row.trim().split(/\s+/);
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[-:]/).map(Number).reverse();
  const startedAt = Date.now() - (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
  const isAnother = age !== "" && startedAt > startedBy + START_SLACK_MS && !/claude/i.test(command.join(" "));
  return state.startsWith("Z") || isAnother;
}

/** A holder has written its name into a new lock by this long after making it. */
const NAMING_MS = 5000;

/** A lock that this process holds. It is a file that names its holder, so that one which has died holds nobody up. */
export interface Lock {
  /** Shows that it is still in use. False if it was taken for stale, and is lost. */
  renew(): boolean;
  release(): void;
}

/** Whether a running process holds the lock, and has made or renewed it within `staleMs`. */
export function isLocked(path: string, staleMs: number): boolean {
  const age = Math.abs(Date.now() - (stat(path)?.mtime ?? 0));
  const holder = parseInt(readText(path) ?? "");
  return holder > 0 ? age < staleMs && isRunning(holder) : age < NAMING_MS;
}

function create(path: string, text: string): boolean {
  try {
    write(path, text);
    return true;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    return false;
  }
}

/** Removes a stale lock. One process at a time does, or the second would remove the lock that the first has made. */
function breakIfStale(path: string, staleMs: number): void {
  const breaking = `${path}.breaking`;
  if (!stat(path) || isLocked(path, staleMs)) return;
  if (!create(breaking, `${ownPid}`)) {
    if (!isLocked(breaking, NAMING_MS)) remove(breaking);
    return;
  }
  if (stat(path) && !isLocked(path, staleMs)) remove(path);
  remove(breaking);
}

/** Takes the lock; undefined if another process has it. */
export function tryLock(path: string, staleMs: number): Lock | undefined {
  const name = `${ownPid} ${newId()}`;
  const isOurs = (): boolean => readText(path) === name;
  breakIfStale(path, staleMs);
  if (!create(path, name)) return;
  return {
    renew() {
      if (!isOurs()) return false;
      if (!isLocked(path, staleMs / 4)) replaceFile(path, name);
      return true;
    },
    release() {
      if (isOurs()) remove(path);
    },
  };
}
