import type { Dirs } from "../base/paths.ts";
import { array, readText, string } from "../base/files.ts";
import type { Settings } from "../config/settings.ts";
import { stat } from "../base/runtime.ts";
import { fail, type Finding, warn } from "./finding.ts";
import { hooksIn } from "./wiring.ts";

/**
 * Other hooks that use the marker or type `/clear`, in their command or in a script that it names. Each is named by
 * its event and script, never by its command, which may hold a secret.
 */
export function findRivals(dirs: Dirs, claudeSettings: string, marker: string): string[] {
  const clears = (text: string): boolean =>
    text.includes(marker) || text.includes("do-session-clear") || /(send-keys|-buffer)\b.*\/clear\b/.test(text);
  const expand = (word: string): string =>
    word.replace(/["']/g, "").replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => dirs.home)
      .replace(/^\$(CLAUDE_CONFIG_DIR|\{CLAUDE_CONFIG_DIR[^}]*\})/, () => dirs.claude);
  const scriptClears = (path: string): boolean => {
    try {
      return path.startsWith("/") && (stat(path)?.size ?? Infinity) < 1 << 20 && clears(readText(path) ?? "");
    } catch {
      return false;
    }
  };
  return hooksIn(claudeSettings).filter(({ ours }) => !ours).flatMap(({ event, path, hook }) => {
    const whole = [hook.command, ...array(hook.args)].map(string);
    const words = whole.flatMap((text) => text.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|()])+/g) ?? []);
    const script = [...whole, ...words.map(expand)].find(scriptClears);
    if (script) return `the ${event} hook ${script}`;
    return clears(whole.join(" ")) ? `the ${event} hook in group ${Number(path[2]) + 1} of settings.json` : [];
  });
}

/** With the marker driver an older gate is a warning; with any other, both would clear. */
export function rivalFindings(rivals: string[], { driver, mode }: Settings): Finding[] {
  const remedy = "Remove that hook, then run next-cycle install --driver auto.";
  return rivals.map((rival) =>
    driver === "marker" || mode !== "on"
      ? warn("older gate", `An older gate or clear script is wired in: ${rival}. Only it types /clear.`, remedy)
      : fail("older gate", `Both next-cycle and ${rival} may clear.`, "Remove that hook, or set --driver marker.")
  );
}
