/** The installed copies: `versions/BUILD` holds each, and the link `current`, which the hooks name, points at one. */
import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { newId } from "../base/files.ts";
import { ifExists, list } from "../base/runtime.ts";
import { buildOf, copyProduct } from "./product.ts";

export function copyPath(dirs: Dirs, build: string): string {
  return `${dirs.data}/versions/${build}`;
}

/** The build that `current` points at. */
export function currentBuild(dirs: Dirs): string | undefined {
  return ifExists(() => fs.readlinkSync(`${dirs.data}/current`))?.replace("versions/", "");
}

export function isIntact(dirs: Dirs, build: string): boolean {
  return buildOf(copyPath(dirs, build)) === build;
}

/** Puts a copy of the running product in place, unless a whole one is there. */
export function stage(dirs: Dirs, build: string): void {
  if (isIntact(dirs, build)) return;
  const draft = copyPath(dirs, `${newId()}.tmp`);
  copyProduct(draft);
  fs.rmSync(copyPath(dirs, build), { recursive: true, force: true });
  fs.renameSync(draft, copyPath(dirs, build));
}

/** Points `current` at a build in one step; with none, removes the link. */
export function switchTo(dirs: Dirs, build?: string): void {
  const [link, draft] = [`${dirs.data}/current`, `${dirs.data}/${newId()}.tmp`];
  if (build === currentBuild(dirs)) return;
  if (!build) return fs.unlinkSync(link);
  fs.symlinkSync(`versions/${build}`, draft);
  fs.renameSync(draft, link);
}

export function installedBuilds(dirs: Dirs): string[] {
  return list(`${dirs.data}/versions`);
}

/** Removes every copy but these. */
export function keepOnly(dirs: Dirs, builds: (string | undefined)[]): void {
  for (const build of installedBuilds(dirs).filter((build) => !builds.includes(build))) {
    fs.rmSync(copyPath(dirs, build), { recursive: true, force: true });
  }
}
