/** The newest sign of progress in a session: a reply of the model or a tool's result, a subagent's too. */
import { array, env, type Json, list, object, stat, string } from "../core/runtime.ts";
import { isReply, rowsBackward, timeOf } from "../core/transcript.ts";

/** When progress was last made, and how long the tools that run since may take by their own limits. */
export interface Progress {
  at: number;
  toolMs: number;
  /** The name of the first of those tools. */
  tool?: string;
}

/** Only so many subagents are looked at: those that wrote last. */
const SUBAGENTS = 8;
const BASH_LIMIT_MS = 120_000;
const STEPS = /"type":\s*"(assistant|tool_result)"/;

function timeLimitOf({ name, input }: Json): number {
  const { timeout, timeout_ms } = object(input);
  const usual = name === "Bash" ? Number(env.BASH_DEFAULT_TIMEOUT_MS) || BASH_LIMIT_MS : 0;
  return Number(timeout ?? timeout_ms) || usual;
}

/** Reads back through the newest reply, which is one row for each of its calls. */
function progressIn(path: string): Progress {
  const progress: Progress = { at: 0, toolMs: 0 };
  const answered = new Set<unknown>();
  let newest: Json | undefined;
  for (const row of rowsBackward(path, STEPS, { sidechains: true })) {
    const message = object(row.message);
    if (row.type !== "user" && !isReply(row)) continue;
    if (row.type === "assistant") {
      if (newest && (!message.id || message.id !== newest.id)) break;
      newest = message;
    }
    progress.at ||= timeOf(row);
    for (const block of array(message.content).map(object)) {
      if (block.type === "tool_result") answered.add(block.tool_use_id);
      if (block.type !== "tool_use" || answered.has(block.id)) continue;
      progress.toolMs += timeLimitOf(block);
      progress.tool = /^[\w.-]{1,80}$/.exec(string(block.name))?.[0];
    }
  }
  return progress;
}

function transcriptsIn(dir: string): { path: string; mtime: number }[] {
  return list(dir).flatMap((name) => {
    const path = `${dir}/${name}`;
    if (name.endsWith(".jsonl")) return { path, mtime: stat(path)?.mtime ?? 0 };
    return name.includes(".") ? [] : transcriptsIn(path);
  });
}

/** Reads the end of a transcript, and of its subagents'. */
export function readProgress(transcript: string): Progress {
  const own = progressIn(transcript);
  const subagents = transcriptsIn(transcript.replace(/\.jsonl$/, "/subagents"))
    .sort((a, b) => b.mtime - a.mtime).slice(0, SUBAGENTS);
  const all = [own, ...subagents.map(({ path }) => progressIn(path))];
  const at = Math.max(...all.map(({ at }) => at));
  const tool = all.toSorted((a, b) => b.at - a.at).find((one) => one.tool)?.tool;
  return { at, toolMs: Math.max(...all.map((one) => one.at + one.toolMs)) - at, tool };
}
