/** A run of the gate and the watcher on a scratch lane, with no Claude Code. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import type { Runtime } from "../base/processes.ts";
import { watcherCommand } from "../state/watchers.ts";
import { withScratch } from "./scratch.ts";
import { gateCommand } from "./wiring.ts";

const LIMIT_SECONDS = 30;
const TOO_SLOW = `it had not ended after ${LIMIT_SECONDS} s. If the machine or its disk is busy, try again later`;
const REPLY = { type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } };

/** Runs a script with a bare PATH. Gives what went wrong, unless it ended well and the marker is there. */
function faultOf([program = "", ...args]: string[], dir: string, home: string): Promise<unknown> {
  const env = { PATH: "/usr/bin:/bin", HOME: home, CLAUDE_CONFIG_DIR: dir, NO_COLOR: "1" };
  return new Promise((resolve) => {
    // Deno's spawnSync adds this process's variables, which could name the real marker or a real lane.
    const child = execFile(program, args, { cwd: dir, env, timeout: LIMIT_SECONDS * 1000 }, (error, _, stderr) => {
      if (!error && !stderr.includes("next-cycle:") && fs.existsSync(`${dir}/marker`)) return resolve(undefined);
      const lines = stderr.trim().split("\n");
      const said = lines.find((line) => /error|next-cycle:/i.test(line)) || lines[0];
      resolve(error?.killed ? TOO_SLOW : said || error?.code || "it did nothing");
    });
    const event = { session_id: "trial", transcript_path: `${dir}/trial.jsonl`, cwd: dir };
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });
}

/** Throws unless the gate of the copy at `root` applies the base rule, and its watcher runs. */
export function tryScripts(dirs: Dirs, runtime: Runtime, root: string): Promise<void> {
  return withScratch("trial", async (dir) => {
    fs.writeFileSync(`${dir}/trial.jsonl`, `${JSON.stringify(REPLY)}\n`);
    fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ driver: "marker", marker: `${dir}/marker` }));
    fs.writeFileSync(`${dir}/next-cycle.md`, "The trial's handoff.");
    const scratch = { ...dirs, config: dir, state: dir };
    const { command, args } = gateCommand(runtime, root, scratch);
    const scripts = { "Stop hook": [command, ...args], watcher: watcherCommand(runtime, root, scratch) };
    for (const [name, words] of Object.entries(scripts)) {
      const fault = await faultOf(words, dir, dirs.home);
      if (fault) throw new Error(`The ${name} failed its trial run under ${runtime.path}: ${fault}`);
    }
  });
}
