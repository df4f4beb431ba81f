import process from "node:process";
import type { Reading } from "../base/format.ts";
import type { Dirs } from "../base/paths.ts";
import { env } from "../base/runtime.ts";
import { measure } from "../claude/measure.ts";
import { claudeSettingsFiles } from "../claude/settings_files.ts";
import { readUsage } from "../claude/usage.ts";
import type { Settings } from "../config/settings.ts";

/** Measures a transcript as a session in this folder would. `event` is the window, if Claude Code has named it. */
export function measureHere(dirs: Dirs, settings: Settings, path: string, event?: number): Reading {
  const settingsFiles = claudeSettingsFiles(dirs.claude, env.CLAUDE_PROJECT_DIR ?? process.cwd());
  return measure(path, readUsage(path), { env, event, setting: settings.window, settingsFiles }).reading;
}
