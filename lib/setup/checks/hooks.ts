/** Whether our hooks are wired in, and run. */
import { existsSync } from "node:fs";
import type { Dirs } from "../../base/paths.ts";
import { messageOf } from "../../base/runtime.ts";
import { writingBar } from "../../claude/permissions.ts";
import { currentBuild } from "../copies.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, REINSTALL, warn } from "../finding.ts";
import { EVENTS, type HookCommands, resolved } from "../hook_commands.ts";
import type { Machine } from "../machine.ts";
import { RUNTIME_TITLES, runtimeFault } from "../minimums.ts";
import { buildOf } from "../product.ts";
import { quote } from "../quote.ts";
import type { Runtime } from "../runtime.ts";
import { tryAllHooks } from "../trial.ts";
import { readClaudeSettings, wiredEntries } from "../wiring.ts";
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
  const found = EVENTS.map((event) => [event, wiredEntries(text, event)[0]?.hook] as const);
  const missing = found.filter(([, hook]) => !hook).map(([event]) => event);
  if (missing.length === 0) return { hooks: Object.fromEntries(found) as unknown as HookCommands, findings: [] };
  const remedy = currentBuild(dirs) === buildOf() ? REINSTALL : INSTALL_FROM_CLONE;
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
