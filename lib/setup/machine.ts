/** What the checks know of this machine: its programs, and the oldest of each that the cycle works with. */
import process from "node:process";
import { type Env, env, object, peekJson } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { findProgram, output, RUNNING, type Runtime } from "../base/processes.ts";
import { claudeSettingsFiles } from "../claude/own_files.ts";

/** The first version whose mods have every method that ours calls. */
export const OLDEST_CLAUDE = "2.1.337";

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

/** Compares versions by their numbers. An unknown version is not older. */
export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && version.localeCompare(than, "en", { numeric: true }) < 0;
}

/** Before these, Bun ignores `--no-env-file` and so reads a project's `.env`, and Deno takes every process for dead. */
export const OLDEST_RUNTIME = { bun: "1.3.3", deno: "2.6.0" };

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

/** The folders, the programs and a session's variables. */
export interface Machine {
  dirs: Dirs;
  /** The project whose own Claude settings count too. */
  project: string | undefined;
  claude: Claude | undefined;
  /** This process's variables, under those that Claude Code's settings give. */
  variables: Env;
}

/** Looks once, so that no check has to run a program again. */
export function lookAtMachine(dirs: Dirs, project?: string): Machine {
  const variables = { ...env };
  for (const path of claudeSettingsFiles(dirs.claude, project).toReversed()) {
    for (const [name, value] of Object.entries(object(peekJson(path).env))) variables[name] = String(value);
  }
  return { dirs, project, claude: findClaude(), variables };
}
