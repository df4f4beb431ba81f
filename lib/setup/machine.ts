/** What the checks know of this machine: its programs, and the oldest of each that the cycle works with. */
import process from "node:process";
import { type Env, env, object, peekJson } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { findProgram, output, RUNNING, type Runtime } from "../base/processes.ts";
import { claudeSettingsFiles } from "../claude/own_files.ts";

/** The first version whose mods have every method that ours calls. */
export const OLDEST_CLAUDE = "2.1.337";

/** A program. `version` is absent if it does not tell one. */
export interface Program {
  path: string;
  version?: string;
}

function versionOf(path: string): string | undefined {
  return /\d+\.\d+\.\d+/.exec(output(path, ["--version"]) ?? "")?.[0];
}

/** Compares versions by their numbers. An unknown version is not older. */
export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && version.localeCompare(than, "en", { numeric: true }) < 0;
}

/** Before these, Bun ignores `--no-env-file` and so reads a project's `.env`, and Deno takes every process for dead. */
export const OLDEST_RUNTIME = { bun: "1.3.3", deno: "2.6.0" };

/** What a runtime says its version is; undefined if it does not run. */
export function runtimeVersion({ name, path }: Runtime): string | undefined {
  // An older Deno that starts itself takes `--version` for an argument of a script.
  return path === RUNNING.path ? process.versions[name] : versionOf(path);
}

/** The folders, the programs and a session's variables. */
export interface Machine {
  dirs: Dirs;
  /** The project whose own Claude settings count too. */
  project: string | undefined;
  claude: Program | undefined;
  /** This process's variables, under those that Claude Code's settings give. */
  variables: Env;
}

/** Looks once, so that no check has to run a program again. */
export function lookAtMachine(dirs: Dirs, project?: string): Machine {
  const variables = { ...env };
  for (const path of claudeSettingsFiles(dirs.claude, project).toReversed()) {
    for (const [name, value] of Object.entries(object(peekJson(path).env))) variables[name] = String(value);
  }
  const path = findProgram("claude");
  return { dirs, project, claude: path ? { path, version: versionOf(path) } : undefined, variables };
}
