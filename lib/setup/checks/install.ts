/** Whether our hooks are wired in and run, and whether they will tomorrow. */
import { existsSync, lstatSync } from "node:fs";
import { dirname } from "node:path";
import { env, messageOf, object, peekJson } from "../../core/runtime.ts";
import type { Dirs } from "../../base/paths.ts";
import { ours, REINSTALL, type Remedy } from "../../base/remedy.ts";
import { writingBar } from "../../claude/permissions.ts";
import { buildOf, currentBuild, currentPath } from "../copies.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "../finding.ts";
import { EVENTS, type HookCommands, isMangled, resolved, runtimeOf, scriptOf } from "../hook_commands.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "../launcher.ts";
import { type Machine, RUNTIME_TITLES, runtimeFault } from "../machine.ts";
import { isFragile, type Runtime } from "../runtime.ts";
import { tryAllHooks } from "../trial.ts";
import { ourHooks, readClaudeSettings, wiredEntries } from "../wiring.ts";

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

/** The hooks as settings.json has them, if they are this install's and enough for a cycle; and what is amiss. */
export function installedHooks(dirs: Dirs, runtime: Runtime): { hooks?: HookCommands; findings: Finding[] } {
  const path = `${dirs.claude}/settings.json`;
  const text = readClaudeSettings(path);
  const foreign = foreignCommand(text, dirs, [runtime]);
  if (foreign) {
    return {
      findings: [fail("hooks", `${path} has another install's hooks, which run ${foreign}.`, unshareRemedy(dirs))],
    };
  }
  const remedy = currentBuild(dirs) === buildOf() ? REINSTALL : INSTALL_FROM_CLONE;
  if (ourHooks(text).some(isMangled)) {
    return { findings: [fail("hooks", `Something has rewritten our hooks in ${path}, without their "args".`, remedy)] };
  }
  const found = EVENTS.map((event) => [event, wiredEntries(text, event)[0]?.hook] as const);
  const missing = found.filter(([, hook]) => !hook).map(([event]) => event);
  if (missing.length === 0) return { hooks: Object.fromEntries(found) as unknown as HookCommands, findings: [] };
  return { findings: [fail("hooks", `${path} lacks our ${missing.join(", ")} hook.`, remedy)] };
}

/** Runs those very commands on a scratch lane. */
export async function trialFinding(hooks: HookCommands): Promise<Finding> {
  try {
    await tryAllHooks(hooks);
    return ok("hooks", "They took a scratch lane through a cycle.");
  } catch (error) {
    return fail("hooks", messageOf(error), INSTALL_FROM_CLONE);
  }
}

/** Whether the model can write its handoff with no dialog. */
export function handoffFileFinding({ dirs, project = "" }: Machine): Finding {
  const bar = writingBar(resolved(dirs), { key: "1", project, claudeDir: dirs.claude });
  if (!bar) return ok("handoff file", "It can be written with no dialog.");
  return warn(
    "handoff file",
    `${bar} keeps the model from writing it, so a handoff is asked for in the reply, and only when a clear is due.`,
    `To have one after every round, let Write and Read reach ${resolved(dirs).state}.`,
  );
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
