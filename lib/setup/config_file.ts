/** Changing config.json: one writer at a time, and leaving the rest of it as it is. */
import { existsSync } from "node:fs";
import { ifExists, makeDir, sleep } from "../core/runtime.ts";
import { checkVersion } from "../base/edited_json.ts";
import { tryLock } from "../base/lock.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { readConfig } from "../config/load.ts";
import { type Key, type Settings, settingsFrom } from "../config/settings.ts";
import { applyEdit, type Edit, readExact, removeEmptyDir } from "./edits.ts";
import { set } from "./json_edit.ts";

/** Settings given as flags, as they were typed. */
export type Flags = Partial<Record<Key, string>>;

/** No install takes so long, so its process has gone and another has its id. */
const STALE_LOCK_MS = 600_000;
const WAIT_FOR_LOCK_MS = 30_000;

/** The edit that changes the text of config.json. A file that is damaged, or of another format, throws. */
function configEdit(dirs: Dirs, change: (text: string) => string): Edit {
  const path = configPath(dirs);
  checkVersion(readConfig(dirs).version, path);
  return { path, text: change(readExact(path) ?? '{\n  "version": 1\n}\n'), mode: 0o600, forceMode: true };
}

/** The edit that stores the installer's flags beside all that config.json has, and the settings that result. */
export function configure(dirs: Dirs, flags: Flags): { edit: Edit; settings: Settings } {
  const stored = readConfig(dirs);
  // The tmux driver of earlier releases typed `/clear`, which the mod now runs.
  if (/^\s*tmux\s*$/i.test(`${stored.driver}`)) flags = { driver: "clear", ...flags };
  const settings = settingsFrom({ ...stored, ...flags }, configPath(dirs), {}, dirs.home);
  const given = Object.entries(flags);
  const edit = configEdit(dirs, (text) => given.reduce((text, [key, value]) => set(text, [key], value.trim()), text));
  const news = given.map((setting) => setting.join(" ")).join(", ");
  return { edit: news ? { ...edit, note: `${edit.path} gets ${news}.` } : edit, settings };
}

/** Changes the text of config.json in one step. */
export function editConfig(dirs: Dirs, change: (text: string) => string): void {
  applyEdit(configEdit(dirs, change));
}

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
