import { configPath, type Dirs } from "../base/paths.ts";
import { readText } from "../base/files.ts";
import { type Key, readConfig, type Settings, settingsFrom } from "../config/settings.ts";
import { readBytes } from "../base/runtime.ts";
import type { Step } from "./edits.ts";
import { set } from "./json_edit.ts";
import { findRivals } from "./other_hooks.ts";

/** Settings given as flags, as they were typed. */
export type Flags = Partial<Record<Key, string>>;

/**
 * config.json with the flags in it, and all that it had. Where an older gate is wired in and no flag names a driver,
 * the driver becomes `marker`, so that two things never clear.
 */
export async function configure(dirs: Dirs, flags: Flags, claudeSettings: string) {
  const path = configPath(dirs);
  const stored = await readConfig(path);
  const settings: Settings = await settingsFrom({ ...stored, ...flags }, path, {}, dirs.home);
  const rivals = findRivals(dirs, claudeSettings, settings.marker);
  if (rivals.length > 0 && !flags.driver && settings.driver !== "marker") {
    flags = { ...flags, driver: settings.driver = "marker" };
  }
  const changed = Object.entries(flags).filter(([key, value]) => stored[key] !== value.trim());
  const old = readText(path);
  const text = changed.reduce((text, [key, value]) => set(text, [key], value.trim()), old ?? '{\n  "version": 1\n}\n');
  const step: Step = {
    title: path,
    details: changed.map(([key, value]) => `~ ${key}: ${value.trim()}`),
    edits: [{ path, text: text === old ? readBytes(path) ?? text : text, mode: 0o600, forceMode: true }],
  };
  return { step, settings, rivals };
}
