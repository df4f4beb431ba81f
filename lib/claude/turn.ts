/** What the end of a transcript shows: the newest turn, its API error, the goal, and what was scheduled. */
import { array, type Json, object, sleep, stat, string } from "../core/runtime.ts";
import { isInterrupt, isPrompt, rowsBackward, rowsOfContext, textOf, timeOf } from "../core/transcript.ts";
import { type Cron, cronOf } from "./cron.ts";
import { type ApiError, commandOf, gistOf } from "./words.ts";

/** The newest turn, as its transcript shows it. */
export interface Turn {
  /** When the model saw the newest prompt: for queued text, later than it was typed. */
  seenAt: number;
  /** Text that is typed and not yet seen. */
  queued: string[];
  /** When the newest reply was written. */
  repliedAt: number;
  /** When Claude Code closed the turn, after all Stop hooks; 0 while it runs. */
  endedAt: number;
  /** Its last reply is an API error. */
  failed: boolean;
  /** What has ended it with no Stop, if the transcript shows that. */
  cutOffBy?: "refusal" | "hook";
  /** Each tool call that names a `next-cycle.md`, and the time in which it ran. */
  writes: { input: Record<string, unknown>; from: number; until: number }[];
}

const TURN_ROWS =
  /"type":\s*"(user|assistant|queue-operation)"|"(scheduled_task_fire|turn_duration|goal_status|hook_stopped_continuation)"/;

/** Queue rows can reach the file ahead of slightly older rows, so a search goes on this far past its goal. */
const REORDER_MS = 500;

/** `/goal` starts a turn with no prompt row. */
function setsGoal(row: Json): boolean {
  const { type, sentinel, met } = object(row.attachment);
  return type === "goal_status" && sentinel === true && met === false;
}

function cutOffIn(row: Json): Turn["cutOffBy"] {
  const { type, hookEvent } = object(row.attachment);
  if (type === "hook_stopped_continuation" && hookEvent !== "Stop") return "hook";
  if (isInterrupt(row) && textOf(object(row.message).content).includes("for tool use")) return "refusal";
}

/** Whether the main thread's newest turn has ended. Unlike `readTurn`, it reads one row of a turn that runs. */
export function hasTurnEnded(path: string): boolean {
  const [row] = rowsBackward(path, /"type":\s*"assistant"|"turn_duration"/);
  return row?.type !== "assistant" || Boolean(row.isApiErrorMessage);
}

/** Whether a tool's call has succeeded since a time. */
export function hasToolSucceeded(path: string, since: number): boolean {
  for (const row of rowsBackward(path, /"type":\s*"(user|assistant)"/)) {
    if (timeOf(row) < since) break;
    const blocks = array(object(row.message).content).map(object);
    if (blocks.some((block) => block.type === "tool_result" && !block.is_error)) return true;
  }
  return false;
}

/** Whether a row gives the model that prompt: as it was typed, as a command in tags, or in the middle of a turn. */
function givesPrompt(row: Json, prompt: string): boolean {
  const { name, args } = commandOf(prompt);
  if (name === "goal") return setsGoal(row) && gistOf(string(object(row.attachment).condition)) === gistOf(args);
  if (row.reason === "absorbed_mid_turn") return gistOf(string(row.content)) === gistOf(prompt);
  const gist = isPrompt(row) ? gistOf(textOf(object(row.message).content)) : "";
  if (!name) return gist === gistOf(prompt);
  return gist.includes(`<command-name>/${name}</command-name>${args && `<command-args>${gistOf(args)}</`}`);
}

/** Whether the model has had a prompt, in the part of a transcript from an offset on. */
export function hasHadPrompt(path: string, from: number, prompt: string): boolean {
  for (const row of rowsBackward(path, /"type":\s*"user"|"(absorbed_mid_turn|goal_status)"/, { from })) {
    if (givesPrompt(row, prompt)) return true;
  }
  return false;
}

