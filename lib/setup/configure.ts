/** The installer's part in config.json. */
import { readText } from "../base/files.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { readBytes } from "../base/runtime.ts";
import { type Key, readConfig, type Settings, settingsFrom } from "../config/settings.ts";
import type { Step } from "./edits.ts";
import { set } from "./json_edit.ts";

/** Settings given as flags, as they were typed. */
export type Flags = Partial<Record<Key, string>>;

const NEW_FILE = '{\n  "version": 1\n}\n';

/** The step that stores the flags beside all that config.json has, and the settings that result. */
export async function configure(dirs: Dirs, flags: Flags): Promise<{ step: Step; settings: Settings }> {
  const path = configPath(dirs);
  const stored = await readConfig(path);
  const settings = await settingsFrom({ ...stored, ...flags }, path, {}, dirs.home);

  const oldText = readText(path);
  let text = oldText ?? NEW_FILE;
  const details = [];
  for (const [key, typed] of Object.entries(flags)) {
    const value = typed.trim();
    if (stored[key] === value) continue;
    text = set(text, [key], value);
    details.push(`~ ${key}: ${value}`);
  }
  // A file with no change keeps its bytes, whatever its encoding.
  const content = text === oldText ? readBytes(path) ?? text : text;
  const edit = { path, text: content, mode: 0o600, forceMode: true };
  return { step: { title: path, details, edits: [edit] }, settings };
}
