/**
 * The one seam between the hooks and the runtime. Loading any `node:` module more than doubles Deno's start-up, so
 * code that hooks load calls these instead.
 */
/** Deno itself, where that is the runtime. */
export const deno = typeof Deno === "undefined" ? undefined : Deno;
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

/** Resolves after `ms` milliseconds. */
export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
