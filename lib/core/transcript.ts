/** Reading a transcript from its end, so that its size does not matter. */
import { type Json, parseObject, readAt, stat } from "./runtime.ts";

/** The longest transcript row that is read or stepped over. */
const MAX_ROW_BYTES = 64 << 20;

type Pattern = Pick<RegExp, "test">;

const BOUNDARY = /"compact_boundary"/;
const REPLY = /"type":\s*"assistant"/;

export interface RowOptions {
  /** Used instead of `wanted` for rows longer than a chunk, which are costly to parse. */
  wantedIfLong?: Pattern;
  /** Stop before rows that end at or below this offset. */
  from?: number;
  chunk?: number;
  /** Give a subagent's rows too. */
  sidechains?: boolean;
}

/**
 * The main thread's rows of a transcript whose text matches `wanted`, newest first. Memory is two chunks plus the row
 * at hand. Torn rows come out empty; a missing file has none.
 */
export function* rowsBackward(path: string, wanted: Pattern, options: RowOptions = {}): Generator<Json> {
  const { wantedIfLong = wanted, from = 0, chunk = 65536 } = options;
  let end = stat(path)?.size ?? 0;
  if (end > 0 && readAt(path, 0, new Uint8Array(4)).includes(0)) {
    throw new Error(`${path} is not UTF-8. Save it as UTF-8.`);
  }
  const buffer = new Uint8Array(chunk);
  const decoder = new TextDecoder();
  let held: Uint8Array = buffer.subarray(0, 0);
  let heldAt = end;
  while (end > from) {
    let newline = end > heldAt ? held.lastIndexOf(10, end - heldAt - 1) : -1;
    const heldEnd = heldAt + held.length;
    let whole = end <= heldEnd;
    while (newline < 0 && heldAt > 0 && end - heldAt <= MAX_ROW_BYTES) {
      const size = Math.min(chunk, heldAt);
      heldAt -= size;
      held = readAt(path, heldAt, buffer.subarray(0, size));
      newline = held.lastIndexOf(10);
      whole = end <= heldAt + size;
    }
    const start = heldAt + newline + 1;
    if (end - start > MAX_ROW_BYTES) {
      throw new Error(`${path} has a row above the limit of 64 MB. Check that it is a Claude Code transcript.`);
    }
    if (end - start <= chunk || matchesWithin(path, start, end, wantedIfLong, chunk)) {
      const bytes = whole
        ? held.subarray(start - heldAt, end - heldAt)
        : readAt(path, start, new Uint8Array(end - start));
      const text = decoder.decode(bytes);
      const row = wanted.test(text) ? parseObject(text) : undefined;
      if (row && (row.isSidechain !== true || options.sidechains)) yield row;
    }
    end = start - 1;
  }
}

/**
 * The same for the newest context that has a reply: a clear in place and a compaction each leave a boundary, and nothing
 * before that is read. Just after one, that is the context which has ended, whether or not its boundary is on disk yet.
 */
export function* rowsOfContext(path: string, wanted: RegExp, options: RowOptions = {}): Generator<Json> {
  let hasReply = false;
  const test = (text: string): boolean => wanted.test(text) || (hasReply ? BOUNDARY : REPLY).test(text);
  for (const row of rowsBackward(path, { test }, options)) {
    if (hasReply && row.subtype === "compact_boundary") return;
    hasReply ||= row.type === "assistant";
    yield row;
  }
}

/** Searches a byte range a chunk at a time. Patterns are short ASCII, so a small overlap is enough. */
function matchesWithin(path: string, start: number, end: number, pattern: Pattern, chunk: number): boolean {
  const buffer = new Uint8Array(chunk + 64);
  const decoder = new TextDecoder();
  for (let at = start; at < end; at += chunk) {
    if (pattern.test(decoder.decode(readAt(path, at, buffer.subarray(0, end - at))))) return true;
  }
  return false;
}
