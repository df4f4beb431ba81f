/** A settings.json that two machines share, as through dotfiles. Each install writes its own machine's paths in it. */
import { lstatSync } from "node:fs";
import { string } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { currentPath } from "../copies.ts";
import { scriptOf } from "../hook_commands.ts";
import { quote } from "../quote.ts";
import type { Runtime } from "../runtime.ts";
import { ourHooks } from "../wiring.ts";

/** What the hooks of another install run, if the settings have any. `runtimes` are this machine's, where known. */
export function foreignCommand(
  settingsText: string,
  dirs: Dirs,
  runtimes?: (Runtime | undefined)[],
): string | undefined {
  for (const { hook } of ourHooks(settingsText)) {
    const [command, script = ""] = [string(hook.command), scriptOf(hook)];
    const isOwnRuntime = runtimes?.some((runtime) => runtime?.path === command) ?? true;
    if (!isOwnRuntime || !script.startsWith(`${currentPath(dirs)}/`)) return `${command} ${script}`;
  }
}

/** How to keep both machines working. `program` starts next-cycle. */
export function unshareRemedy(dirs: Dirs, program = "next-cycle"): string {
  const path = `${dirs.claude}/settings.json`;
  const install = `${program} install --replace-hooks`;
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    return `If machines share this file, stop syncing it and skills/next-cycle. Then run here: ${install}`;
  }
  const [link, copy] = [quote(path), quote(`${path}.own`)];
  return `Give this machine its own copy of the file: cp ${link} ${copy} && mv ${copy} ${link} && ${install}`;
}
