/** Which Bun or Deno the hooks are run with. */
import { existsSync, realpathSync } from "node:fs";
import { env } from "../core/runtime.ts";
import { findPrograms, RUNNING, type Runtime } from "../base/processes.ts";

/** Whether a path will go when the runtime is upgraded or a project's folder is deleted. */
export function isFragile(path: string): boolean {
  return /\/Cellar\/|\/installs\/(bun|deno)\/\d|\/node_modules\/|\/shims\//.test(path);
}

/** The names that Homebrew and mise keep pointing at the newest version. The path itself stands in for any other. */
function aliasesOf(path: string): string[] {
  return [
    path.replace(/\/Cellar\/[^/]+\/[^/]+\//, "/"),
    path.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    path.replace(/(\/installs\/(?:bun|deno))\/[^/]+\//, "$1/latest/"),
  ];
}

/** The paths that lead to the running program, its own last. */
function pathsToRunning(known: string[]): string[] {
  const aliases = aliasesOf(RUNNING.path).filter((path) => path !== RUNNING.path);
  const links = known.filter((path) => realpathSync(path) === realpathSync(RUNNING.path));
  return [...aliases, ...links, RUNNING.path];
}

/**
 * The runtime to install with: the one asked for, else the recorded one while it exists, else the running one. Its path
 * is one that outlives its upgrades, where there is such a path.
 */
export function chooseRuntime(asked: Runtime["name"] | undefined, recorded: Runtime | undefined): Runtime {
  const kept = recorded && existsSync(recorded.path) ? recorded : undefined;
  const name = asked ?? kept?.name ?? RUNNING.name;
  const mise = env.MISE_DATA_DIR ?? `${env.HOME}/.local/share/mise`;
  const known = [...findPrograms(name), `${mise}/installs/${name}/latest/bin/${name}`].filter(existsSync);
  const candidates = [
    ...name === RUNNING.name ? pathsToRunning(known) : [],
    ...name === kept?.name ? [kept.path] : [],
    ...known.flatMap(aliasesOf),
  ].filter(existsSync);
  const path = candidates.find((path) => !isFragile(path)) ?? candidates[0];
  if (!path) throw new Error(`Cannot find ${name} on PATH or in its usual places. Install it, or leave out --runtime.`);
  return { name, path };
}
