import { list } from "../base/runtime.ts";

/** Claude Code's settings files for a project, strongest first. In the home folder, two of them are one file. */
export function claudeSettingsFiles(claude: string, project?: string): string[] {
  const inProject = project ? [`${project}/.claude/settings.local.json`, `${project}/.claude/settings.json`] : [];
  return [...new Set([...inProject, `${claude}/settings.json`])];
}

/** The files that may hold an administrator's policy: the server's, as Claude Code keeps it, Linux's and macOS's. */
export function policyFiles(claude: string): string[] {
  const local = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"].flatMap((dir) => [
    `${dir}/managed-settings.json`,
    ...list(`${dir}/managed-settings.d`).map((name) => `${dir}/managed-settings.d/${name}`),
  ]);
  return [`${claude}/remote-settings.json`, ...local];
}
