import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { pin } from "../core/dirs.ts";
import type { Json } from "../core/files.ts";
import { env } from "../core/sys.ts";
import type { HookCommands } from "./wiring.ts";

/**
 * Runs these very commands on a scratch lane, with a bare PATH, and throws unless they work. The Stop hook must create a
 * scratch marker. With `whole`, every other script runs too, and the lane goes through its clear.
 */
export function trial(hooks: HookCommands, { whole = false } = {}): void {
  const dir = fs.mkdtempSync(`${tmpdir()}/next-cycle-trial-`);
  const run = (name: string, event: Json, works = (_stdout: string) => true): void => {
    const { command = "", args = [] } = hooks[name] ?? hooks.Stop ?? {};
    const script = args.map((arg) => name === "worker" ? arg.replace(/stop\.ts$/, "worker.ts") : arg);
    const { status, stdout, stderr, error } = spawnSync(command, [...script, ...pin({ config: dir, state: dir })], {
      cwd: dir,
      encoding: "utf8",
      timeout: 30_000,
      input: JSON.stringify({ session_id: "trial", transcript_path: `${dir}/trial.jsonl`, cwd: dir, ...event }),
      env: { PATH: "/usr/bin:/bin", HOME: env.HOME, CLAUDE_CONFIG_DIR: dir, NO_COLOR: "1" },
    });
    if (status === 0 && !stderr.includes("next-cycle:") && works(stdout)) return;
    const said = stderr?.trim().split("\n").map((line) => line.trim()) ?? [];
    const cause = error?.message ?? (said.find((line) => /error|next-cycle:/i.test(line)) || said[0]);
    throw new Error(`The ${name} hook failed its trial run under ${command}: ${cause || "it did not do its job"}`);
  };
  try {
    const reply = { type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } };
    fs.writeFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(reply)}\n`);
    fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ driver: "marker", marker: `${dir}/marker` }));
    if (whole) {
      run("UserPromptSubmit", { prompt: "/loop trial" }, (stdout) => stdout.includes("31%"));
      for (const name of ["PostToolBatch", "PreCompact", "StopFailure"]) run(name, {});
    }
    fs.writeFileSync(`${dir}/next-cycle.md`, "The trial's handoff.");
    run("Stop", {}, () => fs.existsSync(`${dir}/marker`));
    if (!whole) return;
    run("SessionStart", { source: "clear" }, (stdout) => stdout.includes("The trial's handoff."));
    run("worker", {});
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}
