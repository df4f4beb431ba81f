/**
 * Files, their JSON and the process, alike under Bun and Deno. Loading any `node:` module more than doubles Deno's
 * start-up, so code that hooks load calls these instead.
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

/** Undefined unless `path` is a regular file. */
export function stat(path: string): { size: number; mtime: number; inode: number } | undefined {
  const info = ifExists(() => fs.statSync(path));
  if (info && isFile(info)) return { size: info.size, mtime: info.mtime?.getTime() ?? 0, inode: info.ino ?? 0 };
}

function isFile(info: { isFile: boolean | (() => boolean) }): boolean {
  return typeof info.isFile === "function" ? info.isFile() : info.isFile;
}

/** The names in a folder; none if it is missing. */
export function list(dir: string): string[] {
  return ifExists(() => deno ? [...deno.readDirSync(dir)].map((entry) => entry.name) : node().readdirSync(dir)) ?? [];
}

const MAX_FILE_BYTES = 16 << 20;

/** Throws if a file is too large to be read whole. */
export function checkSize(path: string, size: number): void {
  if (size > MAX_FILE_BYTES) throw new Error(`${path} is above the limit of 16 MB. Check what wrote it.`);
}

/** A whole file, or undefined if it is missing. */
export function readBytes(path: string): Uint8Array | undefined {
  const info = ifExists(() => fs.statSync(path));
  if (!info) return;
  if (!isFile(info)) throw new Error(`${path} is not a file. Move it away.`);
  checkSize(path, info.size);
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
  try {
    if (list(dir).length === 0) ifExists(() => deno ? deno.removeSync(dir) : node().rmdirSync(dir));
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY") throw error;
  }
}

/** Resolves after `ms` milliseconds. */
export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export type Json = Record<string, unknown>;

/** `value` if it is a plain object, else an empty one. */
export function object(value: unknown): Json {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? value as Json : {};
}

/** `value` if it is an array, else an empty one. */
export function array(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** `value` if it is a string, else an empty one. */
export function string(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The object that `text` holds as JSON; an empty one for anything else. */
export function parseObject(text: string): Json {
  try {
    return object(JSON.parse(text));
  } catch {
    return {};
  }
}

/** No JSON of ours, or of Claude Code's settings, is nested deeper. */
export const MAX_DEPTH = 100;

function isDeeper(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => isDeeper(member, depth - 1));
}

/** The same as `parseObject`, for JSON that is copied or printed again, which too deep a nesting would break. */
export function parseShallow(text: string): Json {
  const parsed = parseObject(text);
  return isDeeper(parsed, MAX_DEPTH) ? {} : parsed;
}

/** A file's text, or undefined if it is missing. Whatever a crash has left in it, it can be read. */
export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && new TextDecoder().decode(bytes);
}

/** The same for a file that a person saves, which must be UTF-8. With `ignoreBOM`, a BOM is left in the text. */
export function readUtf8(path: string, { ignoreBOM = false } = {}): string | undefined {
  const bytes = readBytes(path);
  try {
    const text = bytes && new TextDecoder("utf-8", { fatal: true, ignoreBOM }).decode(bytes);
    // UTF-16 with no BOM is valid UTF-8, full of zeros.
    if (!text?.includes("\0")) return text;
  } catch { /* It is named below. */ }
  throw new Error(`${path} is not UTF-8. Save it as UTF-8.`);
}

/** Someone else's JSON file, read leniently: missing, unreadable and broken all give an empty object. */
export function peekJson(path: string): Json {
  try {
    return parseShallow(readText(path) ?? "");
  } catch {
    return {};
  }
}

/** A short id that sorts by time. */
export function newId(): string {
  return Date.now().toString(36) + Math.random().toString(36).slice(2, 7).padEnd(5, "0");
}

/** Replaces a file in one step. A link at `path` is replaced, never followed. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${newId()}.tmp`;
  try {
    write(draft, text);
    rename(draft, path);
  } catch (error) {
    if (stat(draft)) remove(draft);
    throw error;
  }
}
