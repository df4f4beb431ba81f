/** The oldest programs that the cycle works with. Those of Claude Code are in `lib/claude/versions.ts`. */
import process from "node:process";
import { findProgram, output } from "../base/programs.ts";
import { isOlder } from "../claude/versions.ts";
import { RUNNING, type Runtime } from "./runtime.ts";

/** Before these, Bun ignores `--no-env-file` and so reads a project's `.env`, and Deno takes every process for dead. */
export const OLDEST_RUNTIME = { bun: "1.3.3", deno: "2.6.0" };

/** Before it, tmux lacks what the tmux driver guards its typing with. */
export const OLDEST_TMUX = "3.1";

/** A runtime's name as it is written in a sentence. */
export const RUNTIME_TITLES = { bun: "Bun", deno: "Deno" };

/** What a runtime says its version is; undefined if it does not run. */
export function runtimeVersion({ name, path }: Runtime): string | undefined {
  // An older Deno that starts itself takes `--version` for an argument of a script.
  if (path === RUNNING.path) return process.versions[name];
  return /\d+\.\d+\.\d+/.exec(output(path, ["--version"]) ?? "")?.[0];
}

/** Why this version of a runtime cannot run the hooks, if it cannot. */
export function runtimeFault({ name, path }: Runtime, version: string | undefined): string | undefined {
  const [title, oldest] = [RUNTIME_TITLES[name], OLDEST_RUNTIME[name]];
  if (isOlder(version, oldest)) return `${path} is ${title} ${version}, and the hooks need ${oldest} or later.`;
}

/** The tmux on this machine. A build from source may tell no version. */
export interface Tmux {
  path: string;
  version?: string;
}

/** Looks for a tmux that runs, on PATH and in its usual places. */
export function findTmux(): Tmux | undefined {
  const path = findProgram("tmux");
  const said = path && output(path, ["-V"]);
  if (path && said) return { path, version: /\d+\.\d+[a-z]?/.exec(said)?.[0] };
}
