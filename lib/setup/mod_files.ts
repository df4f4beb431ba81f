/** The mod's files in Claude's config folder. */
import { existsSync, readFileSync } from "node:fs";
import { peekJson } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { productFiles, ROOT } from "./copies.ts";
import type { Edit, Step } from "./edits.ts";

/** The name in the mod's manifest, and of its folder. */
export const MOD_NAME = "next-cycle";

const SOURCE = "hooks/mod/";

/** Where Claude Code loads the mod from. */
export function modDir(claudeDir: string): string {
  return `${claudeDir}/skills/${MOD_NAME}`;
}

/** Whether that folder is ours. */
export function hasOurMod(claudeDir: string): boolean {
  return peekJson(`${modDir(claudeDir)}/.claude-plugin/plugin.json`).name === MOD_NAME;
}

/** The one file that differs between machines: it names the state folder. */
export function modStateFile(dirs: Pick<Dirs, "claude" | "state">): Edit {
  const text = `export const STATE: string = ${JSON.stringify(dirs.state)};\n`;
  return { path: `${modDir(dirs.claude)}/hooks/state.ts`, text, mode: 0o644 };
}

/** The mod's files, as the copy of the product at `root` installs them. */
export function modFiles(dirs: Dirs, root = ROOT): Edit[] {
  const stateFile = modStateFile(dirs);
  return productFiles(root).filter((source) => source.startsWith(SOURCE)).map((source) => {
    const path = `${modDir(dirs.claude)}/${source.slice(SOURCE.length)}`;
    return path === stateFile.path ? stateFile : { path, text: readFileSync(`${root}/${source}`), mode: 0o644 };
  });
}

/** Writes the mod, unless a skill of the user's has its name. */
export function modStep(dirs: Dirs): Step {
  const dir = modDir(dirs.claude);
  if (existsSync(`${dir}/SKILL.md`) && !hasOurMod(dirs.claude)) {
    throw new Error(`${dir} is a skill of yours, and the mod needs that name. Rename it first.`);
  }
  return { title: `${dir}: the mod`, edits: modFiles(dirs) };
}
