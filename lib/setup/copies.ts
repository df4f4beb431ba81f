/** The installed copies: `versions/BUILD` holds each, and the link `current`, which the hooks name, points at one. */
import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { newId } from "../base/files.ts";
import { ifExists, list } from "../base/runtime.ts";
import { buildOf, copyProduct, ROOT } from "./product.ts";

/** The path that the hooks and the launcher name. */
export function currentPath(dirs: Dirs): string {
  return `${dirs.data}/current`;
}

/** The installed copy, if there is one and it is not the one that is running. */
export function otherInstalledCopy(dirs: Dirs): string | undefined {
  const installed = ifExists(() => fs.realpathSync(currentPath(dirs)));
  return installed === fs.realpathSync(ROOT) ? undefined : installed;
}

/** The folder of one build. */
export function copyPath(dirs: Dirs, build: string): string {
  return `${dirs.data}/versions/${build}`;
}

/** The build that `current` points at. */
export function currentBuild(dirs: Dirs): string | undefined {
  return ifExists(() => fs.readlinkSync(currentPath(dirs)))?.replace("versions/", "");
}

/** Whether a build's files are all there, and unchanged. */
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
  const link = currentPath(dirs);
  if (build === currentBuild(dirs)) return;
  if (!build) return fs.unlinkSync(link);
  const draft = `${dirs.data}/${newId()}.tmp`;
  fs.symlinkSync(`versions/${build}`, draft);
  fs.renameSync(draft, link);
}

/** The builds that have a copy. */
export function installedBuilds(dirs: Dirs): string[] {
  return list(`${dirs.data}/versions`);
}

/** Removes every copy but these. */
export function keepOnly(dirs: Dirs, builds: (string | undefined)[]): void {
  for (const build of installedBuilds(dirs).filter((build) => !builds.includes(build))) {
    fs.rmSync(copyPath(dirs, build), { recursive: true, force: true });
  }
}
