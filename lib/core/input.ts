/** What a hook is given: its event, and the values of its settings as people type them. */
import process from "node:process";
import { type Env, env, type Json, object, parseObject } from "./runtime.ts";
import { expandHome, parseAt } from "./values.ts";

export { parsePath, parseSeconds, parseThreshold } from "./values.ts";

/** Who runs: the session at its terminal, a subagent in it, or `claude -p` and the SDK. */
type Runner = "session" | "subagent" | "not-interactive";

/** All of standard input, which may have so many megabytes at most. With `fatal`, it must be UTF-8. */
export async function readAllInput(megabytes: number, { fatal = false } = {}): Promise<string> {
  const parts = [];
  let size = 0;
  for await (const part of process.stdin) {
    size += part.length;
    if (size > megabytes << 20) throw new Error(`standard input is above the limit of ${megabytes} MB`);
    parts.push(part);
  }
  try {
    return new TextDecoder("utf-8", { fatal }).decode(await new Blob(parts).arrayBuffer());
  } catch {
    throw new Error("standard input is not UTF-8");
  }
}

/** The JSON object on standard input. */
export async function readEvent(): Promise<Json> {
  const text = await readAllInput(32);
  const event = parseObject(text);
  if (event.session_id || event.transcript_path) return event;
  const found = text.trim() ? "is not a JSON object with a session_id" : "is empty";
  throw new Error(`standard input ${found}. Pipe in the event as Claude Code sends it`);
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

/** Claude Code's config folder. */
export function claudeDirOf({ CLAUDE_CONFIG_DIR = "", HOME = "" }: Env): string {
  const home = HOME.replace(/\/+$/, "");
  return expandHome(CLAUDE_CONFIG_DIR, home).replace(/\/+$/, "") || `${home}/.claude`;
}

/** The value of one of this process's variables; undefined if it is not set, or is blank. */
export function variable<T>(name: string, parse: (value: unknown, home: string) => T): T | undefined {
  return env[name]?.trim() ? parseAt(name, env[name], (value) => parse(value, env.HOME ?? "")) : undefined;
}
