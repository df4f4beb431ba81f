/**
 * What the text of the user's other hooks shows of a home-made cycle. Text is no proof of what a script does, so this
 * feeds warnings alone, and never a setting.
 */
import { accessSync, constants } from "node:fs";
import { array, peekJson, readText, string } from "../base/files.ts";
import { stat } from "../base/runtime.ts";
import { hookEntries, type HookEntry } from "../claude/hook_settings.ts";
import { claudeSettingsFiles } from "../claude/settings_files.ts";
import { scriptOf } from "./hook_commands.ts";
import type { Machine } from "./machine.ts";

const LARGEST_SCRIPT = 1 << 20;
const COMMENT = /^\s*(#|\/\/)/;
const SENDS_KEYS = /\b(send-keys|tmux\b.*\bsend|(paste|set|load)-buffer|keystroke)\b/;
const WRITES = /\btouch\b|\bwrite(File|TextFile|_text)?(Sync)?\(|\bopen\(.*["'][wax]["']/;

/** One thing that was seen. `comment` is the marker or a typed `/clear` on a line that is commented out. */
export type Sign = "creates-marker" | "names-marker" | "types-clear" | "injects-handoff" | "comment";

/** A script, or a command that stands in a settings file. It is never named by its text, which may hold a secret. */
export interface OtherScript {
  /** Such as `The Stop hook /home/me/gate.sh`. */
  title: string;
  signs: Sign[];
}

/** The lines that name the marker: by its file's name, or through a variable that is set to it. */
function markerLines(lines: string[], marker: string): { lines: string[]; names: string[] } {
  const paths = [marker, "do-session-clear", "NEXT_CYCLE_MARKER"];
  const direct = lines.filter((line) => paths.some((path) => line.includes(path)));
  const variables = direct.flatMap((line) => /(\w+)\s*=/.exec(line)?.[1] ?? []);
  const usesVariable = (line: string): boolean => line.split(/\W+/).some((word) => variables.includes(word));
  return { lines: [...direct, ...lines.filter(usesVariable)], names: [...paths, ...variables] };
}

function createsOneOf(line: string, names: string[]): boolean {
  const redirects = [...line.matchAll(/>\s*(\S+)/g)].map(([, target = ""]) => target);
  const writes = line.split(/&&|\|\||;/).filter((command) => WRITES.test(command));
  return [...redirects, ...writes].some((text) => names.some((name) => text.includes(name)));
}

function signsInCode(lines: string[], marker: string, events: string[]): Sign[] {
  const signs: Sign[] = [];
  const code = lines.join("\n");
  const named = markerLines(lines, marker);
  if (named.lines.some((line) => createsOneOf(line, named.names))) signs.push("creates-marker");
  else if (named.lines.length > 0) signs.push("names-marker");
  if (SENDS_KEYS.test(code) && /(?<![\w.-])\/clear\b/.test(code)) signs.push("types-clear");
  if (events.includes("SessionStart") && code.includes("next-cycle.md")) signs.push("injects-handoff");
  return signs;
}

function signsIn(text: string, marker: string, events: string[]): Sign[] {
  const lines = text.split("\n");
  const signs = signsInCode(lines.filter((line) => !COMMENT.test(line)), marker, events);
  if (signs.length > 0) return signs;
  return signsInCode(lines, marker, []).length > 0 ? ["comment"] : [];
}

/** A script's text; undefined for what a command merely names, such as a log or the handoff. */
function readScript(path: string): string | undefined {
  try {
    if ((stat(path)?.size ?? Infinity) > LARGEST_SCRIPT) return;
    const text = readText(path) ?? "";
    const looksLikeOne = text.startsWith("#!") || /\.((ba|z)?sh|fish|py|[cm]?[jt]s|rb|pl)$/.test(path);
    if (!looksLikeOne) accessSync(path, constants.X_OK);
    return text.includes("\0") ? undefined : text;
  } catch { /* It cannot be read or run, so it shows nothing. */ }
}

/** The absolute paths in a hook's command, with the usual variables spelt out. */
function pathsIn(parts: string[], { dirs, project }: Machine): string[] {
  const values: Record<string, string | undefined> = {
    HOME: dirs.home,
    CLAUDE_CONFIG_DIR: dirs.claude,
    CLAUDE_PROJECT_DIR: project,
  };
  const expand = (word: string): string =>
    word.replace(/["']/g, "").replace(/^~(?=\/)/, "$$HOME")
      .replace(/^\$(?:(\w+)|\{(\w+)[^}]*\})/, (all, bare, braced) => values[bare ?? braced] ?? all);
  const words = parts.flatMap((part) => part.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|()])+/g) ?? []);
  return [...new Set([...parts, ...words.map(expand)])].filter((path) => path.startsWith("/"));
}

/** The texts that a hook runs: its command, and each script that this names. */
function sourcesOf({ hook, event, group }: HookEntry, file: string, machine: Machine) {
  const parts = [hook.command, ...array(hook.args)].map(string);
  const scripts = pathsIn(parts, machine).flatMap((path) => {
    const text = readScript(path);
    return text === undefined ? [] : { name: path, event, text };
  });
  return [{ name: `at hooks.${event}[${group}] in ${file}`, event, text: parts.join(" ") }, ...scripts];
}

/** Each other hook's script or command that shows a sign, once however often it is wired. */
export function findOtherScripts(machine: Machine, marker: string): OtherScript[] {
  const sources = claudeSettingsFiles(machine.dirs.claude, machine.project).flatMap((file) => {
    const entries = hookEntries(peekJson(file).hooks).filter(({ hook }) => !scriptOf(hook));
    return entries.flatMap((entry) => sourcesOf(entry, file, machine));
  });
  return [...Map.groupBy(sources, ({ name }) => name)].flatMap(([name, uses]) => {
    const events = [...new Set(uses.map(({ event }) => event))];
    const signs = signsIn(uses.map(({ text }) => text).join("\n"), marker, events);
    return signs.length > 0 ? { title: `The ${events.join(" and ")} hook ${name}`, signs } : [];
  });
}

/** Whether a script looks as if it types `/clear` when it sees the marker. */
export function servesMarker({ signs }: OtherScript): boolean {
  return signs.includes("types-clear") && (signs.includes("names-marker") || signs.includes("creates-marker"));
}
