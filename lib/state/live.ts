import { type Dirs, laneDir } from "../base/paths.ts";
import { peekJson, readText, string } from "../base/files.ts";
import { isRunning, list } from "../base/runtime.ts";
import type { Lane } from "../lane/lane.ts";
import { readLane } from "./store.ts";

/** What Claude Code says about one of its processes, in a file that it does not document. All of it may be absent. */
export function processInfo(claudeDir: string, pid?: number) {
  const info = pid ? peekJson(`${claudeDir}/sessions/${pid}.json`) : {};
  return {
    /** `busy`, `waiting` (a dialog), `shell` (at the prompt, with a background shell) or `idle`. */
    status: string(info.status),
    statusAt: Number(info.statusUpdatedAt) || 0,
    session: string(info.sessionId),
    started: Number(info.startedAt) || undefined,
    cwd: string(info.cwd),
    interactive: info.kind === "interactive" && !string(info.entrypoint).startsWith("sdk"),
  };
}

/** Whether the lane's own process still runs. A lane with no pid counts as live for a day after its last event. */
export function isLive(lane: Lane): boolean {
  if (!lane.pid) return Date.now() - Math.max(lane.stopAt, lane.promptAt) < 86_400_000;
  const { started } = processInfo(lane.claudeDir, lane.pid);
  return isRunning(lane.pid) && (!started || !lane.started || started === lane.started);
}

/** Whether a turn is running. An interrupt and a dequeued prompt fire no hook, so Claude Code's word beats ours. */
export function isBusy(lane: Lane): boolean {
  const { status } = processInfo(lane.claudeDir, lane.pid);
  if (status === "idle" || status === "shell") return false;
  return lane.busy || (status === "busy" && lane.tasks.length === 0);
}

/** Whether the mod has shown itself in this lane: it writes the session's id at each turn. */
export function hasMod(dirs: Dirs, { key, session, previous }: Pick<Lane, "key" | "session" | "previous">): boolean {
  const shown = readText(`${laneDir(dirs, key)}/mod`);
  return shown !== undefined && (shown === session || shown === previous);
}

export function liveLanes(dirs: Dirs): Lane[] {
  return list(`${dirs.state}/lanes`).sort().flatMap((key) => readLane(dirs, key) ?? []).filter(isLive);
}
