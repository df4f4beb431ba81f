/** What the rows of the conversation show: which prompt the model has got, and its replies. */
import type { SessionAppendInput } from "claude-code";
import { textOf } from "../core/json.ts";
import { onPrompt, onReply, type Prompt } from "../lane/turn.ts";
import { cutOffLines } from "../lane/wording.ts";
import { readCalls } from "./calls.ts";
import { type Api, apply, current, expectVerdict, hear, type Owner, publish, tellModel } from "./owner.ts";

/** Whether a prompt of that origin is the user's own: typed, pasted, or from their phone. */
export function isUsers({ kind }: { kind: string }): boolean {
  return kind === "composer" || kind === "bridge";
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

/** The model has said something, which may be its turn's last reply. The gate may run next, and it reads the lane. */
async function onText($: Api, owner: Owner): Promise<void> {
  owner.wasRefused = false;
  owner.repliedAt = Date.now();
  apply(owner, onReply);
  if (owner.lane.context.firstTokens === undefined) owner.wake();
  await publish($, owner);
  // Where the mod does not hear of a Stop, it must look for the verdict from now on.
  if (!owner.lane.view.hearsHooks) expectVerdict(owner);
}

/** A row is about to join a conversation. The turn waits for this. */
export async function onRow($: Api, row: SessionAppendInput): Promise<void> {
  const owner = current();
  if (!owner) return;
  const { door, origin, message, uuid, agentId } = row;
  const { lane } = owner;
  const isError = origin.kind === "model" && origin.model === "<synthetic>";
  if ((door === "response" && !isError) || door === "tool-result") lane.view.progressAt = Date.now();
  if (agentId) return;
  await readCalls($, owner);
  if (door !== "attachment") owner.newestRow = uuid;
  if (message.name === "goal_status" && !lane.turn) owner.isGoalUnread = true;

  if (isError) owner.errorRow = uuid;
  else if (door === "response") await onText($, owner);
  else if (door === "note" && textOf(message.content).startsWith("[Image: source: ")) {
    const word = lane.context.words.at(-1);
    if (word) word.text += `\n${textOf(message.content)}`;
  } else if (door === "prompt" || door === "command" || door === "delivery") {
    const prompt = promptIn(owner, row);
    if (!prompt) return;
    owner.entering = owner.entering.filter((other) => other !== prompt);
    owner.idleSince = undefined;
    owner.readTo.row = uuid;
    owner.readTo.at = Date.now();
    if (prompt.command?.name === "goal") owner.goal = prompt.command.args.trim();
    const lines = cutOffLines(lane, prompt);
    hear(owner, (change) => onPrompt(change, { ...prompt, row: uuid }));
    await tellModel($, lines);
  }
}

/** Whether a row is still in the conversation. Escape and `/rewind` take rows out of it. */
export async function isInConversation($: Api, row: string): Promise<boolean> {
  return Array.isArray(await $.session.messages({ after: row }));
}
