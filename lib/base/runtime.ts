/**
 * The one seam between the hooks and the runtime. Loading any `node:` module more than doubles Deno's start-up, so
 * code that hooks load calls these instead. Setup and reports use `node:` modules directly.
 */
const deno = typeof Deno === "undefined" ? undefined : Deno;
const node = () => process.getBuiltinModule("node:fs");
const fs = deno ?? node();

export type Env = Readonly<Record<string, string | undefined>>;

export const env: Env = deno ? deno.env.toObject() : process.env;
export const args: string[] = deno ? deno.args : process.argv.slice(2);
export const rename: (from: string, to: string) => void = fs.renameSync;
export const link: (from: string, to: string) => void = fs.linkSync;

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `action`; gives undefined if its path does not exist. */
export function ifExists<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  }
}

/** Size and modification time, or undefined unless `path` is a regular file. */
export function stat(path: string): { size: number; mtime: number } | undefined {
  const info = ifExists(() => fs.statSync(path));
  const isFile = typeof info?.isFile === "function" ? info.isFile() : info?.isFile;
  return info && isFile ? { size: info.size, mtime: info.mtime?.getTime() ?? 0 } : undefined;
}

/** The names in a folder; none if it is missing. */
export function list(dir: string): string[] {
  return ifExists(() => deno ? [...deno.readDirSync(dir)].map((entry) => entry.name) : node().readdirSync(dir)) ?? [];
}

/** A whole file, or undefined if it is missing. */
export function readBytes(path: string): Uint8Array | undefined {
  return ifExists(() => fs.readFileSync(path));
}

/** Fills `buffer` from `position`, as far as the file goes, and gives the filled part. */
export function readAt(path: string, position: number, buffer: Uint8Array): Uint8Array {
  if (deno) {
    const file = deno.openSync(path);
    try {
      file.seekSync(position, deno.SeekMode.Start);
      return buffer.subarray(0, file.readSync(buffer) ?? 0);
    } finally {
      file.close();
    }
  }
  const fd = node().openSync(path, "r");
  try {
    return buffer.subarray(0, node().readSync(fd, buffer, 0, buffer.length, position));
  } finally {
    node().closeSync(fd);
  }
}

/** Reads the next bytes of standard input; 0 at its end. */
export function readInput(buffer: Uint8Array): number {
  return deno ? deno.stdin.readSync(buffer) ?? 0 : node().readSync(0, buffer);
}

/** Writes a file that only its owner can read. Unless appending, the path must be new, so no link is followed. */
export function write(path: string, text: string, append = false): void {
  if (deno) deno.writeTextFileSync(path, text, { mode: 0o600, append, createNew: !append });
  else node().writeFileSync(path, text, { mode: 0o600, flag: append ? "a" : "wx" });
}

/** Makes a folder and its parents, for their owner alone. */
export function makeDir(dir: string): void {
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
}

/** Removes a file; false if it was not there. Of several callers, one gets true. */
export function remove(path: string): boolean {
  return ifExists(() => (deno ? deno.removeSync(path) : node().unlinkSync(path), true)) ?? false;
}

/** Removes a folder, if it is there and empty. */
export function removeDir(dir: string): void {
  if (list(dir).length === 0) ifExists(() => deno ? deno.removeSync(dir) : node().rmdirSync(dir));
}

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
export const OWN_ROOT = `${import.meta.dirname}/../..`;

/** This process's id. */
export const ownPid: number = deno ? deno.pid : process.pid;

/** The runtime that runs this process. */
const RUNTIME = deno ? "deno" : "bun";
const runtimePath = (): string => deno ? deno.execPath() : process.execPath;

/** Starts a program in a session of its own, holding none of this process's pipes, and gives its process id. */
function detach(program: string, argv: string[], extraEnv: Env): number {
  // The user's notify commands must not inherit it from the worker.
  const { BUN_JSC_useJIT: _, ...inherited } = env;
  const options = { cwd: "/", detached: true, env: { ...inherited, ...extraEnv } as Record<string, string> };
  const child = deno
    ? new deno.Command(program, { ...options, args: argv, stdin: "null", stdout: "null", stderr: "null" }).spawn()
    : process.getBuiltinModule("node:child_process").spawn(program, argv, { ...options, stdio: "ignore" });
  child.unref();
  return child.pid ?? 0;
}

/** Starts a script that may use the network, and does not wait for it. */
export function startDetached(script: string, argv: string[], extraEnv: Env): void {
  detach(runtimePath(), [...runtimeFlags(RUNTIME, { net: true }), script, ...argv], extraEnv);
}

/**
 * Starts a script under a **keeper**, and gives the keeper's process id. That is a shell, which starts the script again
 * whenever a signal ends it: for as long as the process `owner` lives, and once more.
 *
 * The script is never compiled to machine code, which costs some 20 MB and gains nothing in a process that mostly
 * sleeps. Its path goes in a variable, so that killing it by name spares the keeper.
 */
export function startKept(script: string, argv: string[], owner: number): number {
  const flags = [...runtimeFlags(RUNTIME), deno ? "--v8-flags=--lite-mode" : "--smol"].join(" ");
  const keeper = `while "$0" ${flags} "$KEPT_SCRIPT" "$@"; [ $? -gt 128 ] && [ -n "$KEPT_FOR" ]; ` +
    'do /bin/sleep 1; kill -0 "$KEPT_FOR" || KEPT_FOR=; done';
  const variables = { KEPT_SCRIPT: script, KEPT_FOR: `${owner}`, BUN_JSC_useJIT: "0" };
  return detach("/bin/sh", ["-c", keeper, runtimePath(), ...argv], variables);
}

/** What a program that cannot hang prints. Unlike `output` in programs.ts, it loads no `node:` module under Deno. */
export function outputOf(program: string, argv: string[]): string {
  if (deno) return new TextDecoder().decode(new deno.Command(program, { args: argv }).outputSync().stdout);
  return process.getBuiltinModule("node:child_process").spawnSync(program, argv, { encoding: "utf8" }).stdout ?? "";
}

/** Resolves after `ms` milliseconds. */
export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Hides the path of a dynamic import from Deno, which would read that module and all below it at every start. */
export function unseen(path: string): string {
  return path;
}
