/** Claude Code's own files: its settings, and what it keeps of its processes and does not document. */
import { list, peekJson, readText, stat, string } from "../core/runtime.ts";
import { isRunning } from "../base/processes.ts";
import type { Place } from "../lane/lane.ts";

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

/** What Claude Code says about the process with that id. It may all be absent, and a crash leaves it behind. */
export function sessionFile(claudeDir: string, pid: number): Place & { isScripted: boolean } {
  const { startedAt, sessionId, cwd, name, nameSource, entrypoint, status } = peekJson(
    `${claudeDir}/sessions/${pid}.json`,
  );
  return {
    pid,
    started: Number(startedAt) || undefined,
    session: string(sessionId),
    transcript: "",
    project: string(cwd),
    cwd: string(cwd),
    claudeDir,
    variables: {},
    name: nameSource === "user" ? string(name).slice(0, 200) : undefined,
    isScripted: string(entrypoint).startsWith("sdk") || !status,
  };
}

/** The sessions that run, leaving out `claude -p`. */
export function runningSessions(claudeDir: string): Place[] {
  const pids = list(`${claudeDir}/sessions`).flatMap((name) => /^([1-9]\d*)\.json$/.exec(name)?.[1] ?? []).map(Number);
  return pids.filter(isRunning).map((pid) => sessionFile(claudeDir, pid)).filter(({ isScripted }) => !isScripted);
}
