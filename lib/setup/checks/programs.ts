/** Whether Claude Code and the runtime are there, and new enough. */
import { existsSync } from "node:fs";
import type { Runtime } from "../../base/processes.ts";
import { REINSTALL } from "../../base/remedy.ts";
import { fail, type Finding, ok } from "../finding.ts";
import { isOlder, type Machine, OLDEST_CLAUDE, OLDEST_RUNTIME, type Program, runtimeVersion } from "../machine.ts";

function versionFinding(check: string, title: string, { path, version }: Program, oldest: string): Finding {
  const running = (text: string, word: string) => ({ text, commands: [[path, word]] });
  if (!version) return fail(check, `${path} does not tell its version.`, running("To see why, run", "--version"));
  if (!isOlder(version, oldest)) return ok(check, `${title} ${version} is at ${path}.`);
  return fail(
    check,
    `${title} ${version} is older than ${oldest}.`,
    running("Upgrade it, as with", check === "runtime" ? "upgrade" : "update"),
  );
}

/** The finding about the `claude` that the user runs. */
export function claudeFinding({ claude }: Machine): Finding {
  if (claude) return versionFinding("Claude Code", "Claude Code", claude, OLDEST_CLAUDE);
  const text = "There is no claude on PATH or in its usual places.";
  return fail("Claude Code", text, "Install Claude Code, or link it as ~/.local/bin/claude.");
}

/** The finding about the runtime that the Stop hook runs. */
export function runtimeFinding(runtime: Runtime): Finding {
  const { name, path } = runtime;
  if (!existsSync(path)) return fail("runtime", `The Stop hook runs ${path}, which is gone.`, REINSTALL);
  const program = { path, version: runtimeVersion(runtime) };
  return versionFinding("runtime", name === "bun" ? "Bun" : "Deno", program, OLDEST_RUNTIME[name]);
}
