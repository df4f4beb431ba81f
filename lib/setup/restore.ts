/** Taking our part out of one of the user's files. If nothing else has changed there, it gets its old bytes back. */
import { lstatSync } from "node:fs";
import { array, object, readText } from "../core/runtime.ts";
import { type Edit, readExact } from "./edits.ts";
import { get, readEditable, unset } from "./json_edit.ts";

const OLD_KEYS = { "ctrl+alt+shift+k": "command:clear", "ctrl+alt+shift+j": "chat:queueSubmit" };

/** The edit that leaves `stripped` in a file. `backup` is the file from before our first change; null if there was none. */
export function restoring(path: string, stripped: string, backup: string | null | undefined): Edit {
  const original = backup ? readExact(backup) : undefined;
  const content = (text = ""): string => JSON.stringify(get(text.replace(/^\uFEFF/, "").trim() || "{}", []));
  if (backup === undefined || content(stripped) !== content(original)) return { path, text: stripped };
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return { path, text: original ?? (backup === null && !isLink ? null : stripped) };
}

/** Takes out the two keys that release 0.3.0 bound, if they are there. */
export function withoutOldKeys(claudeDir: string, backup: string | null | undefined): Edit[] {
  const path = `${claudeDir}/keybindings.json`;
  if (backup === undefined || !readText(path)?.includes("ctrl+alt+shift+")) return [];
  const before = readEditable(path, { objects: [], lists: [["bindings"]] });
  let text = before;
  for (const [index, group] of [...array(get(text, ["bindings"])).map(object).entries()].reverse()) {
    const bound = object(group.bindings);
    const ours = Object.entries(OLD_KEYS).filter(([key, action]) => group.context === "Chat" && bound[key] === action);
    for (const [key] of ours) text = unset(text, ["bindings", index, "bindings", key]);
    if (ours.length > 0 && ours.length === Object.keys(bound).length) text = unset(text, ["bindings", index]);
  }
  if (text === before) return [];
  const hadList = backup && readText(backup)?.includes('"bindings"');
  if (!hadList && array(get(text, ["bindings"])).length === 0) text = unset(text, ["bindings"]);
  return [restoring(path, text, backup)];
}
