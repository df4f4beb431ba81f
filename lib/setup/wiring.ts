/** Our part of Claude Code's settings.json: seven hooks, one allow rule and, if asked for, the status line. */
import { type Dirs, pin } from "../base/paths.ts";
import { array, type Json, object, string } from "../base/files.ts";
import { parseTree } from "../base/parse_tree.ts";
import { runtimeFlags } from "../base/runtime.ts";
import { readExact, realPath } from "./edits.ts";
import { get, type Path, set, unset } from "./json_edit.ts";
import type { Runtime } from "./runtime.ts";

/** The oldest Claude Code that is tested. An event name that a version does not know opens a dialog at start. */
export const OLDEST_CLAUDE = "2.1.276";

const SCRIPTS = {
  SessionStart: "session_start",
  UserPromptSubmit: "user_prompt_submit",
  PostToolBatch: "post_tool_batch",
  Stop: "stop",
  StopFailure: "stop_failure",
  PreCompact: "pre_compact",
  SessionEnd: "session_end",
};
export const EVENTS = Object.keys(SCRIPTS);

/** A hook in exec form: no shell reads it, so any path is safe. */
export type HookCommand = { type: "command"; command: string; args: string[]; timeout: number; async?: true };
export type HookCommands = Record<keyof typeof SCRIPTS, HookCommand>;

/** The folders as the hooks and the rule name them. Claude Code asks before any write through a link, rule or no rule. */
export function resolved(dirs: Dirs): Dirs {
  return { ...dirs, state: realPath(dirs.state) };
}

export function hookCommands(runtime: Runtime, root: string, dirs: Dirs): HookCommands {
  const folders = pin(resolved(dirs));
  const preload = runtime.name === "bun" ? [`--preload=${root}/hooks/bun_cache.ts`] : [];
  return Object.fromEntries(
    Object.entries(SCRIPTS).map(([event, script]) => {
      const args = [...runtimeFlags(runtime.name), ...preload, `${root}/hooks/${script}.ts`, ...folders];
      const hook = { type: "command", command: runtime.path, args, timeout: 30 };
      // It runs after every batch of tool calls, so the turn does not wait for it.
      return [event, event === "PostToolBatch" ? { ...hook, async: true } : hook];
    }),
  ) as HookCommands;
}

/** settings.json, checked; an empty object if it is absent or blank. */
export function readClaudeSettings(path: string): string {
  const found = readExact(path) ?? "";
  const text = found.trim() ? found : `${found.startsWith("\uFEFF") ? "\uFEFF" : ""}{}\n`;
  parseTree(text, path);
  const lists = [...EVENTS.map((event) => ["hooks", event]), ["permissions", "allow"]];
  for (const at of [["hooks"], ["permissions"], ...lists]) {
    const value = get(text, at);
    if (value === undefined || (at.length === 1 ? object(value) : array(value)) === value) continue;
    throw new Error(`${path}: "${at.join(".")}" must be ${at.length === 1 ? "an object" : "a list"}. Mend it first.`);
  }
  return text;
}

/** Every hook in the settings, and whether it is ours. */
export function hooksIn(text: string): { event: string; path: Path; hook: Json; ours: boolean }[] {
  return Object.entries(object(get(text, ["hooks"]))).flatMap(([event, groups]) =>
    array(groups).flatMap((group, g) =>
      array(object(group).hooks).map(object).map((hook, h) => {
        const ours = array(hook.args).some((arg) => /\/next-cycle\/current\/hooks\/\w+\.ts$/.test(string(arg)));
        return { event, path: ["hooks", event, g, "hooks", h], hook, ours };
      })
    )
  );
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}

/** Removes a hook, and its group unless another tool's hook is in it. */
function dropHook(text: string, path: Path): string {
  return unset(text, array(get(text, path.slice(0, -1))).length === 1 ? path.slice(0, -2) : path);
}

function dropRules(text: string, keep?: string): string {
  return array(get(text, ["permissions", "allow"])).reduceRight<string>((text, rule, index) => {
    const ours = /^Edit\(\/\/.*\/\*\/\*\/next-cycle\.md\)$/.test(string(rule));
    return ours && rule !== keep ? unset(text, ["permissions", "allow", index]) : text;
  }, text);
}

/** Merges our part in, and says what that changed. An entry that is already there stays where it is. */
export function wire(text: string, hooks: HookCommands, rule: string, statusLine?: string): [string, string[]] {
  const changes = [];
  for (const [event, hook] of Object.entries(hooks)) {
    const [first, ...doubles] = hooksIn(text).filter((found) => found.ours && found.event === event);
    const same = (["command", "args", "async"] as const)
      .every((key) => JSON.stringify(first?.hook[key]) === JSON.stringify(hook[key]));
    if (same && doubles.length === 0) continue;
    for (const { path } of doubles.reverse()) text = dropHook(text, path);
    text = first ? set(text, first.path, hook) : set(text, ["hooks", event, Infinity], { hooks: [hook] });
    changes.push(`${first ? "~" : "+"} hooks.${event}: ${hook.command} … ${hook.args.at(-3)?.split("/").at(-1)}`);
  }
  text = dropRules(text, rule);
  if (!array(get(text, ["permissions", "allow"])).includes(rule)) {
    text = set(text, ["permissions", "allow", Infinity], rule);
    changes.push(`+ permissions.allow: ${rule}`);
  }
  if (statusLine && get(text, ["statusLine"]) === undefined) {
    text = set(text, ["statusLine"], { type: "command", command: statusLine });
    changes.push(`+ statusLine: ${statusLine}`);
  }
  return [text, changes];
}

/** Takes our part out, and the empty lists and objects that `original` did not have. */
export function unwire(text: string, original: string, statusLine: string): string {
  for (const { path } of hooksIn(text).filter((found) => found.ours).reverse()) text = dropHook(text, path);
  text = dropRules(text);
  if (get(text, ["statusLine", "command"]) === statusLine) text = unset(text, ["statusLine"]);
  for (
    const path of [...EVENTS.map((event) => ["hooks", event]), ["hooks"], ["permissions", "allow"], ["permissions"]]
  ) {
    if (isEmpty(get(text, path)) && get(original, path) === undefined) text = unset(text, path);
  }
  return text;
}
