/** The settings that turn a user's hooks or mods off. */
import { array, type Json, object, peekJson } from "../core/runtime.ts";
import { isOn } from "../core/window.ts";
import { claudeSettingsFiles, policyFiles } from "./own_files.ts";

/** A key that turns something off, and the file that has it. `managed` files are an administrator's. */
export interface Block {
  key: string;
  path: string;
  managed: boolean;
}

/** For each key, whether a file has it set. */
type Switches = Record<string, (file: Json) => unknown>;

/** The key is `true` for everything, or a list of what it locks. */
function locks(file: Json, surface: "hooks" | "skills"): boolean {
  const value = file.strictPluginOnlyCustomization;
  return value === true || array(value).includes(surface);
}

function setsVariable(name: string): (file: Json) => boolean {
  return (file) => isOn(String(object(file.env)[name]));
}

const HOOKS_OFF: Switches = {
  "disableAllHooks": (file) => file.disableAllHooks,
  "env.CLAUDE_CODE_SIMPLE": setsVariable("CLAUDE_CODE_SIMPLE"),
  "env.CLAUDE_CODE_SAFE_MODE": setsVariable("CLAUDE_CODE_SAFE_MODE"),
};

const HOOKS_OFF_BY_POLICY: Switches = {
  ...HOOKS_OFF,
  allowManagedHooksOnly: (file) => file.allowManagedHooksOnly,
  strictPluginOnlyCustomization: (file) => locks(file, "hooks"),
};

const MODS_OFF_BY_POLICY: Switches = {
  allowManagedModsOnly(file) {
    const guard = object(object(file.pluginConfigs)["cc-plugin-sec-default@builtin"]);
    return object(guard.options).allowManagedModsOnly;
  },
  // A user's mod lies in the skills folder.
  strictPluginOnlyCustomization: (file) => locks(file, "skills"),
};

function blocksIn(paths: string[], switches: Switches, managed: boolean): Block[] {
  return paths.flatMap((path) => {
    const file = peekJson(path);
    return Object.entries(switches).filter(([, isSet]) => isSet(file)).map(([key]) => ({ key, path, managed }));
  });
}

/** What keeps the hooks of the user's settings.json from running. */
export function hookBlocks(claudeDir: string, project?: string): Block[] {
  return [
    ...blocksIn(policyFiles(claudeDir), HOOKS_OFF_BY_POLICY, true),
    ...blocksIn(claudeSettingsFiles(claudeDir, project), HOOKS_OFF, false),
  ];
}

/** What keeps the user's mod of this name from loading. */
export function modBlocks(name: string, claudeDir: string, project?: string): Block[] {
  const isDisabled = (file: Json): boolean =>
    Object.entries(object(file.enabledPlugins)).some(([id, on]) => id.startsWith(`${name}@`) && on === false);
  return [
    ...blocksIn(policyFiles(claudeDir), { ...MODS_OFF_BY_POLICY, enabledPlugins: isDisabled }, true),
    ...blocksIn(claudeSettingsFiles(claudeDir, project), { enabledPlugins: isDisabled }, false),
  ];
}
