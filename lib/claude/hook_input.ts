/** What Claude Code gives a hook, and what it takes back. */
import { claudePid, readEvent, type Runner, runnerOf, statedWindow } from "../core/input.ts";
import { array, env, type Json, object, string } from "../core/runtime.ts";
import { abridge, cutText } from "../base/format.ts";

/** A hook's event and variables. A field that its event lacks is empty. */
export interface HookInput {
  session: string;
  transcript: string;
  /** The shell's folder, and the one that the session started in. */
  cwd: string;
  project: string;
  pid?: number;
  pane?: { socket: string; id: string };
  runner: Runner;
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

/** Reads this hook's event and variables. */
export async function readHookInput(): Promise<HookInput> {
  const event = await readEvent();
  const socket = /^(\/.*),\d+,-?\d+$/.exec(env.TMUX ?? "")?.[1];
  const paneId = /^%\d+$/.exec(env.TMUX_PANE ?? "")?.[0];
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
    window: statedWindow(event),
    prompt: string(event.prompt),
    instructions: string(event.custom_instructions),
    lastMessage: string(event.last_assistant_message),
    continued: event.stop_hook_active === true,
    crons: Array.isArray(event.session_crons) ? event.session_crons.map(object) : undefined,
    backgroundTasks: array(event.background_tasks).map(object).filter(isRunningTask).map(taskText),
    error: /^\w{1,40}$/.exec(string(event.error))?.[0] ?? "unknown",
  };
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
