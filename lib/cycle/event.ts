import { type Dirs, expandHome } from "../base/paths.ts";
import { type Json, parseObject, string } from "../base/files.ts";
import { variablesIn } from "../config/settings.ts";
import { codeOf, env, readInput, sleep } from "../base/runtime.ts";
import type { Place } from "../lane/lane.ts";
import { processInfo } from "../state/live.ts";

const MAX_EVENT_BYTES = 32 << 20;

/** The JSON object on standard input. */
export async function readEvent(): Promise<Json> {
  const buffer = new Uint8Array(65536);
  const decoder = new TextDecoder();
  let text = "";
  for (let size = 0, count = -1; count !== 0; size += count > 0 ? count : 0) {
    if (size > MAX_EVENT_BYTES) throw new Error("the event on standard input is above the limit of 32 MB");
    try {
      count = readInput(buffer);
      text += decoder.decode(buffer.subarray(0, count), { stream: count > 0 });
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      count = -1;
      await sleep(1);
    }
  }
  const event = parseObject(text);
  if (event.session_id || event.transcript_path) return event;
  const found = text.trim() ? "is not a JSON object with a session_id" : "is empty";
  throw new Error(`standard input ${found}; pipe in the event as Claude Code sends it`);
}

/** Where an event comes from, by its fields and this process's variables. */
export function placeOfEvent(event: Json, dirs: Dirs): Place {
  const pid = /^[1-9]\d{0,8}$/.test(env.CLAUDE_PID ?? "") ? Number(env.CLAUDE_PID) : undefined;
  const session = string(event.session_id);
  const socket = /^(\/.*),\d+,-?\d+$/.exec(env.TMUX ?? "")?.[1];
  return {
    key: pid ? `${pid}` : `s-${session.replace(/[^\w-]/g, "_").slice(0, 100)}`,
    pid,
    started: processInfo(dirs.claude, pid).started,
    session,
    transcript: expandHome(string(event.transcript_path), dirs.home),
    project: (env.CLAUDE_PROJECT_DIR || string(event.cwd)).replace(/(?<=.)\/+$/, ""),
    claudeDir: dirs.claude,
    variables: variablesIn(env),
    pane: socket && env.TMUX_PANE?.match(/^%\d+$/) ? { socket, id: env.TMUX_PANE } : undefined,
  };
}
