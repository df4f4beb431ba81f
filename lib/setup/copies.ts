/** The product's files, and its installed copies: `versions/BUILD` holds each, and the link `current` points at one. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { ifExists, list, newId, peekJson, string } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { ROOT } from "../base/processes.ts";

/** The version of the running copy, as package.json gives it. */
export const VERSION = string(peekJson(`${ROOT}/package.json`).version);

/** The product's files, as paths below `root`. */
export function productFiles(root = ROOT): string[] {
  const walk = (path: string): string[] => {
    const info = fs.statSync(`${root}/${path}`, { throwIfNoEntry: false });
    if (!info) return [];
    if (!info.isDirectory()) return /\.(ts|json)$|^bin\/(next-cycle|hook)$/.test(path) ? [path] : [];
    // macOS leaves `._` files beside those that it copies.
    const names = fs.readdirSync(`${root}/${path}`).filter((name) => !name.startsWith("._"));
    return names.sort().flatMap((name) => walk(`${path}/${name}`));
  };
  return ["package.json", "install.ts", "cli.ts", "bin", "hooks", "lib"].flatMap(walk);
}

function isScript(path: string): boolean {
  return path.startsWith("bin/");
}

/** The version and a hash of the code, such as `0.1.0+3fa9c01`, so that drift shows between releases too. */
export function buildOf(root = ROOT): string {
  const hash = createHash("sha256");
  for (const path of productFiles(root).filter((path) => path !== "package.json")) {
    hash.update(`${path}\0`).update(fs.readFileSync(`${root}/${path}`));
  }
  return `${string(peekJson(`${root}/package.json`).version)}+${hash.digest("hex").slice(0, 7)}`;
}

/** Copies the product into a new folder. */
function copyProduct(to: string): void {
  for (const path of productFiles()) {
    fs.mkdirSync(dirname(`${to}/${path}`), { recursive: true });
    const mode = isScript(path) ? 0o755 : 0o644;
    fs.writeFileSync(`${to}/${path}`, fs.readFileSync(`${ROOT}/${path}`), { mode });
  }
}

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

/** Whether a build's files are all there and unchanged, and its scripts can be run. */
export function isIntact(dirs: Dirs, build: string): boolean {
  const root = copyPath(dirs, build);
  const canRun = (path: string): boolean => (fs.statSync(`${root}/${path}`).mode & fs.constants.S_IXUSR) !== 0;
  return buildOf(root) === build && productFiles(root).filter(isScript).every(canRun);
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
