/** Our part of Claude Code's settings.json: the Stop hook and, if asked for, the status line. */
import { isDeepStrictEqual } from "node:util";
import { array, string } from "../core/runtime.ts";
import { type Dirs, pin } from "../base/paths.ts";
import { type Runtime, runtimeFlags } from "../base/processes.ts";
import { type HookCommand, hookEntries, type HookEntry } from "../claude/hook_settings.ts";
import { currentPath } from "./copies.ts";
import { get, readEditable, set, unset } from "./json_edit.ts";

const ALLOW = ["permissions", "allow"];
/** The allow rule for handoffs that 0.2.0 installed, or that an uninstall of 0.3.0 has left. */
const OLD_RULE = /^Edit\(\/\/.*\/(\*\/\*|lanes\/\d+)\/next-cycle\.md\)$/;

/** The command that runs the gate of the copy at `root`. */
export function gateCommand({ name, path }: Runtime, root: string, dirs: Dirs): HookCommand {
  const args = [path, ...runtimeFlags(name), `${root}/hooks/stop.ts`, ...pin(dirs)];
  return { type: "command", command: `${root}/bin/hook`, args, timeout: 30 };
}

/** The script of ours that a hook runs; undefined for another tool's hook. */
export function scriptOf(hook: { args?: unknown }): string | undefined {
  return array(hook.args).map(string).findLast((arg) => /\/next-cycle\/current\/hooks\/\w+\.ts$/.test(arg));
}

/** The runtime that such a hook runs. Up to 0.2.0 that was the command itself. */
function runtimeOf({ command, args }: { command?: unknown; args?: unknown }): string {
  return string(string(command).endsWith("/bin/hook") ? array(args)[0] : command);
}

/** Whether an entry is a hook of ours that another tool has rewritten: with no arguments, or with all in one line. */
function isMangled({ hook }: HookEntry): boolean {
  const command = string(hook.command).trim();
  const isBare = /^\/.*\/(next-cycle\/current\/bin\/hook|(bun|deno)(\.exe)?)$/.test(command) &&
    !/\s[-/~]/.test(command);
  const isJoined = /\/next-cycle\/current\/hooks\/\w+\.ts.* ['"]?--state-dir=/.test(command) && !/[;&|]/.test(command);
  return array(hook.args).length === 0 && (isBare || isJoined);
}

/** The text of settings.json, checked where we write to it. */
export function readClaudeSettings(path: string): string {
  return readEditable(path, { objects: [["hooks"], ["permissions"]], lists: [["hooks", "Stop"], ALLOW] });
}

/** The hooks in the settings that an installer of ours wrote, of any release and on any machine, whole or not. */
export function ourHooks(text: string): HookEntry[] {
  return hookEntries(get(text, ["hooks"])).filter((entry) => scriptOf(entry.hook) || isMangled(entry));
}

/** What the hooks of another install run, if the settings have any. `runtimes` are this machine's, where known. */
export function foreignCommand(text: string, dirs: Dirs, runtimes?: (Runtime | undefined)[]): string | undefined {
  for (const { hook } of ourHooks(text)) {
    const [command, script] = [runtimeOf(hook), scriptOf(hook)];
    const isOwnRuntime = runtimes?.some((runtime) => runtime?.path === command) ?? true;
    if (script && !(isOwnRuntime && script.startsWith(`${currentPath(dirs)}/`))) return `${command} ${script}`;
  }
}

/** Our Stop hook, if the settings have it whole, and with no matcher that keeps it from running. */
function gateEntry(text: string): HookEntry | undefined {
  return ourHooks(text).find(({ event, matcher, hook }) => event === "Stop" && !matcher && scriptOf(hook));
}

/** Whether the settings run this very command at each Stop. The user may have given it another timeout. */
export function hasGate(text: string, { command, args }: HookCommand): boolean {
  const hook = gateEntry(text)?.hook;
  return hook?.command === command && isDeepStrictEqual(hook.args, args) && !hook.async;
}

/** Takes out our rules and all our hooks but `kept`, with what that leaves empty unless `original` had it too. */
function strip(text: string, original: string, kept?: HookEntry): { text: string; changes: string[] } {
  const hooks = ourHooks(text).filter(({ path }) => `${path}` !== `${kept?.path}`);
  for (const { path } of hooks.toReversed()) {
    const isAlone = array(get(text, path.slice(0, -1))).length === 1;
    text = unset(text, isAlone ? path.slice(0, -2) : path);
  }
  const rules = [...array(get(text, ALLOW)).entries()].filter(([, rule]) => OLD_RULE.test(string(rule)));
  for (const [index] of rules.toReversed()) text = unset(text, [...ALLOW, index]);

  const lists = [...hooks.map(({ event }) => ["hooks", event]), ...rules.map(() => ALLOW)];
  for (const path of [...lists, ...lists.map((path) => path.slice(0, 1))]) {
    const isEmpty = /^(\[\]|\{\})$/.test(JSON.stringify(get(text, path)) ?? "");
    if (isEmpty && get(original, path) === undefined) text = unset(text, path);
  }
  return { text, changes: [...new Set(lists.map((path) => `- ${path.join(".")}: our entry`))] };
}

/** Merges our part in, and says what that changed. An entry that is there stays where it is. */
export function wire(
  before: string,
  gate: HookCommand,
  statusLine?: string,
  original = "{}",
): ReturnType<typeof strip> {
  const [old, isRight] = [gateEntry(before), hasGate(before, gate)];
  const place = old?.path ?? ["hooks", "Stop", Infinity];
  const wired = isRight ? before : set(before, place, old ? gate : { hooks: [gate] });
  const { text, changes } = strip(wired, original, gateEntry(wired));
  if (!isRight) changes.push(`${old ? "~" : "+"} hooks.Stop: ${runtimeOf(gate)} … stop.ts`);
  if (!statusLine || get(text, ["statusLine"]) !== undefined) return { text, changes };
  const withLine = set(text, ["statusLine"], { type: "command", command: statusLine });
  return { text: withLine, changes: [...changes, `+ statusLine: ${statusLine}`] };
}

/** Takes our part out, with the empty lists and objects that `original` did not have. */
export function unwire(text: string, original: string, statusLine: string): string {
  const hasOurLine = get(text, ["statusLine", "command"]) === statusLine;
  return strip(hasOurLine ? unset(text, ["statusLine"]) : text, original).text;
}
