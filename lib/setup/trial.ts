import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { pin } from "../base/paths.ts";
import type { Json } from "../base/files.ts";
import { env } from "../base/runtime.ts";
import type { HookCommand, HookCommands } from "./wiring.ts";

const HANDOFF = "The trial's handoff.";

/** Runs a hook in the scratch folder, and throws unless it `works`. */
function run(dir: string, name: string, hook: HookCommand, event: Json, works = (_stdout: string) => true) {
  const args = [...hook.args, ...pin({ config: dir, state: dir })];
  const bare = { PATH: "/usr/bin:/bin", HOME: env.HOME, CLAUDE_CONFIG_DIR: dir, NO_COLOR: "1" };
  return new Promise<void>((resolve, reject) => {
    // Not spawnSync: Deno's adds this process's variables, which could name the real marker or a real lane.
    const child = execFile(hook.command, args, { cwd: dir, env: bare, timeout: 30_000 }, (error, stdout, stderr) => {
      if (!error && !stderr.includes("next-cycle:") && works(stdout)) return resolve();
      const said = stderr.trim().split("\n");
      const cause = said.find((line) => /error|next-cycle:/i.test(line)) || said[0] || error?.code || "it did nothing";
      reject(new Error(`The ${name} hook failed its trial run under ${hook.command}: ${cause}`));
    });
    const common = { session_id: "trial", transcript_path: `${dir}/trial.jsonl`, cwd: dir };
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...common, ...event }));
  });
}

/**
 * Runs these very commands on a scratch lane, with a bare PATH, and throws unless they work. The Stop hook must create
 * a scratch marker. With `whole`, the other hooks and the worker run too, and the lane goes through its clear.
 */
export async function trial(hooks: HookCommands, { whole = false } = {}): Promise<void> {
  const dir = fs.mkdtempSync(`${tmpdir()}/next-cycle-trial-`);
  const worker = { ...hooks.Stop, args: hooks.Stop.args.map((arg) => arg.replace(/stop\.ts$/, "worker.ts")) };
  try {
    const reply = { type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } };
    fs.writeFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(reply)}\n`);
    fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ driver: "marker", marker: `${dir}/marker` }));
    if (whole) {
      await run(dir, "UserPromptSubmit", hooks.UserPromptSubmit, { prompt: "/loop" }, (out) => out.includes("31%"));
      for (const name of ["PostToolBatch", "PreCompact", "StopFailure", "SessionEnd"] as const) {
        await run(dir, name, hooks[name], {});
      }
      await run(dir, "worker", worker, {});
    }
    fs.writeFileSync(`${dir}/next-cycle.md`, HANDOFF);
    await run(dir, "Stop", hooks.Stop, {}, () => fs.existsSync(`${dir}/marker`));
    if (whole) await run(dir, "SessionStart", hooks.SessionStart, { source: "clear" }, (out) => out.includes(HANDOFF));
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}
