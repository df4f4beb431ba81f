/** What Claude Code keeps of its sessions in its config folder, and does not document. */
import { peekJson, string } from "../core/files.ts";
import { list } from "../core/runtime.ts";
import { isRunning } from "../base/processes.ts";

/** One process. All of it may be absent. */
export interface ProcessInfo {
  /** `busy`, `waiting` (a dialog), `shell` (at the prompt, with a background shell) or `idle`. */
  status: string;
  statusAt: number;
  /** The kind of dialog. */
  waitingFor: string;
  session: string;
  started?: number;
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
  };
}

/** The folders of the other running processes, leaving out `claude -p`. */
export function projectsOfOthers(claudeDir: string, ownPid?: number): string[] {
  return list(`${claudeDir}/sessions`).flatMap((name) => {
    const pid = Number(/^(\d+)\.json$/.exec(name)?.[1]);
    if (!pid || pid === ownPid || !isRunning(pid)) return [];
    const { kind, entrypoint, cwd } = peekJson(`${claudeDir}/sessions/${name}`);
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
