/** Which Claude Code is on this machine, and which version brought what. */
import { findProgram, output } from "../base/programs.ts";

/** The oldest version that the hooks, and with them the tmux and marker drivers, work on. */
export const OLDEST_CLAUDE = "2.1.276";

/** The first version whose mods have every method that ours calls. */
export const OLDEST_WITH_MOD = "2.1.337";

/** The `claude` that the user runs. `version` is absent if it does not tell one. */
export interface Claude {
  path: string;
  version?: string;
}

/** Looks for `claude` on PATH and in its usual places, and asks for its version. */
export function findClaude(): Claude | undefined {
  const path = findProgram("claude");
  if (!path) return;
  return { path, version: /\d+\.\d+\.\d+/.exec(output(path, ["--version"]) ?? "")?.[0] };
}

/** Compares versions by their numbers, so `3.2a` counts as `3.2`. An unknown version is not older. */
export function isOlder(version: string | undefined, than: string): boolean {
  if (version === undefined) return false;
  const numbers = version.split(".").map((part) => parseInt(part));
  const differences = than.split(".").map((part, index) => (numbers[index] ?? 0) - parseInt(part));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}
