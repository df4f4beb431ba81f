/** What Claude Code gives a hook, and what it takes back. */
import { array, type Json, object, parseObject, string } from "../base/files.ts";
import { abridge, cutText } from "../base/format.ts";
import { codeOf, env, readInput, sleep } from "../base/runtime.ts";

const MAX_EVENT_BYTES = 32 << 20;

/** A hook's event and variables. A field that its event lacks is empty. */
export interface HookInput {
  session: string;
  transcript: string;
  /** The shell's folder, and the one that the session started in. */
  cwd: string;
  project: string;
  pid?: number;
  pane?: { socket: string; id: string };
  /** Who runs: the session at its terminal, a subagent in it, or `claude -p` and the SDK. */
  runner: "session" | "subagent" | "not-interactive";
  permissionMode: string;
  /** Why it happened: SessionStart's source, SessionEnd's reason or PreCompact's trigger. */
  cause: string;
  model: string;
  window?: number;
  prompt: string;
  /** What a compaction was asked for with. */
  instructions: string;
  lastMessage: string;
  /** A Stop hook has already continued this turn. */
  continued: boolean;
  /** Absent means unknown. */
  crons?: Json[];
  backgroundTasks: string[];
  /** Only the kind of error is kept, as its message may quote the conversation. */
  error: string;
}

/** What a hook has to say. */
export interface HookOutput {
  /** For the model. At Stop it continues the turn. */
  context?: string;
  /** For the user. */
  messages: string[];
  /** End the turn, whatever other Stop hooks say, and give this reason. */
  endTurn?: string;
}

/** A hook's word on a tool's call. The `message` of a refusal goes to the model. */
export interface Permission {
  behavior: "allow" | "deny";
  message?: string;
}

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

/** Reads this hook's event and variables. */
export async function readHookInput(): Promise<HookInput> {
  const event = await readEvent();
  const socket = /^(\/.*),\d+,-?\d+$/.exec(env.TMUX ?? "")?.[1];
  const paneId = /^%\d+$/.exec(env.TMUX_PANE ?? "")?.[0];
  const window = object(event.context_window).context_window_size;
  return {
    session: string(event.session_id),
    transcript: string(event.transcript_path),
    cwd: string(event.cwd),
    project: (env.CLAUDE_PROJECT_DIR || string(event.cwd)).replace(/(?<=.)\/+$/, ""),
    pid: claudePid(),
    pane: socket && paneId ? { socket, id: paneId } : undefined,
    runner: runnerOf(event),
    permissionMode: string(event.permission_mode),
    cause: string(event.source ?? event.reason ?? event.trigger),
    model: string(event.model),
    window: typeof window === "number" && window > 0 ? window : undefined,
    prompt: string(event.prompt),
    instructions: string(event.custom_instructions),
    lastMessage: string(event.last_assistant_message),
    continued: event.stop_hook_active === true,
    crons: Array.isArray(event.session_crons) ? event.session_crons.map(object) : undefined,
    backgroundTasks: array(event.background_tasks).map(object).filter(isRunningTask).map(taskText),
    error: /^\w{1,40}$/.exec(string(event.error))?.[0] ?? "unknown",
  };
}

/**
 * A session passes on an entry point that it has inherited, and `claude -p` too calls its kind `interactive`. But
 * Claude Code itself sets whether a session is attended, whatever it inherits.
 */
function runnerOf(event: Json): HookInput["runner"] {
  if (event.agent_id) return "subagent";
  const isScripted = env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk") && env.CLAUDE_CODE_SESSION_ATTENDED !== "1";
  return isScripted ? "not-interactive" : "session";
}

function isRunningTask({ status }: Json): boolean {
  return status !== "completed" && status !== "failed" && status !== "killed";
}

function taskText({ type, id, description, command }: Json): string {
  const title = `${string(type)} ${string(id)}: ${cutText(string(description ?? command), 200)}`;
  // A Monitor runs out, and only its command can arm it again.
  return type === "monitor" && command ? `${title}\nIts command: ${abridge(string(command), 4000)}` : title;
}

/** Prints a hook's output, if it has any. */
export function printHookOutput(name: string, { context, messages, endTurn }: HookOutput): void {
  if (!context && !endTurn && messages.length === 0) return;
  console.log(JSON.stringify({
    systemMessage: messages.length > 0 ? messages.map((text) => `next-cycle: ${text}`).join("\n") : undefined,
    hookSpecificOutput: context ? { hookEventName: name, additionalContext: context } : undefined,
    ...endTurn && { continue: false, stopReason: endTurn },
  }));
}

/** Prints a permission in the form of its event: PreToolUse, or PermissionRequest. */
export function printPermission(hookEventName: string, decision: Permission): void {
  const beforeUse = { permissionDecision: decision.behavior, permissionDecisionReason: decision.message };
  const answer = hookEventName === "PermissionRequest" ? { decision } : beforeUse;
  console.log(JSON.stringify({ hookSpecificOutput: { hookEventName, ...answer } }));
}
