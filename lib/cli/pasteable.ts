import { realpathSync } from "node:fs";
import process from "node:process";
import { dirsOf } from "../base/paths.ts";
import { type Aim, aimRemedies, shellWord } from "../base/remedy.ts";
import { env } from "../base/runtime.ts";
import { currentBuild, currentPath } from "../setup/copies.ts";
import { buildOf, ROOT } from "../setup/product.ts";

function realPath(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}

/** What to type to start this version. Another may be older, and a clone or a launcher may be off PATH. */
function programName(): string {
  if (!env.HOME) return "next-cycle";
  const dirs = dirsOf(env);
  const { home } = dirs;
  const isInstalled = realPath(currentPath(dirs)) === realPath(ROOT) || currentBuild(dirs) === buildOf();
  const path = isInstalled ? `${home}/.local/bin/next-cycle` : `${ROOT}/bin/next-cycle`;
  const onPath = env.PATH?.split(":").map((dir) => realPath(`${dir}/next-cycle`)).find(Boolean);
  if (onPath && onPath === realPath(path)) return "next-cycle";
  if (path === `${process.cwd()}/bin/next-cycle`) return "bin/next-cycle";
  return path.startsWith(`${home}/`) ? `~/${shellWord(path.slice(home.length + 1))}` : shellWord(path);
}

/** A sentence whose remedies work when they are pasted into this shell. */
export function pasteable(text: string, aim: Omit<Aim, "program"> = {}): string {
  return text.includes("next-cycle ") ? aimRemedies(text, { ...aim, program: programName() }) : text;
}
