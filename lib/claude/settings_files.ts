/** Claude Code's settings files, and the hooks and variables in them. */
import { array, type Json, object, peekJson, readText, stat, string } from "../core/runtime.ts";

/** The top of the git repository that a folder is in, and for a worktree that of its main checkout too. */
function repositoryRoots(folder: string): string[] {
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

/** The variables that some settings files set. The strongest file comes first. */
export function variablesInFiles(paths: string[]): Record<string, string> {
  const entries = paths.toReversed().flatMap((path) => Object.entries(object(peekJson(path).env)));
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

/** A hook and its place in the file. */
export interface HookEntry {
  event: string;
  path: (string | number)[];
  hook: Json;
  /** Its group's matcher; empty if that keeps no event from it. */
  matcher: string;
}

/** Every hook in a file's `hooks`, which has a list of groups for each event, and a list of hooks in each group. */
export function hookEntries(hooks: unknown): HookEntry[] {
  const entries: HookEntry[] = [];
  for (const [event, groups] of Object.entries(object(hooks))) {
    for (const [group, { hooks: members, matcher: given }] of array(groups).map(object).entries()) {
      const matcher = ["*", ".*"].includes(string(given)) ? "" : string(given);
      for (const [index, hook] of array(members).map(object).entries()) {
        entries.push({ event, path: ["hooks", event, group, "hooks", index], hook, matcher });
      }
    }
  }
  return entries;
}
