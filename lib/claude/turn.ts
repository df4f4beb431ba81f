/** What the end of a transcript shows: the newest turn, its API error, the goal, and what was scheduled. */
import { array, type Json, object, string } from "../core/files.ts";
import { sleep, stat } from "../core/runtime.ts";
import { rowsBackward, rowsOfContext } from "../core/transcript.ts";
import { isInterrupt, isPrompt, textOf, timeOf } from "../core/usage.ts";
import { type Cron, cronOf } from "./cron.ts";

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
  /** Each tool call that names a `next-cycle.md`, and the time in which it ran. */
  writes: { input: Record<string, unknown>; from: number; until: number }[];
}

const TURN_ROWS = /"type":\s*"(user|assistant|queue-operation)"|"(scheduled_task_fire|turn_duration|goal_status)"/;

/** Queue rows can reach the file ahead of slightly older rows, so a search goes on this far past its goal. */
const REORDER_MS = 500;

/** No turn is read further back than this, so that the cost of a Stop has a bound. */
export function lookBack(path: string): { from: number } {
  return { from: Math.max(0, (stat(path)?.size ?? 0) - (16 << 20)) };
}

/** `/goal` starts a turn with no prompt row. */
function setsGoal(row: Json): boolean {
  const { type, sentinel, met } = object(row.attachment);
  return type === "goal_status" && sentinel === true && met === false;
}

/** Reads back to the prompt that began the newest turn. */
export function readTurn(path: string): Turn {
  const turn: Turn = { seenAt: 0, queued: [], repliedAt: 0, endedAt: 0, failed: false, writes: [] };
  const operations: Json[] = [];
  let resultAt = Infinity;
  let began: number | undefined;
  for (const row of rowsBackward(path, TURN_ROWS, lookBack(path))) {
    const at = timeOf(row);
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

/** The newest word on a session's `/goal`. `condition` is null once it has been met, given up or removed. */
export interface GoalStatus {
  condition: string | null;
  at: number;
}

/** Reads the newest `goal_status` row. Claude Code writes one when a goal is set or removed, and after each check. */
export function readGoal(path: string): GoalStatus | undefined {
  for (const row of rowsOfContext(path, /"goal_status"/, lookBack(path))) {
    const { type, met, failed, condition } = object(row.attachment);
    if (type === "goal_status") return { condition: met || failed ? null : string(condition), at: timeOf(row) };
  }
}

const WAIT_MS = 1000;

/** Waits until a turn's API error is on disk. Gives its HTTP status, and for a usage limit when that is reset. */
export async function awaitApiError(path: string, notBefore: number): Promise<{ status?: number; resetsAt?: number }> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(10)) {
    const [row] = rowsBackward(path, /"type":\s*"assistant"/);
    if (!row?.isApiErrorMessage || timeOf(row) < notBefore) continue;
    const { status: quota, resetsAt } = object(row.quotaLimits);
    return {
      status: Number(row.apiErrorStatus) || undefined,
      resetsAt: quota !== "allowed" && typeof resetsAt === "number" ? resetsAt * 1000 : undefined,
    };
  }
  return {};
}

/** What has happened to a session's wake-ups and crons, as its transcript shows it. */
export interface Scheduling {
  /** What the model has scheduled and not taken back, with whole prompts. */
  made: Cron[];
  /** The ids of those that it deleted, and of those that fired. */
  deleted: string[];
  fired: string[];
  /** It ended the self-paced loop, and no round has been scheduled or begun since. */
  stopped: boolean;
  /** Someone interrupted a turn, and no round has begun since. */
  interrupted: boolean;
}

const ROWS = /"type":\s*"(user|assistant)"|"scheduled_task_fire"/;

/** Reads back to the time `since`. */
export function readScheduling(path: string, session: string, since: number): Scheduling {
  const found: Scheduling = { made: [], deleted: [], fired: [], stopped: false, interrupted: false };
  const results = new Map<unknown, Json | "failed">();
  let wakeUpIsSettled = false;
  let roundHasBegun = false;
  for (const row of rowsBackward(path, ROWS, lookBack(path))) {
    const at = timeOf(row);
    const { content } = object(row.message);
    if (at < since) break;
    if (row.subtype === "scheduled_task_fire") found.fired.push(string(row.taskId));
    const text = row.type === "user" ? textOf(content) : "";
    roundHasBegun ||= text.includes("<command-name>/loop<") || row.taskKind === "loop";
    found.interrupted ||= !roundHasBegun && isInterrupt(row);

    for (const block of array(content).map(object).reverse()) {
      if (block.tool_use_id) results.set(block.tool_use_id, block.is_error ? "failed" : object(row.toolUseResult));
      const result = results.get(block.id) ?? {};
      if (block.type !== "tool_use" || result === "failed") continue;
      const { id, cron, prompt, recurring, stop, durable, delaySeconds } = object(block.input);
      if (block.name === "CronDelete") found.deleted.push(string(id));
      // A durable cron is kept in the project, where no clear or restart takes it.
      if (block.name === "CronCreate" && !durable && !found.deleted.includes(string(result.id))) {
        const entry = { id: result.id, schedule: cron, prompt, recurring: recurring !== false };
        found.made.push(cronOf({ ...entry, next_fire_at: result.nextFireAt }, session, at));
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
