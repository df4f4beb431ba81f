/** Whether the cycle is proven on this machine's own programs. */
import { findProgram } from "../../base/programs.ts";
import type { DriverName } from "../../config/settings.ts";
import { fail, type Finding } from "../finding.ts";
import type { HookCommands } from "../hook_commands.ts";
import { liveCheck } from "../live/live_check.ts";
import type { Machine } from "../machine.ts";
import { modDir } from "../mod_files.ts";

/** What the other checks found. A part is absent if its check failed. */
export interface Ready {
  hooks: HookCommands | undefined;
  drivers: DriverName[];
}

function cannotStart(cause: string, remedy = "Mend what failed above, then run: next-cycle doctor --live"): Finding[] {
  return [fail("live", `The step "start" failed. ${cause}`, remedy)];
}

/** Runs the live check, or says what it lacks. */
export async function liveFindings(
  { dirs, claude, tmux }: Machine,
  { hooks, drivers }: Ready,
  tell: (text: string) => void,
): Promise<Finding[]> {
  if (!claude) return cannotStart("There is no claude to start.");
  if (!hooks) return cannotStart("There are no installed hooks to run.");
  if (!tmux) return cannotStart("The check runs Claude Code in tmux, and none was found.", "Install tmux.");
  if (!findProgram("ps")) return cannotStart("The check needs ps to clean up, and none was found.", "Install ps.");
  if (drivers.length === 0) return cannotStart("There is no driver to try.");
  return await liveCheck({ claude: claude.path, tmux: tmux.path, hooks, mod: modDir(dirs.claude) }, drivers, tell);
}
