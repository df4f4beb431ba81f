/** The files of the product itself. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { peekJson, string } from "../base/files.ts";

/** The copy of the product that is running. */
export const ROOT = resolve(import.meta.dirname ?? ".", "../..");

/** Its version, as package.json gives it. */
export const VERSION = string(peekJson(`${ROOT}/package.json`).version);

/** The product's files, as paths below `root`. */
export function productFiles(root = ROOT): string[] {
  const walk = (path: string): string[] => {
    const info = fs.statSync(`${root}/${path}`, { throwIfNoEntry: false });
    if (!info) return [];
    if (!info.isDirectory()) return /\.(ts|json)$|^bin\/next-cycle$/.test(path) ? [path] : [];
    // macOS leaves `._` files beside those that it copies.
    const names = fs.readdirSync(`${root}/${path}`).filter((name) => !name.startsWith("._"));
    return names.sort().flatMap((name) => walk(`${path}/${name}`));
  };
  return ["package.json", "install.ts", "cli.ts", "bin", "hooks", "lib"].flatMap(walk);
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
export function copyProduct(to: string): void {
  for (const path of productFiles()) {
    fs.mkdirSync(dirname(`${to}/${path}`), { recursive: true });
    const mode = path.startsWith("bin/") ? 0o755 : 0o644;
    fs.writeFileSync(`${to}/${path}`, fs.readFileSync(`${ROOT}/${path}`), { mode });
  }
}
