/** What Claude Code says about its processes, in `sessions/PID.json`. It does not document that file. */
import { peekJson, string } from "../base/files.ts";
import { isRunning, list } from "../base/runtime.ts";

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
