/** Claude Code's settings files: where they are, and whose hooks they have. */
import { array, object, peekJson, readText } from "../core/files.ts";
import { list, stat } from "../core/runtime.ts";

/** The top of the git repository that a folder is in, and for a worktree that of its main checkout too. */
export function repositoryRoots(folder: string): string[] {
  try {
    for (let dir = folder; dir.startsWith("/"); dir = dir.slice(0, dir.lastIndexOf("/"))) {
      if (stat(`${dir}/.git/HEAD`)) return [dir];
      if (!stat(`${dir}/.git`)) continue;
      const main = /^gitdir: (\/.*)\/\.git\/worktrees\//.exec(readText(`${dir}/.git`) ?? "")?.[1];
      return main ? [dir, main] : [dir];
    }
  } catch { /* Claude Code cannot read that repository either. */ }
  return [];
}

/** Claude Code's settings files for a project, strongest first. In the home folder, two of them are one file. */
export function claudeSettingsFiles(claude: string, project?: string): string[] {
  if (!project) return [`${claude}/settings.json`];
  const local = [...repositoryRoots(project), project].map((dir) => `${dir}/.claude/settings.local.json`);
  return [...new Set([...local, `${project}/.claude/settings.json`, `${claude}/settings.json`])];
}

/** The files that may hold an administrator's policy: the server's, as Claude Code keeps it, Linux's and macOS's. */
export function policyFiles(claude: string): string[] {
  const local = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"].flatMap((dir) => [
    `${dir}/managed-settings.json`,
    ...list(`${dir}/managed-settings.d`).map((name) => `${dir}/managed-settings.d/${name}`),
  ]);
  return [`${claude}/remote-settings.json`, ...local];
}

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
