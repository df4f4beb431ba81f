/** Our hooks, and other tools', in Claude Code's settings files. */
import { array, object, peekJson } from "../base/files.ts";
import { claudeSettingsFiles } from "./settings_files.ts";

function hooksIn(path: string, event: string): string[] {
  const groups = array(object(peekJson(path).hooks)[event]);
  return groups.flatMap((group) => array(object(group).hooks)).map((hook) => JSON.stringify(hook));
}

function isOurs(hook: string): boolean {
  return /next-cycle.*\/hooks\/(stop|permit)\.ts/.test(hook);
}

/** Whether the user's settings.json has our hook for that event. */
export function hasOurHook(claudeDir: string, event: "Stop" | "PreToolUse"): boolean {
  return hooksIn(`${claudeDir}/settings.json`, event).some(isOurs);
}

/** Whether a project has Stop hooks beside ours. All of them run at the same time. */
export function hasOtherStopHooks(claudeDir: string, project: string): boolean {
  return claudeSettingsFiles(claudeDir, project).flatMap((path) => hooksIn(path, "Stop")).some((hook) => !isOurs(hook));
}
