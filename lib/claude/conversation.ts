/** The conversation of one context, as steps: what was said and done in it, less what was taken back. */
import { array, type Json, object, string } from "../core/runtime.ts";
import { isInterrupt, isPrompt, rowsOfContext, textOf, timeOf } from "../core/transcript.ts";
import { abridge } from "../base/format.ts";
import { commandOf, isTaskEvent } from "./words.ts";

/** A prompt. One that is `absorbed` was taken in by a turn that was running. */
export interface Prompt {
  kind: "prompt";
  text: string;
  /** `other` is a channel, another agent or another mod; `event` is a background task. */
  from: "user" | "other" | "schedule" | "event";
  absorbed?: boolean;
}

/** A tool's call, cut short. Calls and replies with the same `message` were written in one go. */
export interface ToolUse {
  kind: "call";
  message: unknown;
  id: unknown;
  name: string;
  input: string;
  result?: string;
}

/** One thing that happened. A `decision` is the user's, in a dialog. */
export type Happening =
  & { at: number }
  & (
    | Prompt
    | ToolUse
    | { kind: "reply"; message: unknown; text: string }
    | { kind: "decision" | "skill"; text: string }
    | { kind: "interrupt" | "error" }
  );

/** Rows that only complete a step before them, or mark the one after. An `aside` is text that Claude Code added. */
type Part = Happening | { kind: "fired" } | { kind: "aside"; at: number; text: string } | Result;
type Result = { kind: "result"; id: unknown; text: string };

/** A row, and its place in the chain of the conversation. */
interface Link {
  id: unknown;
  parent: unknown;
  parts: Part[];
}

/** A longer prompt or reply keeps only its start and end. */
const LONGEST_TEXT = 20_000;
const LONGEST_INPUT = 200;
const LONGEST_RESULT = 500;
/** Only the newest calls and replies are of use, and a context can have thousands. */
const NEWEST_WORK = 200;

const ROWS = /"parentUuid"|"type":\s*"(user|assistant)"|"absorbed_mid_turn"|"scheduled_task_fire"/;
const COMMAND =
  /^<command-message>.*\n<command-name>(.*)<\/command-name>(?:\n<command-args>([\s\S]*)<\/command-args>)?$/;
const SHELL_MODE = /^<bash-(input|stdout|stderr)>/;
const REFUSAL = /^The user doesn't want to proceed with this tool use\..*the user said:\n([\s\S]+)/;

/** A prompt as it was typed: a command is stored in tags. */
function typed(text: string): string {
  const [, name, args = ""] = COMMAND.exec(text) ?? [];
  return abridge((name ? `${name} ${args}` : text).trim(), LONGEST_TEXT);
}

function senderOf(row: Json, text: string): Prompt["from"] {
  const { kind = "human", name } = object(row.origin);
  if (row.scheduledTaskId) return "schedule";
  if (isTaskEvent(text)) return "event";
  return kind === "human" || name === "next-cycle" ? "user" : "other";
}

/** What the user decided in the dialog that a tool's result comes from, if there was one. */
function decisionIn(row: Json, result: Json): string | undefined {
  const { answers, plan, filePath } = object(row.toolUseResult);
  const chosen = Object.entries(object(answers)).map(([question, answer]) => `Asked "${question}", I said: ${answer}`);
  if (chosen.length > 0) return chosen.join("\n");
  if (plan && filePath) return `I approved the plan in ${filePath}`;
  // A tool could print the same words, but then there would be more in the row.
  const isRefused = result.is_error && row.toolUseResult === `Error: ${textOf(result.content)}`;
  const words = string(row.userFeedback) || (isRefused && REFUSAL.exec(textOf(result.content))?.[1]);
  if (words) return `I refused a tool call, and said: ${words}`;
}

function partsOfUser(row: Json, at: number): Part[] {
  const { content } = object(row.message);
  const results = array(content).map(object).filter((block) => block.type === "tool_result");
  const text = textOf(content);
  if (results.length > 0) {
    return results.flatMap((result): Part[] => {
      const said = abridge(textOf(result.content), LONGEST_RESULT);
      const part = {
        kind: "result",
        id: result.tool_use_id,
        text: result.is_error ? `Failed: ${said}` : said,
      } as const;
      const decision = decisionIn(row, result);
      return decision ? [part, { kind: "decision", at, text: abridge(decision, LONGEST_TEXT) }] : [part];
    });
  }
  if (isInterrupt(row)) return [{ kind: "interrupt", at }];
  if (!text.trim() || SHELL_MODE.test(text)) return [];
  if (isPrompt(row)) return [{ kind: "prompt", at, text: typed(text), from: senderOf(row, text) }];
  return [{ kind: "aside", at, text: typed(text) }];
}

