import { array, type Json, object, string } from "../core/files.ts";
import { rowsBackward } from "../core/transcript.ts";
import { isInterrupt, textOf, timeOf } from "../core/usage.ts";
import { type Cron, cronOf } from "./cron.ts";
import { lookBack } from "./turn.ts";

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
