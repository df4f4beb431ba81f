/** A run of the gate and the watcher on a scratch lane, with no Claude Code. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { env } from "../core/runtime.ts";
import type { HookCommand } from "../claude/hook_settings.ts";
import { withScratch } from "./scratch.ts";
import { runtimeOf, withFolders } from "./wiring.ts";

const LIMIT_SECONDS = 30;
const TOO_SLOW = `it had not ended after ${LIMIT_SECONDS} s. If the machine or its disk is busy, try again later`;
const REPLY = { type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } };

/** Runs a script with a bare PATH, and throws unless the marker is there after it. */
function run(dir: string, name: string, hook: HookCommand): Promise<void> {
  const { command, args } = withFolders(hook, { config: dir, state: dir });
  const bare = { PATH: "/usr/bin:/bin", HOME: env.HOME, CLAUDE_CONFIG_DIR: dir, NO_COLOR: "1" };
  return new Promise((resolve, reject) => {
    // Not spawnSync: Deno's adds this process's variables, which could name the real marker or a real lane.
    const child = execFile(
      command,
      args,
      { cwd: dir, env: bare, timeout: LIMIT_SECONDS * 1000 },
      (error, _, stderr) => {
        if (!error && !stderr.includes("next-cycle:") && fs.existsSync(`${dir}/marker`)) return resolve();
        const lines = stderr.trim().split("\n");
        const said = lines.find((line) => /error|next-cycle:/i.test(line)) || lines[0];
        const cause = error?.killed ? TOO_SLOW : said || error?.code || "it did nothing";
        reject(new Error(`The ${name} failed its trial run under ${runtimeOf(hook)}: ${cause}`));
      },
    );
    const event = { session_id: "trial", transcript_path: `${dir}/trial.jsonl`, cwd: dir };
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
}

/** Throws unless the gate applies the base rule, and the watcher runs. */
export function tryScripts(gate: HookCommand): Promise<void> {
  return withScratch("trial", async (dir) => {
    fs.writeFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(REPLY)}\n`);
    fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ driver: "marker", marker: `${dir}/marker` }));
    fs.writeFileSync(`${dir}/next-cycle.md`, "The trial's handoff.");
    await run(dir, "Stop hook", gate);
    await run(dir, "watcher", { ...gate, args: gate.args.map((arg) => arg.replace(/stop\.ts$/, "watcher.ts")) });
  });
}
