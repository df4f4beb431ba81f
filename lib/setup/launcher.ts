/** The files that the installer owns outside its own folder: the launcher and the mod. */
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Dirs } from "../base/paths.ts";
import { peekJson } from "../base/files.ts";
import { runtimeFlags } from "../base/runtime.ts";
import type { Step } from "./edits.ts";
import { productFiles, ROOT } from "./product.ts";
import type { Runtime } from "./runtime.ts";

const STAMP = "# Written by next-cycle's installer.";

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export function launcherPath(dirs: Dirs): string {
  return `${dirs.home}/.local/bin/next-cycle`;
}

export function statusLineCommand(dirs: Dirs): string {
  return `${quote(launcherPath(dirs))} statusline`;
}

/** Whether the launcher's path is free, or holds our own launcher. */
export function ownsLauncher(dirs: Dirs): boolean {
  const info = lstatSync(launcherPath(dirs), { throwIfNoEntry: false });
  return !info || (info.isFile() && readFileSync(launcherPath(dirs), "utf8").includes(STAMP));
}

/** The flags for running the command line, which needs every permission and the caller's folder. */
export function cliFlags({ name }: Runtime): string[] {
  return name === "bun"
    ? runtimeFlags(name).filter((flag) => !flag.startsWith("--cwd"))
    : ["run", "-A", "--quiet", "--no-config", "--no-lock"];
}

/** A launcher that uses the same folders as the hooks, whatever shell it is run from. */
export function launcher(dirs: Dirs, runtime: Runtime): Step {
  const bases = Object.entries({ CONFIG: dirs.config, STATE: dirs.state, DATA: dirs.data })
    .map(([name, dir]) => `export XDG_${name}_HOME=${quote(dirname(dir))}`);
  const command = [runtime.path, ...cliFlags(runtime), `${dirs.data}/current/cli.ts`].map(quote).join(" ");
  const text = ["#!/bin/sh", STAMP, ...bases, `exec ${command} "$@"`, ""].join("\n");
  const edit = { path: launcherPath(dirs), text, mode: 0o755, forceMode: true };
  return { title: `${edit.path}: the launcher`, edits: ownsLauncher(dirs) ? [edit] : [] };
}

export function modDir(claude: string): string {
  return `${claude}/skills/next-cycle`;
}

export function hasOurMod(claude: string): boolean {
  return peekJson(`${modDir(claude)}/.claude-plugin/plugin.json`).name === "next-cycle";
}

/** The mod's files, with the state folder filled in. */
export function mod(dirs: Dirs): Step {
  if (existsSync(`${modDir(dirs.claude)}/SKILL.md`) && !hasOurMod(dirs.claude)) {
    throw new Error(`${modDir(dirs.claude)} is a skill of yours, and the mod needs that name. Rename it first.`);
  }
  const edits = productFiles().filter((path) => path.startsWith("hooks/mod/")).map((path) => ({
    path: path.replace("hooks/mod", () => modDir(dirs.claude)),
    text: path.endsWith("/state.ts")
      ? `export const STATE: string = ${JSON.stringify(dirs.state)};\n`
      : readFileSync(`${ROOT}/${path}`, "utf8"),
    mode: 0o644,
  }));
  return { title: `${modDir(dirs.claude)}: the mod`, edits };
}
