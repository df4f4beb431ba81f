/** The `hooks` part of a Claude Code settings file: for each event a list of groups, each with a list of hooks. */
import { array, type Json, object, string } from "../core/runtime.ts";

/** A hook in exec form: no shell reads it, so any path is safe. */
export interface HookCommand {
  type: "command";
  command: string;
  args: string[];
  timeout: number;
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
