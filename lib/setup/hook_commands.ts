/** The commands that Claude Code runs our hooks with. */
import { array, string } from "../core/runtime.ts";
import { type Dirs, pin } from "../base/paths.ts";
import { runtimeFlags } from "../base/processes.ts";
import type { HookCommand, HookEntry } from "../claude/hook_settings.ts";
import { HOOK_SCRIPT } from "./copies.ts";
import { realPath } from "./edits.ts";
import type { Runtime } from "./runtime.ts";

const SCRIPTS = {
  SessionStart: "session_start.ts",
  UserPromptSubmit: "user_prompt_submit.ts",
  PostToolBatch: "post_tool_batch.ts",
  Stop: "stop.ts",
  StopFailure: "stop_failure.ts",
  PreCompact: "pre_compact.ts",
  SessionEnd: "session_end.ts",
  PreToolUse: "permit.ts",
  PermissionRequest: "permit.ts",
};

/** An event that we have a hook for. */
export type HookName = keyof typeof SCRIPTS;

/** All of those events. */
export const EVENTS = Object.keys(SCRIPTS) as HookName[];

/** A command for each event. */
export type HookCommands = Record<HookName, HookCommand>;

const FILE_TOOLS = ["Read", "Write", "Edit"];

/**
 * What keeps an event's hook from running in vain: its group's matcher, and the `if` of each entry in that group. With
 * these, no process is started for a tool's call on a file that is not ours.
 */
export function filterOf(event: HookName): { matcher?: string; conditions: (string | undefined)[] } {
  if (SCRIPTS[event] !== "permit.ts") return { conditions: [undefined] };
  return { matcher: FILE_TOOLS.join("|"), conditions: FILE_TOOLS.map((tool) => `${tool}(//**/next-cycle*.md)`) };
}

/** The folders as the hooks name them. Claude Code asks before any write through a link. */
export function resolved(dirs: Dirs): Dirs {
  return { ...dirs, state: realPath(dirs.state) };
}

/** The commands that run the copy of the product at `root`. */
export function hookCommands(runtime: Runtime, root: string, dirs: Dirs): HookCommands {
  const preload = runtime.name === "bun" ? [`--preload=${root}/hooks/bun_cache.ts`] : [];
  const commandFor = (event: HookName): HookCommand => {
    const args = [...runtimeFlags(runtime.name), ...preload, `${root}/hooks/${SCRIPTS[event]}`, ...pin(resolved(dirs))];
    const hook: HookCommand = {
      type: "command",
      command: `${root}/${HOOK_SCRIPT}`,
      args: [runtime.path, ...args],
      timeout: 30,
    };
    // It runs after every batch of tool calls, so the turn does not wait for it.
    return event === "PostToolBatch" ? { ...hook, async: true } : hook;
  };
  return Object.fromEntries(EVENTS.map((event) => [event, commandFor(event)])) as HookCommands;
}

/** The script of ours that a hook runs; undefined for another tool's hook. */
export function scriptOf(hook: { args?: unknown }): string | undefined {
  return array(hook.args).map(string).findLast((arg) => /\/next-cycle\/current\/hooks\/\w+\.ts$/.test(arg));
}

/** The runtime that such a hook runs. Up to 0.2.0 that was the command itself. */
export function runtimeOf({ command, args }: { command?: unknown; args?: unknown }): string {
  return string(string(command).endsWith(`/${HOOK_SCRIPT}`) ? array(args)[0] : command);
}

/** Whether an entry is a hook of ours that another tool has rewritten: with no arguments, or with all in one line. */
export function isMangled({ event, hook }: HookEntry): boolean {
  const command = string(hook.command).trim();
  if (!Object.hasOwn(SCRIPTS, event) || array(hook.args).length > 0) return false;
  const isBare = /^\/.*\/(next-cycle\/current\/bin\/hook|(bun|deno)(\.exe)?)$/.test(command) &&
    !/\s[-/~]/.test(command);
  const isJoined = /\/next-cycle\/current\/hooks\/\w+\.ts.* ['"]?--state-dir=/.test(command) && !/[;&|]/.test(command);
  return isBare || isJoined;
}

/** The same command, with other config and state folders. */
export function withFolders(hook: HookCommand, folders: Pick<Dirs, "config" | "state">): HookCommand {
  const args = hook.args.filter((arg) => !/^--(config|state)-dir=/.test(arg));
  return { ...hook, args: [...args, ...pin(folders)] };
}
