/** A hook's event, and who it comes from. */
import { codeOf, env, type Json, object, parseObject, readInput, sleep } from "./runtime.ts";

/** Who runs: the session at its terminal, a subagent in it, or `claude -p` and the SDK. */
export type Runner = "session" | "subagent" | "not-interactive";

const MAX_EVENT_BYTES = 32 << 20;

/** The JSON object on standard input. */
export async function readEvent(): Promise<Json> {
  const buffer = new Uint8Array(65536);
  const decoder = new TextDecoder();
  let text = "";
  let size = 0;
  while (true) {
    const count = await readSome(buffer);
    text += decoder.decode(buffer.subarray(0, count), { stream: count > 0 });
    size += count;
    if (count === 0) break;
    if (size > MAX_EVENT_BYTES) throw new Error("the event on standard input is above the limit of 32 MB");
  }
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
