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

/** Tells UTF-16, with or without a BOM, from UTF-8. */
export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return "utf-16be";
  return "utf-8";
}

/** A text file as any editor saves it, without its BOM; undefined if it is missing. */
export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && new TextDecoder(encodingOf(bytes)).decode(bytes);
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