/** Reads back to the prompt that began the newest turn. */
export function readTurn(path: string): Turn {
  const turn: Turn = { seenAt: 0, queued: [], repliedAt: 0, endedAt: 0, failed: false, writes: [] };
  const operations: Json[] = [];
  let resultAt = Infinity;
  let began: number | undefined;
  for (const row of rowsBackward(path, TURN_ROWS)) {
    const at = timeOf(row);
    if (!turn.repliedAt && began === undefined) turn.cutOffBy ??= cutOffIn(row);
    if (row.type === "queue-operation") {
      operations.push(row);
    } else if (began !== undefined) {
      if (!at || at < began - REORDER_MS) break;
    } else if (row.type === "assistant") {
      // No `turn_duration` row need follow an API error.
      if (!turn.repliedAt && row.isApiErrorMessage) {
        turn.failed = true;
        turn.endedAt ||= at;
      }
      turn.repliedAt ||= at;
      for (const block of array(object(row.message).content).map(object)) {
        const input = object(block.input);
        const named = string(block.name === "Read" ? "" : input.file_path ?? input.command);
        if (named.includes("next-cycle.md")) turn.writes.push({ input, from: at, until: resultAt });
      }
    } else if (isPrompt(row) || row.subtype === "scheduled_task_fire" || setsGoal(row)) {
      turn.seenAt = Math.max(turn.seenAt, at);
      began = at;
    } else if (row.type === "user") resultAt = at || resultAt;
    else if (row.subtype === "turn_duration" && !turn.repliedAt) turn.endedAt ||= at;
  }
  for (const row of operations.reverse()) followQueue(turn, row);
  return turn;
}

/** A queued /clear is no prompt, and while a mod is loaded a queued command's row has no text. */
function isPromptText(text: string): boolean {
  return !/^\s*(\/clear(\s|$)|$)/.test(text);
}

function followQueue(turn: Turn, row: Json): void {
  const text = string(row.content);
  if (row.operation === "enqueue") turn.queued.push(text);
  else if (row.operation === "popAll") turn.queued = [];
  else {
    const [taken] = turn.queued.splice(Math.max(0, turn.queued.indexOf(text)), 1);
    if (taken === undefined || isPromptText(taken)) turn.seenAt = Math.max(turn.seenAt, timeOf(row));
  }
}

/** Whether a prompt waits behind the turn. */
export function hasQueuedPrompt({ queued }: Turn): boolean {
  return queued.some(isPromptText);
}

/** The newest word on a session's `/goal`. */
export interface GoalStatus {
  condition: string;
  /** How it has ended, if it has. */
  end?: "met" | "given-up" | "removed";
  at: number;
}

/** Reads the newest `goal_status` row. Claude Code writes one when a goal is set or removed, and after each check. */
export function readGoal(path: string): GoalStatus | undefined {
  for (const row of rowsOfContext(path, /"goal_status"/)) {
    const { type, met, failed, sentinel, condition } = object(row.attachment);
    if (type !== "goal_status") continue;
    const status = { condition: string(condition), at: timeOf(row) };
    if (failed) return { ...status, end: "given-up" };
    return met ? { ...status, end: sentinel ? "removed" : "met" } : status;
  }
}

const WAIT_MS = 1000;

/** Waits until a turn's API error is on disk. */
export async function awaitApiError(path: string, notBefore: number): Promise<ApiError> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(10)) {
    const [row] = rowsBackward(path, /"type":\s*"assistant"/);
    if (!row?.isApiErrorMessage || timeOf(row) < notBefore) continue;
    const { status: quota, resetsAt } = object(row.quotaLimits);
    return {
      status: Number(row.apiErrorStatus) || undefined,
      resetsAt: quota !== "allowed" && typeof resetsAt === "number" ? resetsAt * 1000 : undefined,
      isByPolicy: object(row.message).stop_reason === "refusal",
      isGarbled: row.apiError === "unexpected_response",
    };
  }
  return {};
}

