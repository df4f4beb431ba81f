import { type Json, object, string } from "../base/files.ts";
import { rowsBackward } from "./rows_backward.ts";
import { isPrompt, textOf, timeOf } from "./usage.ts";

/** A prompt from a person or a script. */
export interface Asked {
  at: number;
  text: string;
}

/** A row of tool results is by far the commonest user row, and is not worth parsing. */
const ROWS = /^(?![\s\S]*"tool_use_id")[\s\S]*"type":\s*"user"|"absorbed_mid_turn"/;
const LONG_ROWS = /"type":\s*"user"|"absorbed_mid_turn"/;
/** What Claude Code itself puts in a user's row. */
const HOUSEKEEPING = /^(<task-notification>|<bash-(input|stdout|stderr)>|\[Request interrupted)/;

/** A row's prompt as it was typed: a command is stored in tags. */
function typedText(row: Json): string {
  const text = row.type === "user" ? textOf(object(row.message).content) : string(row.content);
  const command =
    /^<command-message>.*\n<command-name>(.*)<\/command-name>(?:\n<command-args>([\s\S]*)<\/command-args>)?$/;
  const [, name, args] = command.exec(text) ?? [];
  return name ? `${name} ${args ?? ""}`.trim() : text;
}

/** The newest `count` different prompts of a session, oldest first. Wake-ups and those that `isOurs` are left out. */
export function askedPrompts(path: string, count: number, isOurs: (text: string) => boolean): Asked[] {
  const found = new Map<string, number>();
  for (const row of rowsBackward(path, ROWS, { wantedIfLong: LONG_ROWS })) {
    const text = typedText(row);
    // What was typed after a wake-up with the same words is that round, submitted again.
    if (row.scheduledTaskId) found.delete(text);
    if (row.scheduledTaskId || !(isPrompt(row) || row.reason === "absorbed_mid_turn")) continue;
    if (isOurs(text) || object(row.origin).name === "next-cycle") continue;
    if (!text.trim() || HOUSEKEEPING.test(text) || found.has(text)) continue;
    if (found.size === count) break;
    found.set(text, timeOf(row));
  }
  return [...found].map(([text, at]) => ({ at, text })).reverse();
}
