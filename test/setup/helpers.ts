/** What the installer's and doctor's tests share. */
import * as fs from "node:fs";
import { dirname } from "node:path";
import { jsonl, reply } from "../harness/piped.ts";
import { BUN, DENO, RUNTIME, snapshot } from "../harness/scratch.ts";
import { assert } from "../harness/test.ts";

export const THEIRS = { type: "command", command: "echo theirs" };
export const SETTINGS = {
  model: "opus",
  hooks: { Stop: [{ hooks: [THEIRS] }], PreToolUse: [] },
  permissions: { allow: ["Read"] },
};
/** The runtime that does not run this test. */
export const OTHER = RUNTIME === "bun" ? "deno" : "bun";

export const launcherOf = (box) => `${box.home}/.local/bin/next-cycle`;

/** Our Stop hook, as settings.json has it. */
export function stopHook(box) {
  const settings = JSON.parse(box.read(box.settingsPath).replace("\uFEFF", ""));
  return settings.hooks.Stop.flatMap(({ hooks }) => hooks).find(({ args }) => args);
}

/** Puts a runtime at a path below the box, as a file of its own. */
export function placeRuntime(box, below, runtime = RUNTIME) {
  const [binary, path] = [{ bun: BUN, deno: DENO }[runtime], `${box.root}/${below}`];
  fs.mkdirSync(dirname(path), { recursive: true });
  try {
    fs.linkSync(binary, path);
  } catch {
    fs.copyFileSync(binary, path);
  }
  return path;
}

/** Puts a shell script first on the box's PATH, in the place of a program. */
export function replaceProgram(box, name, script) {
  fs.rmSync(`${box.root}/bin/${name}`, { force: true });
  return box.write(`bin/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** Runs the installed Stop hook in the project, as Claude Code would, on a lane that must be cleared. */
export async function assertHookClears(box, env) {
  const { command, args } = stopHook(box);
  box.write(`${box.dirs.claude}/next-cycle.md`, "The handoff.");
  const event = {
    session_id: `${Math.random()}`,
    transcript_path: box.write("t.jsonl", jsonl([reply(310_000)])),
    cwd: box.project,
  };
  const { code, stderr } = await box.exec([command, ...args], {
    input: JSON.stringify(event),
    env: { PATH: "/nowhere", NEXT_CYCLE_DRIVER: "marker", ...env },
  });
  assert.deepEqual([code, stderr, fs.existsSync(box.marker)], [0, "", true]);
  fs.rmSync(box.marker);
}

/** The installer fails for this cause, and changes nothing in the home folder. */
export async function assertRefused(box, args, cause, options) {
  const before = snapshot(box.home);
  const { code, stderr } = await box.script("install.ts", args, options);
  assert.notEqual(code, 0);
  assert.match(stderr, cause);
  assert.deepEqual(snapshot(box.home), before);
}

/** One line for each finding of a `--json` run: `LEVEL CHECK: TEXT → REMEDY`. */
export function findingsIn({ stdout }) {
  return JSON.parse(stdout).nodes[0].findings.map(({ level, check, text, remedy }) => {
    assert.ok(level === "ok" || remedy, text);
    return `${level} ${check}: ${text}${remedy ? ` → ${remedy}` : ""}`;
  }).join("\n");
}

/** Runs doctor, checks its exit code, and gives its findings. */
export async function doctor(box, expectedCode, args = [], options = {}) {
  const result = await box.cli(["doctor", "--json", ...args], options);
  assert.equal(result.code, expectedCode, result.stdout + result.stderr);
  return findingsIn(result);
}
