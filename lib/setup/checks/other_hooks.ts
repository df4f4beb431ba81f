/** The user's own hooks, skills and rules that have to do with clearing. None of them keeps ours from working. */
import { basename } from "node:path";
import { array, type Env, list, peekJson, readText, stat, string } from "../../core/runtime.ts";
import { ours } from "../../base/remedy.ts";
import { DEFAULTS, type Settings } from "../../config/settings.ts";
import { claudeSettingsFiles, hookEntries } from "../../claude/settings_files.ts";
import { type Finding, warn } from "../finding.ts";
import type { Machine } from "../machine.ts";
import { scriptOf } from "../wiring.ts";

/** A file's text; empty if it is no small file that can be read. A hook's command also names large programs. */
function textIn(path: string): string {
  try {
    return (stat(path)?.size ?? Infinity) > 1 << 20 ? "" : readText(path) ?? "";
  } catch {
    return "";
  }
}

/** The absolute paths in a hook's command, with the usual variables spelt out. A handoff is no script. */
function pathsIn(parts: string[], { dirs, project }: Machine): string[] {
  const values: Env = { HOME: dirs.home, CLAUDE_CONFIG_DIR: dirs.claude, CLAUDE_PROJECT_DIR: project };
  const expand = (word: string): string =>
    word.replace(/["']/g, "").replace(/^~(?=\/)/, "$$HOME")
      .replace(/^\$(?:(\w+)|\{(\w+)[^}]*\})/, (all, bare, braced) => values[bare ?? braced] ?? all);
  const words = parts.flatMap((part) => part.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|()])+/g) ?? []);
  return [...new Set([...parts, ...words.map(expand)])].filter((path) => path.startsWith("/") && !path.endsWith(".md"));
}

/** The texts to look in, by name. A hook's command is never named by its text, which may hold a secret. */
function textsOf(machine: Machine): Map<string, string> {
  const { dirs, project } = machine;
  const texts = new Map<string, string>();
  for (const file of claudeSettingsFiles(dirs.claude, project)) {
    for (
      const { hook, path: [, event, group] } of hookEntries(peekJson(file).hooks).filter(({ hook }) => !scriptOf(hook))
    ) {
      const parts = [hook.command, ...array(hook.args)].map(string);
      const name = `The hook at hooks.${event}[${group}] in ${file}`;
      texts.set(name, `${texts.get(name) ?? ""} ${parts.join(" ")}`);
      for (const path of pathsIn(parts, machine)) texts.set(path, textIn(path));
    }
  }
  const folders = [dirs.claude, ...project ? [`${project}/.claude`] : []];
  const skills = folders.flatMap((dir) => list(`${dir}/skills`).map((name) => `${dir}/skills/${name}/SKILL.md`));
  const rules = [...folders, ...project ? [project] : []].map((dir) => `${dir}/CLAUDE.md`);
  for (const path of [...skills, ...rules]) texts.set(path, textIn(path));
  return texts;
}

/** One warning for each hook, script, skill or CLAUDE.md that names the marker or `/session-clear`. */
export function otherHookFindings(machine: Machine, { driver, marker }: Settings): Finding[] {
  const names = [marker, basename(DEFAULTS.marker), "/session-clear"];
  const remedy = driver === "marker"
    ? ours("Keep it if it is your clear script. To do without that, run", "config", "driver", "auto")
    : "If it is part of a home-made cycle, take that part out, as docs/migrating.md describes.";
  return [...textsOf(machine)].flatMap(([where, text]) => {
    const named = names.find((name) => text.includes(name));
    return named ? warn("other hook", `${where} names ${named}.`, remedy) : [];
  });
}
