/** Values of unknown shape: parsed JSON, and whatever was thrown. Pure. */

export type Json = Record<string, unknown>;
export type Env = Readonly<Record<string, string | undefined>>;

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

/** The text of a message's content, which is a string or a list of blocks. */
export function textOf(content: unknown): string {
  return string(content) || array(content).map((block) => string(object(block).text)).filter(Boolean).join("\n");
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

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return object(error).code;
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A short id that sorts by time. */
export function newId(): string {
  return Date.now().toString(36) + Math.random().toString(36).slice(2, 7).padEnd(5, "0");
}
