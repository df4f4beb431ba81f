/** Whether our hooks are wired in, and run. */
import { existsSync } from "node:fs";
import type { Dirs } from "../../base/paths.ts";
import { messageOf } from "../../base/runtime.ts";
import { writablePath } from "../../claude/permissions.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, REINSTALL, warn } from "../finding.ts";
import { EVENTS, type HookCommands, resolved } from "../hook_commands.ts";
import type { Machine } from "../machine.ts";
import { RUNTIME_TITLES, runtimeFault } from "../minimums.ts";
import { quote } from "../quote.ts";
import type { Runtime } from "../runtime.ts";
import { tryAllHooks } from "../trial.ts";
import { ourHooks, readClaudeSettings } from "../wiring.ts";
import { foreignCommand, unshareRemedy } from "./shared_settings.ts";

/** Whether the recorded runtime is still there, and new enough. */
export function runtimeFinding(runtime: Runtime, version: string | undefined): Finding {
  const { name, path } = runtime;
  if (!existsSync(path)) return fail("runtime", `The hooks run ${path}, which is gone.`, REINSTALL);
  if (!version) return fail("runtime", `${path} does not tell its version.`, `See why: ${quote(path)} --version`);
  const fault = runtimeFault(runtime, version);
  if (fault) return fail("runtime", fault, `Upgrade it, as with: ${quote(path)} upgrade`);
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
  const entries = ourHooks(text).filter(({ filtered }) => !filtered);
  const hooks = Object.fromEntries(entries.map(({ event, hook }) => [event, hook])) as unknown as HookCommands;
  const missing = EVENTS.filter((event) => !hooks[event]);
  const lack = `${path} lacks our ${missing.join(", ")} hook`;
  if (missing.length === 0) return { hooks, findings: [] };
  if (missing.some((event) => event !== "SessionEnd")) return { findings: [fail("hooks", `${lack}.`, REINSTALL)] };
  return { hooks, findings: [warn("hooks", `${lack}, so an exit cannot be told from a crash.`, INSTALL_FROM_CLONE)] };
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
export function allowRuleFinding({ dirs, project = "" }: Machine): Finding {
  if (writablePath(resolved(dirs), { key: "any", project, claudeDir: dirs.claude })) {
    return ok("allow rule", "The handoff can be written with no dialog.");
  }
  return warn(
    "allow rule",
    "It is missing or overruled, so handoffs are asked for in the reply.",
    "Look for an ask or deny rule on Edit or Write. If there is none, run: next-cycle install",
  );
}
