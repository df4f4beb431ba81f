/** What the rows of the conversation show: which prompt the model has got, its replies, and its tool calls. */
import type { SessionAppendInput } from "claude-code";
import { array, type Json, object, string, textOf } from "../core/json.ts";
import { limitOf } from "../core/values.ts";
import { excerpt } from "../base/format.ts";
import { sharedHandoffs } from "../base/paths.ts";
import { onHandoff } from "../lane/clearing.ts";
import { inScope, isPaused } from "../lane/lane.ts";
import { onPrompt, onReply, type Prompt } from "../lane/turn.ts";
import { cutOffLines, WRAP_UP } from "../lane/wording.ts";
import { addWord } from "../lane/words.ts";
import { askUsage } from "./ask.ts";
import { type Api, apply, hear, type Owner, publish, read, replaceFile, tell } from "./owner.ts";

/** A turn is told to wrap up at this share of the threshold. */
const FAR_PAST = 1.15;
const BASH_LIMIT_MS = 120_000;
/** The most that `show` gives of a tool's input. */
const INPUT_LENGTH = 1000;
const REFUSAL = /^The user doesn't want to proceed with this tool use\..*the user said:\n([\s\S]+)/;

/** Whether a prompt of that origin is the user's own: typed, pasted, or from their phone. */
export function isUsers({ kind }: { kind: string }): boolean {
  return kind === "composer" || kind === "bridge";
}

/** Saves a handoff as the lane's own. */
export async function saveHandoff($: Api, owner: Owner, text: string, needsYou?: string): Promise<void> {
  await replaceFile($, owner.paths.handoff, text);
  hear(owner, (change) => onHandoff(change, needsYou));
  await publish($, owner);
}

/** The submitted prompt that a row gives to the model. Claude Code wraps some, and does not say whose a cron's is. */
function promptIn({ entering }: Owner, { door, origin, message }: SessionAppendInput): Prompt | undefined {
  const text = textOf(message.content);
  const isOurs = origin.kind === "plugin" && "name" in origin && origin.name === "next-cycle";
  const mayBe = ({ by, jobId }: Prompt): boolean => isOurs === (by === "us" || jobId !== undefined);
  const candidates = entering.filter(mayBe);
  if (door === "command") {
    return candidates.find(({ command }) =>
      command && new RegExp(`<command-name>/(${command.name}|proactive)<`).test(text)
    );
  }
  const found = candidates.find((prompt) => !prompt.command && text.includes(prompt.text.trim()));
  if (found || message.isMeta || text.startsWith("<bash-")) return found;
  // Another mod, or Claude Code itself, has changed the words.
  if (isOurs) return text.startsWith("/compact") ? undefined : candidates.find(({ command }) => !command);
  if (isUsers(origin)) return candidates.find(({ by, command }) => by === "user" && !command);
  return door === "delivery" ? { by: "event", text } : undefined;
}

/** A tool's input as `show` gives it: a shell's command, the model's questions with their choices, or else JSON. */
function inputText(input: Json): string {
  const questions = array(input.questions).map(object).map(({ question, options }) =>
    `${question} (${array(options).map((option) => object(option).label).join(" / ")})`
  );
  return string(input.command) || questions.join("\n") || JSON.stringify(input);
}

async function onResponse($: Api, owner: Owner, blocks: readonly Json[]): Promise<void> {
  const { lane, settings } = owner;
  const calls = blocks.filter(({ type }) => type === "tool_use");
  for (const { id, name, input } of calls) {
    const { timeout, timeout_ms } = object(input);
    const limitMs = Number(timeout ?? timeout_ms) || (name === "Bash" ? BASH_LIMIT_MS : 0);
    const namesHandoff = name !== "Read" && JSON.stringify(input ?? {}).includes("next-cycle.md");
    const shown = excerpt(inputText(object(input)), INPUT_LENGTH, lane.place.transcript);
    owner.calls.set(id, { name: string(name), input: shown, limitMs, at: Date.now(), namesHandoff });
  }
  owner.wasRefused = false;
  apply(owner, onReply);
  owner.repliedAt = calls.length > 0 ? undefined : Date.now();
  // The gate may run next, and it reads the lane.
  if (calls.length === 0) return owner.wake(), await publish($, owner);

  const { turn, view: { reading } } = lane;
  const isFarPast = reading && (reading.tokens ?? 0) >= FAR_PAST * limitOf(settings.threshold, reading.window);
  const mayWarn = inScope(lane, settings) && settings.mode === "on" && !isPaused(lane, Date.now()) && !lane.clear;
  if (!turn || turn.isWarned || !isFarPast || !mayWarn) return;
  turn.isWarned = true;
  await tell($, [WRAP_UP]);
}

async function onResult($: Api, owner: Owner, { tool_use_id, is_error, content }: Json): Promise<void> {
  const { lane } = owner;
  const call = owner.calls.get(tool_use_id);
  owner.calls.delete(tool_use_id);
  if (!is_error) lane.context.barrenStops = 0;
  owner.wasRefused = Boolean(is_error && call?.hadDialog);
  // The size of the first reply can be asked for only until the second.
  if (lane.context.firstTokens === undefined) await askUsage($, owner);
  // A tool could print the same words, so they count only after a dialog.
  const said = owner.wasRefused && REFUSAL.exec(textOf(content))?.[1];
  if (said) addWord(lane, { at: Date.now(), text: `I refused a tool call, and said: ${said}`, note: "dialog" });
  if (!call?.namesHandoff) return;
  // A prompt of the user's own may have the model write next-cycle.md. What it has just written there is its handoff.
  for (const path of sharedHandoffs(lane.place)) {
    const file = await $.fs.stat(path).catch(() => undefined);
    const text = file && file.mtimeMs >= call.at - 1000 && file.size <= 1 << 20 && await read($, path);
    if (text && !/[\0\uFFFD]/.test(text)) return saveHandoff($, owner, text.replace(/^\uFEFF/, ""));
  }
}

/** A row is about to join a conversation. The turn waits for this. */
export async function onRow($: Api, owner: Owner, row: SessionAppendInput): Promise<void> {
  const { door, origin, message, uuid, agentId } = row;
  const { lane } = owner;
  const isError = origin.kind === "model" && origin.model === "<synthetic>";
  if ((door === "response" && !isError) || door === "tool-result") lane.view.progressAt = Date.now();
  if (agentId || door === "queue") return;
  if (door !== "attachment" && door !== "hook-context") owner.newestRow = uuid;
  if (message.name === "goal_status" && !lane.turn) owner.unread.goal = true;

  if (isError) owner.errorRow = uuid;
  else if (door === "response") await onResponse($, owner, message.content);
  else if (door === "tool-result") { for (const block of message.content) await onResult($, owner, block); }
  else if (door === "note" && textOf(message.content).startsWith("[Image: source: ")) {
    const word = lane.context.words.at(-1);
    if (word) word.text += `\n${textOf(message.content)}`;
  } else if (door === "prompt" || door === "command" || door === "delivery") {
    const prompt = promptIn(owner, row);
    if (!prompt) return;
    owner.entering = owner.entering.filter((other) => other !== prompt);
    owner.idleSince = undefined;
    if (prompt.command?.name === "goal") owner.goal = prompt.command.args.trim();
    const lines = cutOffLines(lane, prompt);
    hear(owner, (change) => onPrompt(change, { ...prompt, row: uuid }));
    await tell($, lines);
  }
}

/** Whether a row is still in the conversation. Escape and `/rewind` take rows out of it. */
export async function isInConversation($: Api, row: string): Promise<boolean> {
  return Array.isArray(await $.session.messages({ after: row }));
}