function partsOfModel(row: Json, at: number): Part[] {
  if (row.isApiErrorMessage) return [{ kind: "error", at }];
  const { id: message = row.uuid ?? at, content } = object(row.message);
  return array(content).map(object).flatMap(({ type, text, id, name, input }): Part[] => {
    if (type === "text") return [{ kind: "reply", at, message, text: abridge(string(text), LONGEST_TEXT) }];
    if (type !== "tool_use") return [];
    const call = { at, message, id, name: string(name), input: abridge(JSON.stringify(input ?? {}), LONGEST_INPUT) };
    const skill: Part[] = name === "Skill" ? [{ kind: "skill", at, text: string(object(input).skill) }] : [];
    return [{ kind: "call", ...call }, ...skill];
  });
}

function partsOf(row: Json): Part[] {
  const at = timeOf(row);
  if (row.type === "user") return partsOfUser(row, at);
  if (row.type === "assistant") return partsOfModel(row, at);
  if (row.subtype === "scheduled_task_fire") return [{ kind: "fired" }];
  if (row.reason === "absorbed_mid_turn") {
    const text = string(row.content);
    return text.trim() ? [{ kind: "prompt", at, text: typed(text), from: senderOf(row, text), absorbed: true }] : [];
  }
  // A compaction keeps the skills that were loaded before it.
  const { type, skills } = object(row.attachment);
  if (type !== "invoked_skills") return [];
  return array(skills).map((skill) => ({ kind: "skill", at, text: string(object(skill).name) }));
}

/**
 * Leaves out what Escape or `/rewind` took back, from links that come newest first. That stays in the file, as a stretch
 * which begins with a prompt and which no later row has for its parent. Other rows can be off the chain too.
 */
function withoutTakenBack(links: Link[]): Link[] {
  const ids = new Set(links.map(({ id }) => id));
  const kept: Link[] = [];
  let offChain: Link[] = [];
  let isKnown = false;
  let next: unknown;
  for (const link of links) {
    const isOnChain = link.id !== undefined && (!isKnown || link.id === next);
    offChain.push(link);
    if (isOnChain) {
      for (const passed of offChain.splice(0)) kept.push(passed);
      next = link.parent;
      // Where a row is missing, nothing is known to be taken back.
      isKnown = next === null || (next !== undefined && ids.has(next));
    } else if (link.id !== undefined && link.parts.some(({ kind }) => kind === "prompt")) offChain = [];
  }
  return [...kept, ...offChain];
}

/** Puts results with their calls, and what Claude Code added with the prompt that it belongs to. */
function joined(parts: Part[]): Happening[] {
  const steps: Happening[] = [];
  let hasFired = false;
  for (const part of parts) {
    const last = steps.at(-1);
    if (part.kind === "fired") hasFired = true;
    else if (hasFired && (part.kind === "prompt" || part.kind === "aside")) {
      steps.push({ kind: "prompt", at: part.at, text: part.text, from: "schedule" });
      hasFired = false;
    } else if (part.kind === "result") {
      const call = steps.findLast((step) => step.kind === "call" && step.id === part.id);
      if (call?.kind === "call") call.result = part.text;
    } else if (part.kind !== "aside") steps.push(part);
    else if (last?.kind === "prompt" && part.text.startsWith("[Image: source: ")) last.text += `\n${part.text}`;
    else if (last?.kind === "prompt" && part.text.startsWith("Base directory for this skill: ")) {
      steps.push({ kind: "skill", at: part.at, text: commandOf(last.text).name ?? "" });
    }
  }
  return steps;
}

/** The steps of a transcript's newest context that has a reply, oldest first. */
export function readConversation(path: string): Happening[] {
  const isWork = ({ kind }: Part): boolean => kind === "call" || kind === "reply" || kind === "result";
  const links: Link[] = [];
  let work = 0;
  for (const row of rowsOfContext(path, ROWS)) {
    const parts = partsOf(row).filter((part) => !isWork(part) || ++work <= NEWEST_WORK);
    links.push({ id: row.uuid, parent: row.logicalParentUuid ?? row.parentUuid, parts });
  }
  return joined(withoutTakenBack(links).reverse().flatMap(({ parts }) => parts));
}

/** Whether a hook's text for the model has reached the conversation. */
export function hasReached(path: string, text: string): boolean {
  for (const row of rowsOfContext(path, /"hook_additional_context"/)) {
    if (array(object(row.attachment).content).some((content) => string(content).includes(text))) return true;
  }
  return false;
}
