/** The `next-cycle` command that the installer puts in the user's home. */
import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { readAt } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { type Runtime, runtimeFlags } from "../base/processes.ts";
import { currentPath } from "./copies.ts";
import type { Edit } from "./edits.ts";

const STAMP = "# Written by next-cycle's installer.";

/** Where the launcher goes. */
export function launcherPath(dirs: Dirs): string {
  return `${dirs.home}/.local/bin/next-cycle`;
}

/** The shell command for Claude Code's `statusLine` setting. */
export function statusLineCommand(dirs: Dirs): string {
  return `${quote(launcherPath(dirs))} statusline`;
}

/** Whether the launcher's path is free, or holds our own launcher. */
export function ownsLauncher(dirs: Dirs): boolean {
  const info = lstatSync(launcherPath(dirs), { throwIfNoEntry: false });
  if (!info?.isFile()) return !info;
  // Another program of that name may be of any size.
  const start = readAt(launcherPath(dirs), 0, new Uint8Array(1024));
  return new TextDecoder().decode(start).includes(STAMP);
}

/** The flags for running the command line, which needs every permission and the caller's folder. */
export function cliFlags({ name }: Runtime): string[] {
  if (name === "bun") return runtimeFlags(name).filter((flag) => !flag.startsWith("--cwd"));
  return ["run", "-A", "--quiet", "--no-config", "--no-lock"];
}

/** A launcher that uses the same folders as the hooks, whatever shell it is run from. */
export function launcherFile(dirs: Dirs, runtime: Runtime): Edit {
  const root = currentPath(dirs);
  // Through the shell, it also runs a script that an uninstall has shut the hooks out of.
  const command = ["/bin/sh", `${root}/bin/hook`, runtime.path, ...cliFlags(runtime), `${root}/cli.ts`];
  const homes = { CONFIG: dirs.config, STATE: dirs.state, DATA: dirs.data };
  const lines = [
    "#!/bin/sh",
    STAMP,
    ...Object.entries(homes).map(([name, dir]) => `export XDG_${name}_HOME=${quote(dirname(dir))}`),
    `[ -x ${quote(runtime.path)} ] && exec ${command.map(quote).join(" ")} "$@"`,
    "# That runtime is gone. This script looks for another.",
    `exec /bin/sh ${quote(`${root}/bin/next-cycle`)} "$@"`,
  ];
  return { path: launcherPath(dirs), text: `${lines.join("\n")}\n`, mode: 0o755, forceMode: true };
}

/** A word as a shell reads it back unchanged. The uninstaller knows the status line of every release by this form. */
function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
