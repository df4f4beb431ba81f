/** The Stop hooks in Claude Code's settings files. */
import { array, object, peekJson } from "../base/files.ts";
import { claudeSettingsFiles } from "./settings_files.ts";

function stopHooksIn(path: string): string[] {
  const groups = array(object(peekJson(path).hooks).Stop);
  return groups.flatMap((group) => array(object(group).hooks)).map((hook) => JSON.stringify(hook));
}

function isOurs(hook: string): boolean {
  return /next-cycle.*\/hooks\/stop\.ts/.test(hook);
}

/** Whether the user's settings.json has our Stop hook. */
export function hasOurStopHook(claudeDir: string): boolean {
  return stopHooksIn(`${claudeDir}/settings.json`).some(isOurs);
}

/** Whether a project has Stop hooks beside ours. All of them run at the same time. */
export function hasOtherStopHooks(claudeDir: string, project: string): boolean {
  return claudeSettingsFiles(claudeDir, project).flatMap(stopHooksIn).some((hook) => !isOurs(hook));
}
