/** Files and the process, alike under Bun and Deno. */
import * as fs from "node:fs";
import process from "node:process";
import { codeOf, type Env, type Json, newId, parseShallow } from "./json.ts";

export * from "./json.ts";

export const env: Env = process.env;

/** Runs `action`; gives undefined if its path does not exist. */
export function ifExists<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
  }
}

/** Runs `action`, and gives whether its path existed. */
export function isDone(action: () => void): boolean {
  return ifExists(() => {
    action();
    return true;
  }) === true;
}

/** Undefined unless `path` is a regular file. */
export function stat(path: string): { size: number; mtime: number; inode: number } | undefined {
  const info = ifExists(() => fs.statSync(path));
  if (info?.isFile()) return { size: info.size, mtime: info.mtime.getTime(), inode: info.ino };
}

/** The names in a folder; none if it is missing. */
export function list(dir: string): string[] {
  return ifExists(() => fs.readdirSync(dir)) ?? [];
}

/** Throws if a file is too large to be read whole. */
export function checkSize(path: string, size: number): void {
  if (size > 16 << 20) throw new Error(`${path} is above the limit of 16 MB. Check what wrote it.`);
}

/** A whole file, or undefined if it is missing. */
export function readBytes(path: string): Uint8Array | undefined {
  const info = ifExists(() => fs.statSync(path));
  if (!info) return;
  if (!info.isFile()) throw new Error(`${path} is not a file. Move it away.`);
  checkSize(path, info.size);
  return ifExists(() => fs.readFileSync(path));
}

/** Fills `buffer` from `position`, as far as the file goes, and gives the filled part. */
export function readAt(path: string, position: number, buffer: Uint8Array): Uint8Array {
  const file = fs.openSync(path, "r");
  try {
    return buffer.subarray(0, fs.readSync(file, buffer, 0, buffer.length, position));
  } finally {
    fs.closeSync(file);
  }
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

/** Writes a file that only its owner can read. Unless appending, the path must be new, so no link is followed. */
export function write(path: string, text: string, append = false): void {
  // Given a path, Deno would set the mode by that path afterwards, and fail if the file has been renamed meanwhile.
  const file = fs.openSync(path, append ? "a" : "wx", 0o600);
  try {
    fs.writeFileSync(file, text);
  } finally {
    fs.closeSync(file);
  }
}

/** Replaces a file in one step. A link at `path` is replaced, never followed. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${newId()}.tmp`;
  try {
    write(draft, text);
    fs.renameSync(draft, path);
  } finally {
    if (stat(draft)) remove(draft);
  }
}

/** Makes a folder and its parents, for their owner alone. */
export function makeDir(dir: string): void {
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
}

/** Removes a file; false if it was not there. Of several callers, one gets true. */
export function remove(path: string): boolean {
  return isDone(() => fs.unlinkSync(path));
}

/** Resolves after `ms` milliseconds. */
export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
