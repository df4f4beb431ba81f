/** Changing config.json, and leaving the rest of it as it is. */
import { makeDir, readBytes, readUtf8 } from "../core/runtime.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { type Key, readConfig, type Settings, settingsFrom } from "../config/settings.ts";
import { applyEdit, type Step } from "./edits.ts";
import { set } from "./json_edit.ts";

/** Settings given as flags, as they were typed. */
export type Flags = Partial<Record<Key, string>>;

const NEW_FILE = '{\n  "version": 1\n}\n';

/** The step that stores the flags beside all that config.json has, and the settings that result. */
export function configure(dirs: Dirs, flags: Flags): { step: Step; settings: Settings } {
  const path = configPath(dirs);
  const stored = readConfig(path);
  const settings = settingsFrom({ ...stored, ...flags }, path, {}, dirs.home);

  const oldText = readUtf8(path);
  let text = oldText ?? NEW_FILE;
  const details = [];
  for (const [key, typed] of Object.entries(flags)) {
    const value = typed.trim();
    if (stored[key] === value) continue;
    text = set(text, [key], value);
    details.push(`~ ${key}: ${value}`);
  }
  // A file with no change keeps its bytes, with any BOM.
  const content = text === oldText ? readBytes(path) ?? text : text;
  const edit = { path, text: content, mode: 0o600, forceMode: true };
  return { step: { title: path, details, edits: [edit] }, settings };
}

/** Changes the text of config.json in one step. A file that is damaged, or of another format, is left alone. */
export function editConfig(dirs: Dirs, edit: (text: string) => string): void {
  const path = configPath(dirs);
  const { version = 1 } = readConfig(path);
  if (version !== 1) throw new Error(`${path} is not in format version 1. Upgrade next-cycle.`);
  makeDir(dirs.config);
  const text = edit(readUtf8(path) ?? NEW_FILE);
  applyEdit({ path, text, mode: 0o600, forceMode: true });
}
