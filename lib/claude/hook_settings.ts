/** The `hooks` part of a Claude Code settings file: for each event a list of groups, each with a list of hooks. */
import { array, type Json, object, string } from "../core/runtime.ts";
import { nearest } from "../base/format.ts";

/** The events of Claude Code 2.1.276. Later versions may add to them. */
const KNOWN_EVENTS = `
  ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged InstructionsLoaded MessageDisplay
  Notification PermissionDenied PermissionRequest PostCompact PostModelSwitch PostToolBatch PostToolUse
  PostToolUseFailure PreCompact PreModelSwitch PreToolUse SessionEnd SessionStart Setup Stop StopFailure SubagentStart
  SubagentStop TaskCompleted TaskCreated TeammateIdle UserPromptExpansion UserPromptSubmit WorktreeCreate WorktreeRemove
`.trim().split(/\s+/);

/** A hook in exec form: no shell reads it, so any path is safe. */
export interface HookCommand {
  type: "command";
  command: string;
  args: string[];
  timeout: number;
  /** The turn does not wait for it. */
  async?: true;
  /** It runs only for the tool calls that this permission rule matches. */
  if?: string;
}

/** A hook and its place in the file. */
export interface HookEntry {
  event: string;
  /** The index of its group. */
  group: number;
  path: (string | number)[];
  hook: Json;
  /** Its group's matcher; empty if that keeps no event from it. */
  matcher: string;
}

/** Every hook in the value of a file's `hooks` key, in order. */
export function hookEntries(hooks: unknown): HookEntry[] {
  const entries: HookEntry[] = [];
  for (const [event, groups] of Object.entries(object(hooks))) {
    for (const [group, { hooks: members, matcher: given }] of array(groups).map(object).entries()) {
      const matcher = ["*", ".*"].includes(string(given)) ? "" : string(given);
      for (const [index, hook] of array(members).map(object).entries()) {
        entries.push({ event, group, path: ["hooks", event, group, "hooks", index], hook, matcher });
      }
    }
  }
  return entries;
}

/** An entry that Claude Code refuses: its place, such as `hooks.Stop[0]`, and what is wrong with it. */
export interface HookFault {
  place: string;
  cause: string;
}

function faultOfHook({ type, command, timeout }: Json): string | undefined {
  if (typeof type !== "string") return 'has a hook with no "type"';
  if (type === "command" && typeof command !== "string") return 'has a hook with no "command"';
  if (timeout !== undefined && typeof timeout !== "number") return 'has a hook whose "timeout" is not a number';
}

function faultOfGroup({ hooks, matcher }: Json): string | undefined {
  if (!Array.isArray(hooks)) return 'lacks its inner "hooks" list, as in {"hooks": [{"type": "command", …}]}';
  if (matcher !== undefined && typeof matcher !== "string") return 'has a "matcher" that is not a string';
  return hooks.map(object).map(faultOfHook).find(Boolean);
}

function faultsOfEvent(event: string, groups: unknown): HookFault[] {
  const place = `hooks.${event}`;
  // A name that is near no known one may be an event of a later version.
  const meant = KNOWN_EVENTS.includes(event) ? undefined : nearest(event, KNOWN_EVENTS, 1);
  if (meant) return [{ place, cause: `is no event; the nearest is ${meant}` }];
  if (!Array.isArray(groups)) return [{ place, cause: "is not a list" }];
  return groups.flatMap((group, index) => {
    const cause = faultOfGroup(object(group));
    return cause ? { place: `${place}[${index}]`, cause } : [];
  });
}

/** The entries under `hooks` for which Claude Code opens a dialog at start, and runs no hook until it is answered. */
export function hookFaults(hooks: unknown): HookFault[] {
  return Object.entries(object(hooks)).flatMap(([event, groups]) => faultsOfEvent(event, groups));
}
