/** Whether the Stop hook and the mod are in place and run, and whether they will tomorrow. */
import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { env, object, peekJson } from "../../core/runtime.ts";
import type { Dirs } from "../../base/paths.ts";
import type { Runtime } from "../../base/processes.ts";
import { ours, REINSTALL } from "../../base/remedy.ts";
import { buildOf, currentBuild, currentPath } from "../copies.ts";
import { differs } from "../edits.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "../finding.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "../launcher.ts";
import { modFiles } from "../mod_files.ts";
import { isFragile } from "../runtime.ts";
import { tryScripts } from "../trial.ts";
import { foreignCommand, gateCommand, hasGate, readClaudeSettings } from "../wiring.ts";

/** The hooks of another machine that shares settings.json, with the way to keep both machines working. */
export function foreignFinding(dirs: Dirs, runtimes: (Runtime | undefined)[]): Finding | undefined {
  const path = `${dirs.claude}/settings.json`;
  const foreign = foreignCommand(readClaudeSettings(path), dirs, runtimes);
  if (!foreign) return;
  const isLink = lstatSync(path).isSymbolicLink();
  const copying = isLink ? [["cp", path, `${path}.own`], ["mv", `${path}.own`, path]] : [];
  const advice = isLink ? "Give this machine its own copy of the file." : "Stop syncing it and skills/next-cycle.";
  const commands = [...copying, ["next-cycle", "install", "--replace-hooks"]];
  const text = `${path} has another install's hooks, which run ${foreign}.`;
  return fail("hooks", text, { text: `${advice} In a clone, run`, commands, where: "clone" });
}

/** Whether settings.json has this install's Stop hook. It throws if that fails a trial run. */
export async function gateFinding(dirs: Dirs, runtime: Runtime): Promise<Finding> {
  const path = `${dirs.claude}/settings.json`;
  if (!hasGate(readClaudeSettings(path), gateCommand(runtime, currentPath(dirs), dirs))) {
    const remedy = currentBuild(dirs) === buildOf() ? REINSTALL : INSTALL_FROM_CLONE;
    return foreignFinding(dirs, [runtime]) ??
      fail("hooks", `${path} lacks our Stop hook, or has it in another form.`, remedy);
  }
  await tryScripts(dirs, runtime, currentPath(dirs));
  return ok("hooks", "The Stop hook passed a trial run.");
}

/** Whether the mod's files are as the installed copy wrote them. */
export function modFinding(dirs: Dirs, runtime: Runtime): Finding {
  const changed = modFiles(dirs, runtime, currentPath(dirs)).find(differs);
  return changed ? fail("mod", `${changed.path} is missing or changed.`, REINSTALL) : ok("mod", "It is installed.");
}

/** The runtime's path and the launcher's. Over SSH, PATH is not the user's own, and is not judged. */
export function pathFindings(dirs: Dirs, runtime: Runtime, { overSsh }: { overSsh: boolean }): Finding[] {
  const findings = [];
  if (isFragile(runtime.path)) {
    const text = `The Stop hook runs ${runtime.path}, which an upgrade may take away.`;
    findings.push(warn("runtime", text, ours(`Install ${runtime.name} in its usual place, then run`, "install")));
  }
  if (!ownsLauncher(dirs)) {
    const text = `${launcherPath(dirs)} is not ours, and is left as it is.`;
    findings.push(warn("launcher", text, "If it does not run next-cycle, move it away and install again."));
  }
  const bin = dirname(launcherPath(dirs));
  const isOnPath = env.PATH?.split(":").some((dir) => dir.replace(/\/+$/, "") === bin);
  if (!overSsh && !isOnPath) {
    const remedy = 'Add to your shell\'s start-up file: export PATH="$HOME/.local/bin:$PATH"';
    findings.push(warn("launcher", `${bin} is not on PATH.`, remedy));
  }
  return findings;
}

/** A status line of the user's own, which `--statusline` leaves as it is. */
export function statusLineFindings(dirs: Dirs): Finding[] {
  const { statusLine } = peekJson(`${dirs.claude}/settings.json`);
  if (statusLine === undefined || object(statusLine).command === statusLineCommand(dirs)) return [];
  return [warn("status line", "You have a status line, and it is kept.", "Call this from it: next-cycle statusline")];
}