/** What has happened to a session's wake-ups and crons, as its transcript shows it. */
export interface Scheduling {
  /** What the model has scheduled and not taken back, with whole prompts. */
  made: Cron[];
  /** What it has seen listed. */
  listed: Cron[];
  /** The ids of those that it deleted, and of those that fired. */
  deleted: string[];
  fired: string[];
  /** Those of the deleted that no round has begun after, so that it may have ended the loop by that. */
  deletedLast: string[];
  /** It ended the self-paced loop, and no round has been scheduled or begun since. */
  stopped: boolean;
  /** Someone interrupted a turn, and no round has begun since. */
  interrupted: boolean;
}

/** What a transcript shows in which nothing has happened. */
export function noScheduling(): Scheduling {
  return { made: [], listed: [], deleted: [], fired: [], deletedLast: [], stopped: false, interrupted: false };
}

const ROWS = /"type":\s*"(user|assistant)"|"scheduled_task_fire"/;

/** A place in a transcript. */
export interface Position {
  path: string;
  offset: number;
}

/** Where a transcript ends now. */
export function endOf(path: string): Position {
  return { path, offset: stat(path)?.size ?? 0 };
}

/** A past moment. Its time misleads once the clock has stepped back, and its position if rows reach the disk late. */
export interface Moment {
  at: number;
  position?: Position;
}

/** Reads the rows that came after a moment, by both of its measures. */
export function readScheduling(path: string, session: string, since: Moment): Scheduling {
  const from = since.position?.path === path ? since.position.offset : 0;
  const found = noScheduling();
  const results = new Map<unknown, Json | "failed">();
  let wakeUpIsSettled = false;
  let roundHasBegun = false;
  for (const row of rowsBackward(path, ROWS, { from })) {
    const at = timeOf(row);
    const { content } = object(row.message);
    if (at < since.at) break;
    if (row.subtype === "scheduled_task_fire") found.fired.push(string(row.taskId));
    const text = row.type === "user" ? textOf(content) : "";
    roundHasBegun ||= /<command-name>\/(loop|proactive)</.test(text) || row.taskKind === "loop";
    found.interrupted ||= !roundHasBegun && isInterrupt(row);

    for (const block of array(content).map(object).reverse()) {
      if (block.tool_use_id) results.set(block.tool_use_id, block.is_error ? "failed" : object(row.toolUseResult));
      const result = results.get(block.id) ?? {};
      if (block.type !== "tool_use" || result === "failed") continue;
      const { id, cron, prompt, recurring, stop, durable, delaySeconds } = object(block.input);
      if (block.name === "CronDelete") found.deleted.push(string(id));
      if (block.name === "CronDelete" && !roundHasBegun) found.deletedLast.push(string(id));
      const jobs = block.name === "CronList" ? array(result.jobs).map(object) : [];
      found.listed.push(...jobs.map((job) => cronOf({ ...job, schedule: job.cron }, session, at)));
      if (block.name === "CronCreate" && !found.deleted.includes(string(result.id))) {
        const entry = { id: result.id, schedule: cron, prompt, recurring: recurring !== false };
        const made = cronOf({ ...entry, next_fire_at: result.nextFireAt }, session, at);
        found.made.push(durable && result.durable !== false ? { ...made, durable: true } : made);
      }
      if (block.name !== "ScheduleWakeup" || wakeUpIsSettled) continue;
      // Each call replaces the one before it.
      wakeUpIsSettled = true;
      found.stopped = stop === true && !roundHasBegun;
      const next = result.scheduledFor ?? at + Number(delaySeconds) * 1000;
      // A round that has begun since has used that wake-up.
      if (stop !== true && !roundHasBegun) {
        found.made.push(cronOf({ prompt, loop: true, next_fire_at: next }, session, at));
      }
    }
  }
  return found;
}
