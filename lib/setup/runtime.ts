import { existsSync, realpathSync } from "node:fs";
import process from "node:process";
import { findPrograms } from "../base/programs.ts";
import { env } from "../base/runtime.ts";

export interface Runtime {
  name: "deno" | "bun";
  path: string;
}

export const RUNNING: Runtime = { name: typeof Deno === "undefined" ? "bun" : "deno", path: process.execPath };

/** Whether a path will go when the runtime is upgraded or a project's folder is deleted. */
export function isFragile(path: string): boolean {
  return /\/Cellar\/|\/installs\/(bun|deno)\/\d|\/node_modules\/|\/shims\//.test(path);
}

/** The names that Homebrew and mise keep pointing at the newest version. */
function aliases(path: string): string[] {
  return [
    path.replace(/\/Cellar\/[^/]+\/[^/]+\//, "/"),
    path.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    path.replace(/(\/installs\/(?:bun|deno))\/[^/]+\//, "$1/latest/"),
  ];
}

/** An absolute path to the runtime that outlives its upgrades, where there is one. The running program comes first. */
export function findRuntime(name: Runtime["name"]): Runtime {
  const mise = `${env.MISE_DATA_DIR ?? `${env.HOME}/.local/share/mise`}/installs/${name}/latest/bin/${name}`;
  const own = name === RUNNING.name ? [RUNNING.path] : [];
  const known = [...findPrograms(name), mise].filter((path) => existsSync(path));
  const links = known.filter((path) => own.some((own) => realpathSync(own) === realpathSync(path)));
  const paths = [
    ...own.flatMap(aliases).filter((path) => !own.includes(path)),
    ...links,
    ...own,
    ...known.flatMap(aliases),
  ]
    .filter((path) => existsSync(path));
  const path = paths.find((path) => !isFragile(path)) ?? paths[0];
  if (!path) throw new Error(`Cannot find ${name} on PATH or in its usual places. Install it, or leave out --runtime.`);
  return { name, path };
}
