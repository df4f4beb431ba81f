/** This machine's Claude Code and runtime, and whether they are new enough. */
import { existsSync } from "node:fs";
import process from "node:process";
import { type Env, env } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { findProgram, output, RUNNING, type Runtime } from "../base/processes.ts";
import { REINSTALL } from "../base/remedy.ts";
import { claudeSettingsFiles, variablesInFiles } from "../claude/settings_files.ts";
import { fail, type Finding, ok } from "./finding.ts";

/** The first version whose mods have every method that ours calls. */
export const OLDEST_CLAUDE = "2.1.337";
/** Before these, Bun ignores `--no-env-file` and so reads a project's `.env`, and Deno takes every process for dead. */
export const OLDEST_RUNTIME = { bun: "1.3.3", deno: "2.6.0" };

/** The folders, Claude Code and a session's variables. */
export interface Machine {
  dirs: Dirs;
  /** The project whose own Claude settings count too. */
  project?: string;
  claude?: { path: string; version?: string };
  /** This process's variables, under those that Claude Code's settings give. */
  variables: Env;
}

/** What a program says its version is; undefined if it does not run. */
export function versionOf(path: string): string | undefined {
  // An older Deno that starts itself takes `--version` for an argument of a script.
  if (path === RUNNING.path) return process.versions[RUNNING.name];
  return /\d+\.\d+\.\d+/.exec(output(path, ["--version"]) ?? "")?.[0];
}

/** Compares versions by their numbers. An unknown version is not older. */
export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && version.localeCompare(than, "en", { numeric: true }) < 0;
}

/** Looks once, so that no check has to run a program again. */
export function lookAtMachine(dirs: Dirs, project?: string): Machine {
  const variables = { ...env, ...variablesInFiles(claudeSettingsFiles(dirs.claude, project)) };
  const path = findProgram("claude");
  return { dirs, project, claude: path ? { path, version: versionOf(path) } : undefined, variables };
}

function versionFinding(
  check: string,
  title: string,
  path: string,
  version: string | undefined,
  oldest: string,
): Finding {
  if (!version) return fail(check, `${path} does not tell its version.`, "Run it yourself, to see why.");
  if (isOlder(version, oldest)) return fail(check, `${title} ${version} is older than ${oldest}.`, `Upgrade ${path}.`);
  return ok(check, `${title} ${version} is at ${path}.`);
}

/** The finding about the `claude` that the user runs. */
export function claudeFinding({ claude }: Machine): Finding {
  if (claude) return versionFinding("Claude Code", "Claude Code", claude.path, claude.version, OLDEST_CLAUDE);
  const text = "There is no claude on PATH or in its usual places.";
  return fail("Claude Code", text, "Install Claude Code, or link it as ~/.local/bin/claude.");
}

/** The finding about the runtime that the Stop hook runs. */
export function runtimeFinding({ name, path }: Runtime): Finding {
  if (!existsSync(path)) return fail("runtime", `The Stop hook runs ${path}, which is gone.`, REINSTALL);
  return versionFinding("runtime", name === "bun" ? "Bun" : "Deno", path, versionOf(path), OLDEST_RUNTIME[name]);
}
