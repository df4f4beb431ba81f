/** Our part of Claude Code's settings.json: the hooks and, if asked for, the status line. */
import { array, string } from "../core/runtime.ts";
import { type HookCommand, hookEntries, type HookEntry } from "../claude/hook_settings.ts";
import { EVENTS, filterOf, type HookCommands, type HookName, isMangled, runtimeOf, scriptOf } from "./hook_commands.ts";
import { get, readEditable, set, unset } from "./json_edit.ts";

const ALLOW = ["permissions", "allow"];
const OBJECTS = [["hooks"], ["permissions"]];
const LISTS = [...EVENTS.map((event) => ["hooks", event]), ALLOW];

/** The rule for every lane that 0.2.0 installed, or one for a single lane that an uninstall has left. */
const OUR_RULE = /^Edit\(\/\/.*\/(\*\/\*|lanes\/\d+)\/next-cycle\.md\)$/;

/** The text of settings.json, checked where we write to it. */
export function readClaudeSettings(path: string): string {
  return readEditable(path, { objects: OBJECTS, lists: LISTS });
}

/** The hooks in the settings that an installer of ours wrote, on this machine or another, whole or not. */
export function ourHooks(text: string): HookEntry[] {
  return hookEntries(get(text, ["hooks"])).filter((entry) => scriptOf(entry.hook) || isMangled(entry));
}

/** The allow rules in the settings that an installer of ours wrote. */
export function ourRules(text: string): string[] {
  return array(get(text, ALLOW)).map(string).filter((rule) => OUR_RULE.test(rule));
}

/** Removes hooks, each with its group unless another tool's hook is in it. */
function dropHooks(text: string, entries: HookEntry[]): string {
  for (const { path } of entries.toReversed()) {
    const isAlone = array(get(text, path.slice(0, -1))).length === 1;
    text = unset(text, isAlone ? path.slice(0, -2) : path);
  }
  return text;
}

/** Leaves these rules of ours, and no other. */
function setRules(text: string, rules: string[]): string {
  for (const rule of ourRules(text).filter((rule) => !rules.includes(rule))) {
    text = unset(text, [...ALLOW, array(get(text, ALLOW)).indexOf(rule)]);
  }
  for (const rule of rules.filter((rule) => !ourRules(text).includes(rule))) {
    text = set(text, [...ALLOW, Infinity], rule);
  }
  return text;
}

/** Whether an entry runs as `wanted` does. The user may change its timeout. */
function runsAs({ hook }: HookEntry, wanted: HookCommand): boolean {
  return (["command", "args", "async", "if"] as const)
    .every((key) => JSON.stringify(hook[key]) === JSON.stringify(wanted[key]));
}

/** Our entries for an event, if they are enough and have the matcher that lets them run. */
export function wiredEntries(text: string, event: HookName): HookEntry[] {
  const { matcher = "", conditions } = filterOf(event);
  const running = ourHooks(text).filter((entry) => entry.event === event && entry.matcher === matcher);
  return running.length >= conditions.length ? running.slice(0, conditions.length) : [];
}

/** Leaves one group's worth of our hooks for the event. Entries that are already there stay where they are. */
function wireHook(text: string, event: HookName, command: HookCommand): string {
  const { matcher, conditions } = filterOf(event);
  const group = { matcher, hooks: conditions.map((condition) => ({ ...command, if: condition })) };
  const kept = wiredEntries(text, event);
  const isKept = (entry: HookEntry): boolean => kept.some(({ path }) => `${path}` === `${entry.path}`);
  for (const [index, entry] of kept.entries()) {
    const wanted = group.hooks[index] ?? command;
    if (!runsAs(entry, wanted)) text = set(text, entry.path, wanted);
  }
  text = dropHooks(text, ourHooks(text).filter((entry) => entry.event === event && !isKept(entry)));
  return kept.length > 0 ? text : set(text, ["hooks", event, Infinity], group);
}

/** What we put in settings.json. */
export interface Wiring {
  hooks: HookCommands;
  statusLine?: string;
}

/** Merges our part in, and says what that changed. */
export function wire(text: string, { hooks, statusLine }: Wiring): { text: string; changes: string[] } {
  const changes = ourRules(text).map((rule) => `- permissions.allow: ${rule}`);
  const wiredBefore = ourHooks(text).map(({ event }) => event);
  text = setRules(text, []);
  for (const event of EVENTS) {
    const hook = hooks[event];
    const wired = wireHook(text, event, hook);
    if (wired === text) continue;
    text = wired;
    const sign = wiredBefore.includes(event) ? "~" : "+";
    changes.push(`${sign} hooks.${event}: ${runtimeOf(hook)} … ${scriptOf(hook)?.split("/").at(-1)}`);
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

/** Takes our part out, with the empty lists and objects that `original` did not have, and leaves `rules`. */
export function unwire(text: string, original: string, statusLine: string, rules: string[]): string {
  text = dropHooks(text, ourHooks(text));
  text = setRules(text, rules);
  if (get(text, ["statusLine", "command"]) === statusLine) text = unset(text, ["statusLine"]);
  for (const path of [...LISTS, ...OBJECTS]) {
    if (isEmpty(get(text, path)) && get(original, path) === undefined) text = unset(text, path);
  }
  return text;
}
