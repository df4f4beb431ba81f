/** A hook's event, and who it comes from. */
import { codeOf, env, type Json, object, parseObject, readInput, sleep } from "./runtime.ts";

/** Who runs: the session at its terminal, a subagent in it, or `claude -p` and the SDK. */
export type Runner = "session" | "subagent" | "not-interactive";

/** All of standard input, which may have so many megabytes at most. With `fatal`, it must be UTF-8. */
export async function readAllInput(megabytes: number, { fatal = false } = {}): Promise<string> {
  const buffer = new Uint8Array(65536);
  const decoder = new TextDecoder("utf-8", { fatal });
  let text = "";
  let size = 0;
  while (true) {
    const count = await readSome(buffer);
    size += count;
    if (size > megabytes << 20) throw new Error(`standard input is above the limit of ${megabytes} MB`);
    try {
      text += decoder.decode(buffer.subarray(0, count), { stream: count > 0 });
    } catch {
      throw new Error("standard input is not UTF-8");
    }
    if (count === 0) return text;
  }
}

/** The JSON object on standard input. */
export async function readEvent(): Promise<Json> {
  const text = await readAllInput(32);
  const event = parseObject(text);
  if (event.session_id || event.transcript_path) return event;
  const found = text.trim() ? "is not a JSON object with a session_id" : "is empty";
  throw new Error(`standard input ${found}; pipe in the event as Claude Code sends it`);
}

async function readSome(buffer: Uint8Array): Promise<number> {
  while (true) {
    try {
      return readInput(buffer);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      await sleep(1);
    }
  }
}

/** The process id of the Claude Code that runs this hook. */
export function claudePid(): number | undefined {
  return /^[1-9]\d{0,8}$/.test(env.CLAUDE_PID ?? "") ? Number(env.CLAUDE_PID) : undefined;
}

/**
 * A session passes on an entry point that it has inherited, and `claude -p` too calls its kind `interactive`. But
 * Claude Code itself sets whether a session is attended, whatever it inherits.
 */
export function runnerOf(event: Json): Runner {
  if (event.agent_id) return "subagent";
  const isScripted = env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk") && env.CLAUDE_CODE_SESSION_ATTENDED !== "1";
  return isScripted ? "not-interactive" : "session";
}

/** The context window, where the event states it. */
export function statedWindow(event: Json): number | undefined {
  const window = object(event.context_window).context_window_size;
  return typeof window === "number" && window > 0 ? window : undefined;
}
