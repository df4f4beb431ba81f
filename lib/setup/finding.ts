/** What the installer and `doctor` both look for. */
import { dirname } from "node:path";
import type { Dirs } from "../base/paths.ts";
import { policyFiles } from "../claude/settings_files.ts";
import { object, peekJson, string } from "../base/files.ts";
import { thresholdText, tokensText } from "../base/format.ts";
import { isOn } from "../claude/measure.ts";
import { findProgram, output } from "../base/programs.ts";
import { limitOf, type Settings } from "../config/settings.ts";
import { env } from "../base/runtime.ts";
import { windowOf } from "../claude/window.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { isFragile, type Runtime } from "./runtime.ts";

/** `fail` means that the cycle cannot work. */
export interface Finding {
  check: string;
  level: "ok" | "warn" | "fail";
  text: string;
  remedy?: string;
}

export function warn(check: string, text: string, remedy: string): Finding {
  return { check, level: "warn", text, remedy };
}

export function fail(check: string, text: string, remedy: string): Finding {
  return { check, level: "fail", text, remedy };
}

export function claudeVersion(): string | undefined {
  const program = findProgram("claude");
  return program && /\d+\.\d+\.\d+/.exec(output(program, ["--version"]) ?? "")?.[0];
}

export function isOlder(version: string | undefined, than: string): boolean {
  const rank = (text: string): number => text.split(".").reduce((sum, part) => sum * 1e5 + Number(part), 0);
  return version !== undefined && rank(version) < rank(than);
}

/** The variables of a session: this process's, under those of settings.json. */
export function sessionEnv(dirs: Dirs): Record<string, string | undefined> {
  const own = Object.entries(object(peekJson(`${dirs.claude}/settings.json`).env));
  return { ...env, ...Object.fromEntries(own.map(([name, value]) => [name, String(value)])) };
}

/** A threshold that auto-compaction comes before. Claude Code compacts 20k short of its auto-compact window. */
export function compactionFindings(dirs: Dirs, settings: Settings, claude?: string): Finding[] {
  const [variables, file] = [sessionEnv(dirs), peekJson(`${dirs.claude}/settings.json`)];
  if (isOn(variables.DISABLE_AUTO_COMPACT) || isOn(variables.DISABLE_COMPACT) || file.autoCompactEnabled === false) {
    return [];
  }
  const model = variables.ANTHROPIC_MODEL ?? string(file.model);
  const capped = isOn(variables.CLAUDE_CODE_DISABLE_1M_CONTEXT) ? "always" : undefined;
  const { window } = windowOf({ tokens: null, model, capped, setting: settings.window });
  const chosen = Number(variables.CLAUDE_CODE_AUTO_COMPACT_WINDOW) || Number(file.autoCompactWindow);
  const full = Math.min(window, chosen || (isOlder(claude, "2.1.358") ? window : 400_000)) - 20_000;
  const point = full * Math.min(1, Number(variables.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE) / 100 || 1);
  const limit = limitOf(settings.threshold, window);
  if (limit < point) return [];
  return [fail(
    "threshold",
    `The threshold ${thresholdText(settings.threshold)} (${tokensText(limit)} of ${tokensText(window)}) can never ` +
      `fire: auto-compaction comes first, at about ${tokensText(point)}.`,
    `Run next-cycle install --threshold ${Math.floor(point * 0.8 / 1000)}k, or raise autoCompactWindow.`,
  )];
}

/** Settings and policy that turn the user's hooks off. */
export function policyFindings(dirs: Dirs, files: string[]): Finding[] {
  const policy = policyFiles(dirs.claude);
  return [...policy, ...files].flatMap((path) => {
    const managed = policy.includes(path);
    const key = ["disableAllHooks", ...managed ? ["allowManagedHooksOnly"] : []].find((key) => peekJson(path)[key]);
    const remedy = managed ? "Ask your administrator to allow user hooks." : "Remove it from that file.";
    return key ? fail("hooks allowed", `${key} in ${path} turns our hooks off.`, remedy) : [];
  });
}

/** Things that work now, and may not later or elsewhere. */
export function pathFindings(dirs: Dirs, runtime: Runtime, { checkPath = true } = {}): Finding[] {
  const bin = dirname(launcherPath(dirs));
  const offPath = checkPath && !env.PATH?.split(":").some((dir) => dir.replace(/\/+$/, "") === bin);
  return [
    isFragile(runtime.path) && warn(
      "runtime",
      `The hooks run ${runtime.path}, which an upgrade or a deleted folder may take away.`,
      `Install ${runtime.name} in its usual place, then run the installer again.`,
    ),
    !ownsLauncher(dirs) &&
    warn(
      "launcher",
      `${launcherPath(dirs)} is not ours, and is left as it is.`,
      "Move it away and install again, if it does not run next-cycle.",
    ),
    offPath && warn("launcher", `${bin} is not on PATH.`, "Add it to PATH in your shell's start-up file."),
  ].filter((finding) => finding !== false);
}

/** A status line of the user's own, which `--statusline` leaves as it is. */
export function statusLineFindings(dirs: Dirs): Finding[] {
  const { statusLine } = peekJson(`${dirs.claude}/settings.json`);
  if (statusLine === undefined || object(statusLine).command === statusLineCommand(dirs)) return [];
  return [warn("status line", "You have a status line, and it is kept.", "Call next-cycle statusline from it.")];
}
