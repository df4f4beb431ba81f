/** The settings, as the gate, the watcher and the command line read them from disk. */
import { type Env, type Json, readUtf8 } from "../core/runtime.ts";
import { parseEdited } from "../base/edited_json.ts";
import { configPath, type Dirs } from "../base/paths.ts";
import { type Settings, settingsFrom } from "./settings.ts";

/** The entries of config.json, unparsed. */
export function readConfig(dirs: Dirs): Json {
  return parseEdited(readUtf8(configPath(dirs)), configPath(dirs));
}

/** The settings in force, given a session's variables. */
export function loadSettings(dirs: Dirs, variables: Env): Settings {
  return settingsFrom(readConfig(dirs), configPath(dirs), variables, dirs.home);
}
