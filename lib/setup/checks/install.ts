/** Whether our hooks are wired in and run, and whether they will tomorrow. */
import { existsSync, lstatSync } from "node:fs";
import { dirname } from "node:path";
import { env, messageOf, object, peekJson } from "../../core/runtime.ts";
import type { Dirs } from "../../base/paths.ts";
import type { Runtime } from "../../base/processes.ts";
import { ours, REINSTALL, type Remedy } from "../../base/remedy.ts";
import type { HookCommand } from "../../claude/hook_settings.ts";
import { buildOf, currentBuild, currentPath } from "../copies.ts";
import { differs } from "../edits.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "../finding.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "../launcher.ts";
import { RUNTIME_TITLES, runtimeFault } from "../machine.ts";
import { modFiles } from "../mod_files.ts";
import { isFragile } from "../runtime.ts";
import { tryScripts } from "../trial.ts";
import { gateEntry, ourHooks, readClaudeSettings, runtimeOf, scriptOf } from "../wiring.ts";

/** Whether the recorded runtime is still there, and new enough. */
export function runtimeFinding(runtime: Runtime, version: string | undefined): Finding {
  const { name, path } = runtime;
  if (!existsSync(path)) return fail("runtime", `The hooks run ${path}, which is gone.`, REINSTALL);
  if (!version) {
    return fail("runtime", `${path} does not tell its version.`, {
      text: "See why with",
      commands: [[path, "--version"]],
    });
  }
  const fault = runtimeFault(runtime, version);
  if (fault) return fail("runtime", fault, { text: "Upgrade it, as with", commands: [[path, "upgrade"]] });
  return ok("runtime", `${RUNTIME_TITLES[name]} ${version}, at ${path}.`);
}

/** The Stop hook as settings.json has it, if it is this install's and passes a trial run; and the finding about that. */
export async function checkGate(dirs: Dirs, runtime: Runtime): Promise<{ gate?: HookCommand; finding: Finding }> {
  const path = `${dirs.claude}/settings.json`;
  const text = readClaudeSettings(path);
  const foreign = foreignCommand(text, dirs, [runtime]);
  if (foreign) {
    return {
      finding: fail("hooks", `${path} has another install's hooks, which run ${foreign}.`, unshareRemedy(dirs)),
    };
  }
  const remedy = currentBuild(dirs) === buildOf() ? REINSTALL : INSTALL_FROM_CLONE;
  const gate = gateEntry(text)?.hook as HookCommand | undefined;
  if (!gate) return { finding: fail("hooks", `${path} lacks our Stop hook, or something has rewritten it.`, remedy) };
  const fault = await tryScripts(gate).catch(messageOf);
  return {
    gate,
    finding: fault ? fail("hooks", fault, INSTALL_FROM_CLONE) : ok("hooks", "The Stop hook passed a trial run."),
  };
}

/** Whether the mod's files are as the installed copy wrote them. */
export function modFinding(dirs: Dirs, runtime: Runtime): Finding {
  const changed = modFiles(dirs, runtime, currentPath(dirs)).find(differs);
  return changed
    ? fail("mod", `${changed.path} is not as it was installed.`, REINSTALL)
    : ok("mod", "It is installed.");
}

/** What the hooks of another install run, if the settings have any. `runtimes` are this machine's, where known. */
export function foreignCommand(
  settingsText: string,
  dirs: Dirs,
  runtimes?: (Runtime | undefined)[],
): string | undefined {
  for (const { hook } of ourHooks(settingsText)) {
    const [command, script] = [runtimeOf(hook), scriptOf(hook)];
    if (!script) continue;
    const isOwnRuntime = runtimes?.some((runtime) => runtime?.path === command) ?? true;
    if (!isOwnRuntime || !script.startsWith(`${currentPath(dirs)}/`)) return `${command} ${script}`;
  }
}

/** How to keep both machines working. */
export function unshareRemedy(dirs: Dirs): Remedy {
  const path = `${dirs.claude}/settings.json`;
  const install = ["next-cycle", "install", "--replace-hooks"];
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    return {
      text: "If machines share this file, stop syncing it and skills/next-cycle. Then run",
      commands: [install],
    };
  }
  const commands = [["cp", path, `${path}.own`], ["mv", `${path}.own`, path], install];
  return { text: "Give this machine its own copy of the file, with", commands };
}

/** The runtime's path and the launcher's. Over SSH, PATH is not the user's own, and is not judged. */
export function pathFindings(dirs: Dirs, runtime: Runtime, { overSsh }: { overSsh: boolean }): Finding[] {
  const findings = [];
  if (isFragile(runtime.path)) {
    findings.push(warn(
      "runtime",
      `The hooks run ${runtime.path}, which an upgrade or a deleted folder may take away.`,
      ours(`Install ${RUNTIME_TITLES[runtime.name]} in its usual place, then run`, "install"),
    ));
  }
  if (!ownsLauncher(dirs)) {
    findings.push(warn(
      "launcher",
      `${launcherPath(dirs)} is not ours, and is left as it is.`,
      "Move it away and install again, if it does not run next-cycle.",
    ));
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
