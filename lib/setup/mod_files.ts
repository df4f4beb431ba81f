/** The mod's files in Claude's config folder. A mod can import only files of its own folder, so those are copied there. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ifExists, peekJson, string } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { ROOT, type Runtime } from "../base/processes.ts";
import { watcherCommand } from "../state/watchers.ts";
import { currentPath } from "./copies.ts";
import type { Edit } from "./edits.ts";

const ENTRY = "hooks/register.ts";
const SITE = "lib/mod/site.ts";

/** Where Claude Code loads the mod from. */
export function modDir(claudeDir: string): string {
  return `${claudeDir}/skills/next-cycle`;
}

/** Whether that folder is ours. */
export function hasOurMod(claudeDir: string): boolean {
  return peekJson(`${modDir(claudeDir)}/.claude-plugin/plugin.json`).name === "next-cycle";
}

/** The mod's entry and all that it imports, as paths below `root`. The entry comes last. */
function modSources(root: string): string[] {
  const paths = new Set([ENTRY]);
  for (const path of paths) {
    const imports = readFileSync(`${root}/${path}`, "utf8").matchAll(/ from "(\.[^"]+)";/g);
    for (const [, imported = ""] of imports) paths.add(join(dirname(path), imported));
  }
  return [...paths].reverse();
}

/** The one file that differs between machines: it names the folders, and the command of the watcher. */
export function siteFile(dirs: Dirs, runtime: Runtime): Edit {
  const watcher = JSON.stringify(watcherCommand(runtime, currentPath(dirs), dirs));
  const text = `export const DIRS = ${JSON.stringify(dirs)};\nexport const WATCHER: string[] = ${watcher};\n`;
  return { path: `${modDir(dirs.claude)}/${SITE}`, text };
}

/** The mod's files, as the copy of the product at `root` installs them. */
export function modFiles(dirs: Dirs, runtime: Runtime, root = ROOT): Edit[] {
  const file = (path: string, text: Edit["text"]): Edit => ({ path: `${modDir(dirs.claude)}/${path}`, text });
  const { version, description } = peekJson(`${root}/package.json`);
  const manifest = { name: "next-cycle", version: string(version), description, author: { name: "next-cycle" } };
  return [
    siteFile(dirs, runtime),
    ...modSources(root).filter((path) => path !== SITE).map((path) => file(path, readFileSync(`${root}/${path}`))),
    file("hooks/hooks.json", '{ "modules": ["./register.ts"] }\n'),
    file(".claude-plugin/plugin.json", `${JSON.stringify(manifest, null, 2)}\n`),
  ];
}

/** Writes the mod and removes the sources of an older one, unless a skill of the user's has its name. */
export function modEdits(dirs: Dirs, runtime: Runtime): Edit[] {
  const dir = modDir(dirs.claude);
  if (existsSync(`${dir}/SKILL.md`) && !hasOurMod(dirs.claude)) {
    throw new Error(`${dir} is a skill of yours, and the mod needs that name. Rename it first.`);
  }
  const edits = modFiles(dirs, runtime);
  const present = ifExists(() => readdirSync(dir, { recursive: true, encoding: "utf8" })) ?? [];
  const stale = present.filter((name) => /^(hooks|lib)\/.*\.ts$/.test(name)).map((name) => `${dir}/${name}`)
    .filter((path) => !edits.some((edit) => edit.path === path));
  return [...edits, ...stale.map((path) => ({ path, text: null }))].map((edit) => ({
    ...edit,
    note: `${dir} gets the mod.`,
  }));
}
