import { readText } from "../base/files.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { makeDir } from "../base/runtime.ts";
import { readConfig } from "../config/settings.ts";
import { applyEdit } from "../setup/edits.ts";

/** Changes the text of config.json in one step. A file that is damaged, or of another format, is left alone. */
export async function editConfig(dirs: Dirs, edit: (text: string) => string): Promise<void> {
  const path = configPath(dirs);
  const { version = 1 } = await readConfig(path);
  if (version !== 1) throw new Error(`${path} is not in format version 1. Upgrade next-cycle.`);
  makeDir(dirs.config);
  const text = edit(readText(path) ?? '{\n  "version": 1\n}\n');
  applyEdit({ path, text, mode: 0o600, forceMode: true });
}
