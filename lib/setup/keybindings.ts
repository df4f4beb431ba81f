/** Our part of Claude Code's keybindings.json: the two keys of the tmux driver. */
import { array, object } from "../core/runtime.ts";
import { bindsOurKeys, OUR_BINDINGS, takenKey } from "../claude/keys.ts";
import { get, readEditable, set, unset } from "./json_edit.ts";

/** The text of keybindings.json, checked where we write to it. */
export function readKeybindings(path: string): string {
  return readEditable(path, { objects: [], lists: [["bindings"]] });
}

/** Adds our keys, unless the user has a use for one of them, and says what that changed. */
export function bindKeys(text: string): { text: string; changes: string[] } {
  const file = object(get(text, []));
  if (bindsOurKeys(file) || takenKey(file)) return { text, changes: [] };
  return {
    text: set(unbindKeys(text), ["bindings", Infinity], OUR_BINDINGS),
    changes: Object.entries(OUR_BINDINGS.bindings).map(([key, action]) => `+ ${key}: ${action}`),
  };
}

/** Takes our keys out, each group that they were alone in too. */
export function unbindKeys(text: string): string {
  const groups = array(get(text, ["bindings"])).map(object);
  for (const [index, group] of [...groups.entries()].reverse()) {
    if (group.context !== OUR_BINDINGS.context) continue;
    const bound = object(group.bindings);
    const ours = Object.entries(OUR_BINDINGS.bindings).filter(([key, action]) => bound[key] === action);
    for (const [key] of ours) text = unset(text, ["bindings", index, "bindings", key]);
    if (ours.length > 0 && ours.length === Object.keys(bound).length) text = unset(text, ["bindings", index]);
  }
  return text;
}
