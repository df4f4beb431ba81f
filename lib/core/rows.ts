/** What a row of a transcript says. Pure, so that the mod can use it too. */
import { array, type Json, object, string, textOf } from "./json.ts";

/** A row's time in milliseconds; 0 if it has none. */
export function timeOf(row: Json): number {
  return Date.parse(string(row.timestamp)) || 0;
}

/** Whether a row starts a turn: typed text, a wake-up or a notification, but no tool result or local command. */
export function isPrompt(row: Json): boolean {
  if (row.type !== "user" || row.isCompactSummary || (row.isMeta && !row.turnOrigin && !row.origin)) return false;
  // The instructions that a command such as `/loop` expands to, and the message that a clear in place leaves.
  if (row.turnCompanion || row.rowSource === "hook") return false;
  const { content } = object(row.message);
  if (array(content).some((block) => object(block).type === "tool_result")) return false;
  return !/^<(command-name>|local-command-)/.test(textOf(content));
}

/** Whether a row is a model's reply, and not an API error in the shape of one. */
export function isReply(row: Json): boolean {
  return row.type === "assistant" && !row.isApiErrorMessage && object(row.message).model !== "<synthetic>";
}

/** The context's size at a reply; undefined for any other row. */
export function tokensOf(row: Json): number | undefined {
  const message = object(row.message);
  if (!isReply(row)) return;
  const whole = object(message.usage);
  const usage = array(whole.iterations).map(object).findLast((iteration) => iteration.type === "message") ?? whole;
  let total = 0;
  for (const part of [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens]) {
    if (part === undefined || part === null) continue;
    if (typeof part !== "number" || !Number.isSafeInteger(part) || part < 0) return;
    total += part;
  }
  return total || undefined;
}
