/** Our part of Claude Code's settings.json: seven hooks, one allow rule and, if asked for, the status line. */
import { array, object, string } from "../base/files.ts";
import { parseTree } from "../base/parse_tree.ts";
import { type HookCommand, hookEntries, type HookEntry } from "../claude/hook_settings.ts";
import { readExact } from "./edits.ts";
import { EVENTS, type HookCommands, scriptOf } from "./hook_commands.ts";
import { get, type Path, set, unset } from "./json_edit.ts";

const ALLOW = ["permissions", "allow"];
const OBJECTS = [["hooks"], ["permissions"]];
const LISTS = [...EVENTS.map((event) => ["hooks", event]), ALLOW];

/** The text of settings.json, checked where we write to it; an empty object if it is absent or blank. */
export function readClaudeSettings(path: string): string {
  const found = readExact(path) ?? "";
  const bom = found.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = found.trim() ? found : `${bom}{}\n`;
  parseTree(text, path);
  const demand = (at: Path, kind: string, coerce: (value: unknown) => unknown): void => {
    const value = get(text, at);
    if (value === undefined || coerce(value) === value) return;
    throw new Error(`${path}: "${at.join(".")}" must be ${kind}. Mend it first.`);
  };
  for (const at of OBJECTS) demand(at, "an object", object);
  for (const at of LISTS) demand(at, "a list", array);
  return text;
}

/** The hooks in the settings that an installer of ours wrote, on this machine or another. */
export function ourHooks(text: string): HookEntry[] {
  return hookEntries(get(text, ["hooks"])).filter(({ hook }) => scriptOf(hook));
}

/** The allow rules in the settings that an installer of ours wrote. */
export function ourRules(text: string): string[] {
  return array(get(text, ALLOW)).map(string).filter((rule) => /^Edit\(\/\/.*\/\*\/\*\/next-cycle\.md\)$/.test(rule));
}

/** Removes hooks, each with its group unless another tool's hook is in it. */
function dropHooks(text: string, entries: HookEntry[]): string {
  for (const { path } of entries.toReversed()) {
    const isAlone = array(get(text, path.slice(0, -1))).length === 1;
    text = unset(text, isAlone ? path.slice(0, -2) : path);
  }
  return text;
}

function dropRules(text: string, keep?: string): string {
  for (const rule of ourRules(text).filter((rule) => rule !== keep)) {
    text = unset(text, [...ALLOW, array(get(text, ALLOW)).indexOf(rule)]);
  }
  return text;
}

/** Whether an entry runs as `wanted` does. The user may change its timeout. */
function runsAs({ hook }: HookEntry, wanted: HookCommand): boolean {
  return (["command", "args", "async"] as const)
    .every((key) => JSON.stringify(hook[key]) === JSON.stringify(wanted[key]));
}

/** Leaves one hook of ours for the event. An entry that is already there stays where it is. */
function wireHook(text: string, event: string, wanted: HookCommand): string {
  const entriesIn = (text: string): HookEntry[] => ourHooks(text).filter((entry) => entry.event === event);
  text = dropHooks(text, entriesIn(text).filter(({ filtered }) => filtered));
  text = dropHooks(text, entriesIn(text).slice(1));
  const [entry] = entriesIn(text);
  if (!entry) return set(text, ["hooks", event, Infinity], { hooks: [wanted] });
  return runsAs(entry, wanted) ? text : set(text, entry.path, wanted);
}

/** What we put in settings.json. */
export interface Wiring {
  hooks: HookCommands;
  rule: string;
  statusLine?: string;
}

/** Merges our part in, and says what that changed. */
export function wire(text: string, { hooks, rule, statusLine }: Wiring): { text: string; changes: string[] } {
  const changes = [];
  const wiredBefore = ourHooks(text).map(({ event }) => event);
  for (const [event, hook] of Object.entries(hooks)) {
    const wired = wireHook(text, event, hook);
    if (wired === text) continue;
    text = wired;
    const sign = wiredBefore.includes(event) ? "~" : "+";
    changes.push(`${sign} hooks.${event}: ${hook.command} … ${scriptOf(hook)?.split("/").at(-1)}`);
  }
  text = dropRules(text, rule);
  if (!array(get(text, ALLOW)).includes(rule)) {
    text = set(text, [...ALLOW, Infinity], rule);
    changes.push(`+ permissions.allow: ${rule}`);
  }
  if (statusLine && get(text, ["statusLine"]) === undefined) {
    text = set(text, ["statusLine"], { type: "command", command: statusLine });
    changes.push(`+ statusLine: ${statusLine}`);
  }
  return { text, changes };
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}

/** Takes our part out, but for `keepRule`, with the empty lists and objects that `original` did not have. */
export function unwire(text: string, original: string, statusLine: string, keepRule?: string): string {
  text = dropHooks(text, ourHooks(text));
  text = dropRules(text, keepRule);
  if (get(text, ["statusLine", "command"]) === statusLine) text = unset(text, ["statusLine"]);
  for (const path of [...LISTS, ...OBJECTS]) {
    if (isEmpty(get(text, path)) && get(original, path) === undefined) text = unset(text, path);
  }
  return text;
}
