/** Changing config.json: one writer at a time, and leaving the rest of it as it is. */
import { existsSync } from "node:fs";
import { ifExists, makeDir, readBytes, readUtf8, sleep } from "../core/runtime.ts";
import { tryLock } from "../base/lock.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { readConfig } from "../config/load.ts";
import { checkVersion, type Key, type Settings, settingsFrom } from "../config/settings.ts";
import { applyEdit, removeEmptyDir, type Step } from "./edits.ts";
import { set } from "./json_edit.ts";

/** Settings given as flags, as they were typed. */
export type Flags = Partial<Record<Key, string>>;

const NEW_FILE = '{\n  "version": 1\n}\n';

/** The step that stores the flags beside all that config.json has, and the settings that result. */
export function configure(dirs: Dirs, flags: Flags): { step: Step; settings: Settings } {
  const path = configPath(dirs);
  const stored = readConfig(dirs);
  // The tmux driver of earlier releases typed `/clear`, which the mod now runs.
  if (/^\s*tmux\s*$/i.test(`${stored.driver}`)) flags = { driver: "clear", ...flags };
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
  checkVersion(readConfig(dirs).version, path);
  makeDir(dirs.config);
  const text = edit(readUtf8(path) ?? NEW_FILE);
  applyEdit({ path, text, mode: 0o600, forceMode: true });
}

/** No install takes so long, so its process has gone and another has its id. */
const STALE_LOCK_MS = 600_000;
const WAIT_FOR_LOCK_MS = 30_000;

/** Runs an action that reads, then changes the config folder or the install, while no other does. */
export async function alone<T>(dirs: Dirs, action: () => T | Promise<T>): Promise<T> {
  const path = `${dirs.config}/.lock`;
  const isNew = !existsSync(dirs.config);
  for (const deadline = Date.now() + WAIT_FOR_LOCK_MS; Date.now() < deadline; await sleep(50)) {
    makeDir(dirs.config);
    const lock = ifExists(() => tryLock(path, STALE_LOCK_MS));
    if (!lock) continue;
    try {
      return await action();
    } finally {
      lock.release();
      if (isNew) removeEmptyDir(dirs.config);
    }
  }
  throw new Error(`Another next-cycle command holds ${path}, so nothing was changed. Try again when it has ended.`);
}
