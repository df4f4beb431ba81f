/** A transcript, read from its end so that its size does not matter: its rows, and the tokens that its context holds. */
import { isPrompt, isReply, timeOf, tokensOf } from "./rows.ts";
import { type Json, object, parseObject, readAt, sleep, stat, string, textOf } from "./runtime.ts";

/** The longest transcript row that is read or stepped over. */
const MAX_ROW_BYTES = 64 << 20;

type Pattern = Pick<RegExp, "test">;

interface RowOptions {
  /** Used instead of `wanted` for rows longer than a chunk, which are costly to parse. */
  wantedIfLong?: Pattern;
  /** Stop before rows that end at or below this offset. */
  from?: number;
  chunk?: number;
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
      if (row && row.isSidechain !== true) yield row;
    }
    end = start - 1;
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

/** What the end of a transcript says about the size of the context. */
export interface Usage {
  tokens: number | null;
  /** The model of the newest real reply, and that reply. */
  model?: string;
  reply?: { model: string; at: number; text: string };
  /** Whether a prompt follows that reply, so that a newer reply may be on its way. */
  prompted: boolean;
  /** Whether that reply has had its Stop, so that it cannot be the one of a Stop that is running now. */
  closed: boolean;
  /** The newest reply has no token counts, as behind some gateways. */
  blank?: boolean;
}

const REPLY_OR_BOUNDARY = /"type":\s*"assistant"|"compact_boundary"/;
const REPLY_OR_AFTER = /"type":\s*"(assistant|user)"|"(compact_boundary|stop_hook_summary|turn_duration)"/;

/** After so many replies with no token counts, an older count says nothing of the context. */
const MAX_BLANK_REPLIES = 50;

/** Reads the newest usage. A compaction outdates every reply before it. */
export function readUsage(path: string, chunk?: number): Usage {
  let prompted = false;
  let closed = false;
  let blanks = 0;
  let compacted: number | null | undefined;
  for (const row of rowsBackward(path, REPLY_OR_AFTER, { wantedIfLong: REPLY_OR_BOUNDARY, chunk })) {
    prompted ||= isPrompt(row);
    closed ||= blanks === 0 && (row.subtype === "stop_hook_summary" || row.subtype === "turn_duration");
    if (compacted === undefined && row.type === "system" && row.subtype === "compact_boundary") {
      const { postTokens } = object(row.compactMetadata);
      compacted = typeof postTokens === "number" && postTokens >= 0 ? postTokens : null;
    }
    const tokens = tokensOf(row);
    if (tokens === undefined) {
      if (isReply(row) && ++blanks >= MAX_BLANK_REPLIES) break;
      continue;
    }
    const { model, content } = object(row.message);
    const reply = { model: string(model), at: timeOf(row), text: textOf(content) };
    const size = compacted === undefined ? tokens : compacted;
    return { tokens: size, model: reply.model, reply, prompted, closed, blank: blanks > 0 };
  }
  return { tokens: compacted ?? null, prompted, closed, blank: blanks > 0 };
}

const WAIT_MS = 500;
/** A busy machine may take longer, and a reading from before the turn would be far off. */
const WAIT_FOR_TURN_MS = 2000;

/** Whether the newest reply is the one that ended the turn. Its words alone may have ended an earlier turn too. */
function hasLanded({ reply, prompted, closed }: Usage, lastText: string, notBefore: number): boolean {
  if (!reply || prompted || closed) return false;
  if (reply.at && reply.at < notBefore) return false;
  const expected = lastText.trim();
  if (expected === "") return true;
  const found = reply.text.trim();
  return found !== "" && expected.endsWith(found);
}

/** For a Stop hook: the usage once the turn's last reply, which ends in `lastText`, is on disk or long overdue. */
export async function awaitUsage(path: string, lastText: string, notBefore = 0): Promise<Usage> {
  const start = Date.now();
  let size = stat(path)?.size;
  let usage = readUsage(path);
  const isEarlier = (): boolean => !usage.blank && (usage.closed || (usage.reply?.at ?? 0) < notBefore);
  const patience = (): number => isEarlier() ? WAIT_FOR_TURN_MS : WAIT_MS;
  while (!hasLanded(usage, lastText, notBefore) && Math.abs(Date.now() - start) < patience()) {
    await sleep(2);
    const before = size;
    size = stat(path)?.size;
    if (size !== before) usage = readUsage(path);
  }
  return usage;
}
