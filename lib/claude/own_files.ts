/** Claude Code's own files: its settings, and what it keeps of its sessions and does not document. */
import { array, type Json, list, object, peekJson, readText, stat, string } from "../core/runtime.ts";
import { hasExited, isRunning } from "../base/processes.ts";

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

/** One process. All of it may be absent. */
export interface ProcessInfo {
  /** `busy`, `waiting` (a dialog), `shell` (at the prompt, with a background shell) or `idle`. */
  status: string;
  statusAt: number;
  /** The kind of dialog. */
  waitingFor: string;
  session: string;
  started?: number;
  /** The name that the user has given the session, and that of its tmux session. */
  name?: string;
  tmuxSession?: string;
}

/** What Claude Code says about the process with that id. */
export function processInfo(claudeDir: string, pid?: number): ProcessInfo {
  const info = pid ? peekJson(`${claudeDir}/sessions/${pid}.json`) : {};
  return {
    status: string(info.status),
    statusAt: Number(info.statusUpdatedAt) || 0,
    waitingFor: string(info.waitingFor),
    session: string(info.sessionId),
    started: Number(info.startedAt) || undefined,
    name: info.nameSource === "user" ? string(info.name).slice(0, 200) : undefined,
    tmuxSession: /^(.+):@\d+\.%\d+$/.exec(string(info.tmux))?.[1],
  };
}

/** The ids of the processes that Claude Code keeps a file of. Some may have ended. */
function listedPids(claudeDir: string): number[] {
  return list(`${claudeDir}/sessions`).flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? []).map(Number);
}

/** Whether a running process has that session open. */
export function isSessionOpen(claudeDir: string, session: string): boolean {
  return listedPids(claudeDir).some((pid) => processInfo(claudeDir, pid).session === session && !hasExited(pid));
}

/** The sessions that `/bg` has moved to the background, each with the one that it has there. */
export function movedSessions(claudeDir: string): { from: string; to: string }[] {
  return list(`${claudeDir}/jobs`).map((name) => peekJson(`${claudeDir}/jobs/${name}/state.json`))
    .map(({ movedFromSessionId, sessionId }) => ({ from: string(movedFromSessionId), to: string(sessionId) }))
    .filter(({ from }) => from);
}

/** The folders of the other running processes, leaving out `claude -p`. */
export function projectsOfOthers(claudeDir: string, ownPid?: number): string[] {
  return listedPids(claudeDir).flatMap((pid) => {
    if (!pid || pid === ownPid || !isRunning(pid)) return [];
    const { kind, entrypoint, cwd } = peekJson(`${claudeDir}/sessions/${pid}.json`);
    return kind === "interactive" && !string(entrypoint).startsWith("sdk") ? string(cwd) : [];
  });
}

/** An item of Claude Code's task list, which `/clear` empties. */
export interface Task {
  subject: string;
  description: string;
  status: string;
}

/** The tasks of a session that are not done, in the order of their making. */
export function openTasks(claudeDir: string, session: string): Task[] {
  const dir = `${claudeDir}/tasks/${session.replace(/[^\w-]/g, "-")}`;
  const numbers = list(dir).filter((name) => /^\d+\.json$/.test(name)).map((name) => parseInt(name));
  return numbers.sort((a, b) => a - b)
    .map((number) => peekJson(`${dir}/${number}.json`))
    .filter(({ status }) => status === "pending" || status === "in_progress")
    .map((task) => ({
      subject: string(task.subject),
      description: string(task.description),
      status: `${task.status}`,
    }));
}

/** The durable crons of a project, which no Stop lists. */
export function durableCrons(project: string): Json[] {
  return array(peekJson(`${project}/.claude/scheduled_tasks.json`).tasks).map(object);
}
