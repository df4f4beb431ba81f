/** A settings.json that two machines share, as through dotfiles. Each install writes its own machine's paths in it. */
import { lstatSync } from "node:fs";
import { string } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { currentPath } from "../copies.ts";
import { scriptOf } from "../hook_commands.ts";
import { quote } from "../quote.ts";
import type { Runtime } from "../runtime.ts";
import { ourHooks } from "../wiring.ts";

/** What the hooks of another install run, if the settings have any. `runtimes` are those of this machine's install. */
export function foreignCommand(
  settingsText: string,
  dirs: Dirs,
  runtimes: (Runtime | undefined)[],
): string | undefined {
  for (const { hook } of ourHooks(settingsText)) {
    const [command, script = ""] = [string(hook.command), scriptOf(hook)];
    const isOwn = script.startsWith(`${currentPath(dirs)}/`) && runtimes.some((runtime) => runtime?.path === command);
    if (!isOwn) return `${command} ${script}`;
  }
}

/** How to keep both machines working. */
export function unshareRemedy(dirs: Dirs): string {
  const path = `${dirs.claude}/settings.json`;
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    return "If machines share this file, stop syncing it and skills/next-cycle, then run on each: next-cycle install";
  }
  const [link, copy] = [quote(path), quote(`${path}.own`)];
  return "If machines share this file, give each its own copy. Run here, and likewise on the others: " +
    `cp ${link} ${copy} && mv ${copy} ${link} && next-cycle install`;
}
