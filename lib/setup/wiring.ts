/** Our part of Claude Code's settings.json: the Stop hook and, if asked for, the status line. */
import { isDeepStrictEqual } from "node:util";
import { array, string } from "../core/json.ts";
import { type Dirs, pin } from "../base/paths.ts";
import { type Runtime, runtimeFlags } from "../base/processes.ts";
import { hookEntries, type HookEntry } from "../claude/settings_files.ts";
import { currentPath } from "./copies.ts";
import { get, readEditable, set, unset } from "./json_edit.ts";

const ALLOW = ["permissions", "allow"];
/** An allow rule for handoffs, for every lane as up to 0.2.0, or for one. */
const OUR_RULE = /^Edit\(\/\/.*\/(\*\/\*|lanes\/\d+)\/next-cycle\.md\)$/;

/** A hook in exec form: no shell reads it, so any path is safe. */
interface HookCommand {
  type: "command";
  command: string;
  args: string[];
  timeout: number;
}

/** What the settings are to have. `handoffs` are files that the model may write with no dialog. */
interface Wiring {
  gate: HookCommand;
  statusLine?: string;
  handoffs: string[];
}

function rulesIn(text: string): string[] {
  return array(get(text, ALLOW)).map(string);
}

/** The command that runs the gate of the copy at `root`. */
export function gateCommand({ name, path }: Runtime, root: string, dirs: Dirs): HookCommand {
  const args = [path, ...runtimeFlags(name), `${root}/hooks/stop.ts`, ...pin(dirs)];
  return { type: "command", command: `${root}/bin/hook`, args, timeout: 30 };
}

/** The script of ours that a hook runs; undefined for another tool's hook. */
export function scriptOf(hook: { args?: unknown }): string | undefined {
  return array(hook.args).map(string).findLast((arg) => /\/next-cycle\/current\/hooks\/\w+\.ts$/.test(arg));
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
    // Up to 0.2.0, the runtime was the command itself.
    const command = string(hook.command).endsWith("/bin/hook") ? array(hook.args)[0] : hook.command;
    const script = scriptOf(hook);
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

/** Takes out the hooks and rules of ours that are not kept, and what that leaves empty unless `original` had it too. */
function strip(text: string, original: string, keptHook?: HookEntry, keptRules: string[] = []): string {
  const hooks = ourHooks(text).filter(({ path }) => `${path}` !== `${keptHook?.path}`);
  for (const { path } of hooks.toReversed()) {
    const isAlone = array(get(text, path.slice(0, -1))).length === 1;
    text = unset(text, isAlone ? path.slice(0, -2) : path);
  }
  const rules = [...rulesIn(text).entries()].filter(([, rule]) => OUR_RULE.test(rule) && !keptRules.includes(rule));
  for (const [index] of rules.toReversed()) text = unset(text, [...ALLOW, index]);

  const lists = [...hooks.map(({ event }) => ["hooks", event]), ...rules.map(() => ALLOW)];
  for (const path of [...lists, ...lists.map((path) => path.slice(0, 1))]) {
    const isEmpty = /^(\[\]|\{\})$/.test(JSON.stringify(get(text, path)) ?? "");
    if (isEmpty && get(original, path) === undefined) text = unset(text, path);
  }
  return text;
}

/** Merges our part in. An entry that is there stays where it is. */
export function wire(before: string, original: string, { gate, statusLine, handoffs }: Wiring): string {
  const old = gateEntry(before);
  let text = before;
  if (!old) text = set(text, ["hooks", "Stop", Infinity], { hooks: [gate] });
  else if (!hasGate(text, gate)) text = set(text, old.path, gate);
  // A rule has no way to name a backslash, but `?` stands for any character.
  const rules = handoffs.map((path) => `Edit(/${path.replace(/[*?[\]\\]/g, "?")})`);
  text = strip(text, original, gateEntry(text), rules);
  for (const rule of rules) if (!rulesIn(text).includes(rule)) text = set(text, [...ALLOW, Infinity], rule);
  const addsLine = statusLine && get(text, ["statusLine"]) === undefined;
  return addsLine ? set(text, ["statusLine"], { type: "command", command: statusLine }) : text;
}

/** Takes our part out, with the empty lists and objects that `original` did not have. */
export function unwire(text: string, original: string, statusLine: string): string {
  const hasOurLine = get(text, ["statusLine", "command"]) === statusLine;
  return strip(hasOurLine ? unset(text, ["statusLine"]) : text, original);
}
