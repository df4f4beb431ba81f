/** Things that work now, and may not later or from another shell. */
import { dirname } from "node:path";
import { object, peekJson } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { env } from "../../base/runtime.ts";
import { type Finding, warn } from "../finding.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "../launcher.ts";
import { RUNTIME_TITLES } from "../minimums.ts";
import { isFragile, type Runtime } from "../runtime.ts";

/** The runtime's path and the launcher's. Over SSH, PATH is not the user's own, and is not judged. */
export function pathFindings(dirs: Dirs, runtime: Runtime, { overSsh }: { overSsh: boolean }): Finding[] {
  const findings = [];
  if (isFragile(runtime.path)) {
    findings.push(warn(
      "runtime",
      `The hooks run ${runtime.path}, which an upgrade or a deleted folder may take away.`,
      `Install ${RUNTIME_TITLES[runtime.name]} in its usual place, then run: next-cycle install`,
    ));
  }
  if (!ownsLauncher(dirs)) {
    findings.push(warn(
      "launcher",
      `${launcherPath(dirs)} is not ours, and is left as it is.`,
      "Move it away and install again, if it does not run next-cycle.",
    ));
  }
  const bin = dirname(launcherPath(dirs));
  const isOnPath = env.PATH?.split(":").some((dir) => dir.replace(/\/+$/, "") === bin);
  if (!overSsh && !isOnPath) {
    const remedy = 'Add to your shell\'s start-up file: export PATH="$HOME/.local/bin:$PATH"';
    findings.push(warn("launcher", `${bin} is not on PATH.`, remedy));
  }
  return findings;
}

/** A status line of the user's own, which `--statusline` leaves as it is. */
export function statusLineFindings(dirs: Dirs): Finding[] {
  const { statusLine } = peekJson(`${dirs.claude}/settings.json`);
  if (statusLine === undefined || object(statusLine).command === statusLineCommand(dirs)) return [];
  return [warn("status line", "You have a status line, and it is kept.", "Call this from it: next-cycle statusline")];
}
