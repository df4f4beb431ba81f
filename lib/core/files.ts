/** JSON of any shape, and whole files. */
import { readBytes, remove, rename, write } from "./runtime.ts";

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
    return parseObject(readText(path) ?? "");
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
  write(draft, text);
  try {
    rename(draft, path);
  } catch (error) {
    remove(draft);
    throw error;
  }
}
