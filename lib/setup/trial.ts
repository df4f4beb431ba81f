/** A run of the hook commands on a scratch lane, with no Claude Code. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { env, type Json } from "../core/runtime.ts";
import type { HookCommand } from "../claude/hook_settings.ts";
import { type HookCommands, runtimeOf, withFolders } from "./hook_commands.ts";
import { withScratch } from "./scratch.ts";

const LIMIT_SECONDS = 30;
const TOO_SLOW = `it had not ended after ${LIMIT_SECONDS} s. If the machine or its disk is busy, try again later`;
const HANDOFF = "The trial's handoff.";
const REPLY = { type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } };

/** One run of one script. `worked` judges it by what it printed or did. */
interface Run {
  name: string;
  hook: HookCommand;
  event?: Json;
  worked?(stdout: string): boolean;
}

function causeIn(stderr: string): string | undefined {
  const lines = stderr.trim().split("\n");
  return lines.find((line) => /error|next-cycle:/i.test(line)) || lines[0];
}

/** Runs a script in the scratch folder, and throws unless it works. */
function run(dir: string, { name, hook, event, worked = () => true }: Run): Promise<void> {
  const { command, args } = withFolders(hook, { config: dir, state: dir });
  const bare = { PATH: "/usr/bin:/bin", HOME: env.HOME, CLAUDE_CONFIG_DIR: dir, NO_COLOR: "1" };
  const input = { session_id: "trial", transcript_path: `${dir}/trial.jsonl`, cwd: dir, ...event };
  const options = { cwd: dir, env: bare, timeout: LIMIT_SECONDS * 1000 };
  return new Promise((resolve, reject) => {
    // Not spawnSync: Deno's adds this process's variables, which could name the real marker or a real lane.
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      if (!error && !stderr.includes("next-cycle:") && worked(stdout)) return resolve();
      const cause = error?.killed ? TOO_SLOW : causeIn(stderr) || error?.code || "it did nothing";
      reject(new Error(`The ${name} hook failed its trial run under ${runtimeOf(hook)}: ${cause}`));
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

function prepareLane(dir: string): void {
  fs.writeFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(REPLY)}\n`);
  fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ driver: "marker", marker: `${dir}/marker` }));
}

function stopWithHandoff(dir: string, hooks: HookCommands): Promise<void> {
  fs.writeFileSync(`${dir}/next-cycle.md`, HANDOFF);
  return run(dir, { name: "Stop", hook: hooks.Stop, worked: () => fs.existsSync(`${dir}/marker`) });
}

/** Throws unless the Stop hook, with a bare PATH, creates a scratch marker. */
export function tryStopHook(hooks: HookCommands): Promise<void> {
  return withScratch("trial", (dir) => {
    prepareLane(dir);
    return stopWithHandoff(dir, hooks);
  });
}

/** Throws unless every hook and the worker run, with a bare PATH, and take a scratch lane through its clear. */
export function tryAllHooks(hooks: HookCommands): Promise<void> {
  const worker = { ...hooks.Stop, args: hooks.Stop.args.map((arg) => arg.replace(/stop\.ts$/, "worker.ts")) };
  return withScratch("trial", async (dir) => {
    prepareLane(dir);
    await run(dir, {
      name: "UserPromptSubmit",
      hook: hooks.UserPromptSubmit,
      event: { prompt: "/loop" },
      worked: (stdout) => stdout.includes("31%"),
    });
    await run(dir, {
      name: "PreToolUse",
      hook: hooks.PreToolUse,
      event: { tool_name: "Write", tool_input: { file_path: `${dir}/lanes/s-trial/next-cycle.md` } },
      worked: (stdout) => stdout.includes('"allow"'),
    });
    for (const name of ["PostToolBatch", "PreCompact"] as const) await run(dir, { name, hook: hooks[name] });
    await run(dir, { name: "worker", hook: worker });
    await stopWithHandoff(dir, hooks);
    await run(dir, {
      name: "SessionStart",
      hook: hooks.SessionStart,
      event: { source: "clear" },
      worked: (stdout) => stdout.includes(HANDOFF),
    });
    // That hook waits for the error's row.
    const error = { type: "assistant", isApiErrorMessage: true, timestamp: new Date().toISOString() };
    fs.appendFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(error)}\n`);
    await run(dir, { name: "StopFailure", hook: hooks.StopFailure });
    await run(dir, { name: "SessionEnd", hook: hooks.SessionEnd });
  });
}
