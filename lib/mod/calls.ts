/**
 * The model's tool calls and their results. Each event that reaches a mod holds the turn up for some milliseconds, so
 * these are not heard one by one. They are read from the conversation at each look, and before whatever follows them.
 */
import type { ToolResultSummary, ToolUseSummary } from "claude-code";
import { array, type Json, object, string } from "../core/json.ts";
import { tokensOf } from "../core/rows.ts";
import { limitOf } from "../core/values.ts";
import { sharedHandoffs } from "../base/paths.ts";
import { excerpt } from "../base/text.ts";
import { onHandoff } from "../lane/clearing.ts";
import { inScope, isPaused } from "../lane/lane.ts";
import { onReply } from "../lane/turn.ts";
import { WRAP_UP } from "../lane/wording.ts";
import { addWord } from "../lane/words.ts";
import { readRow } from "./ask.ts";
import { type Api, apply, hear, type Owner, publish, read, replaceFile, tellModel } from "./owner.ts";

/** A turn is told to wrap up at this share of the threshold. */
const FAR_PAST = 1.15;
const BASH_LIMIT_MS = 120_000;
/** The most that `show` gives of a tool's input. */
const INPUT_LENGTH = 1000;
const REFUSAL = /^The user doesn't want to proceed with this tool use\..*the user said:\n([\s\S]+)/;

/** Saves a handoff as the lane's own. */
export async function saveHandoff($: Api, owner: Owner, text: string, needsYou?: string): Promise<void> {
  await replaceFile($, owner.paths.handoff, text);
  hear(owner, (change) => onHandoff(change, needsYou));
  await publish($, owner);
}

/** A tool's input as `show` gives it: a shell's command, the model's questions with their choices, or else JSON. */
function inputText(input: Json): string {
  const questions = array(input.questions).map(object).map(({ question, options }) =>
    `${question} (${array(options).map((option) => object(option).label).join(" / ")})`
  );
  return string(input.command) || questions.join("\n") || JSON.stringify(input);
}

/** The model has made a call, no earlier than `at`. */
function onCall(owner: Owner, { tool_use_id, tool, input }: ToolUseSummary, at: number): void {
  const limitMs = Number(input.timeout ?? input.timeout_ms) || (tool === "Bash" ? BASH_LIMIT_MS : 0);
  const namesHandoff = tool !== "Read" && JSON.stringify(input).includes("next-cycle.md");
  const shown = excerpt(inputText(input), INPUT_LENGTH, owner.lane.place.transcript);
  owner.calls.set(tool_use_id, { name: tool, input: shown, limitMs, at, namesHandoff });
  owner.repliedAt = undefined;
  owner.wasRefused = false;
  apply(owner, onReply);
}

async function onResult($: Api, owner: Owner, { tool_use_id, isError, text }: ToolResultSummary): Promise<void> {
  const { lane } = owner;
  const call = owner.calls.get(tool_use_id);
  owner.calls.delete(tool_use_id);
  if (!isError) lane.context.barrenStops = 0;
  owner.wasRefused = Boolean(isError && call?.hadDialog);
  // A tool could print the same words, so they count only after a dialog.
  const said = owner.wasRefused && REFUSAL.exec(text)?.[1];
  if (said) addWord(lane, { at: Date.now(), text: `I refused a tool call, and said: ${said}`, note: "dialog" });
  if (!call?.namesHandoff) return;
  // A prompt of the user's own may have the model write next-cycle.md. What it has just written there is its handoff.
  for (const path of sharedHandoffs(lane.place)) {
    const file = await $.fs.stat(path).catch(() => undefined);
    const written = file && file.mtimeMs >= call.at - 1000 && file.size <= 1 << 20 && await read($, path);
    if (written && !/[\0\uFFFD]/.test(written)) return saveHandoff($, owner, written.replace(/^\uFEFF/, ""));
  }
}

async function readNewRows($: Api, owner: Owner): Promise<void> {
  const { lane, readTo } = owner;
  if (!lane.turn) return;
  const at = Date.now();
  const after = readTo.row ? await $.session.messages({ after: readTo.row }) : undefined;
  // After a compaction, or when the mod is loaded again, reading goes on from the newest row.
  const rows = Array.isArray(after) ? after : await $.session.messages({ last: 1 });
  if (!Array.isArray(rows)) return;
  for (const { uuid, toolUses, toolResults = [] } of rows) {
    // Claude Code tells only the size of the newest reply, so that of a context's first is read from the transcript.
    const isFirst = uuid && toolUses.length > 0 && lane.context.briefing;
    if (isFirst) lane.context.firstTokens ??= tokensOf(await readRow($, owner, uuid));
    for (const call of toolUses) onCall(owner, call, readTo.at || at);
    for (const result of toolResults) await onResult($, owner, result);
    if (toolUses.length + toolResults.length > 0) lane.view.progressAt = at;
  }
  readTo.row = rows.at(-1)?.uuid ?? readTo.row;
  readTo.at = at;
}

/** Notes the calls and results that have come since the last time. Readings take turns, so none is noted twice. */
export function readCalls($: Api, owner: Owner): Promise<void> {
  const { readTo } = owner;
  return readTo.done = readTo.done.catch(() => {}).then(() => readNewRows($, owner));
}

/** Tells a turn that goes on far past the threshold to wrap up, once. */
export async function warnIfFarPast($: Api, { lane, settings, repliedAt }: Owner): Promise<void> {
  if (repliedAt !== undefined || lane.view.progressAt <= lane.context.promptAt) return;
  const { turn, view: { reading } } = lane;
  const isFarPast = reading && (reading.tokens ?? 0) >= FAR_PAST * limitOf(settings.threshold, reading.window);
  const mayWarn = inScope(lane, settings) && settings.mode === "on" && !isPaused(lane, Date.now()) && !lane.clear;
  if (!turn || turn.isWarned || !isFarPast || !mayWarn) return;
  turn.isWarned = true;
  await tellModel($, [WRAP_UP]);
}
