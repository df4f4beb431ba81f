/** Which lanes there are on this machine, and which of them still run. */
import { hasExited } from "../base/has_exited.ts";
import type { Dirs } from "../base/paths.ts";
import { isRunning, list } from "../base/runtime.ts";
import { processInfo } from "../claude/process_info.ts";
import type { Lane } from "../lane/lane.ts";
import { readLane } from "./lane_files.ts";

/** Whether the lane's own process still runs. A lane with no pid counts as live for a day after its last event. */
export function isLive(lane: Lane): boolean {
  if (!lane.pid) return Date.now() - Math.max(lane.stopAt, lane.promptAt) < 86_400_000;
  if (lane.end || !isRunning(lane.pid)) return false;
  const { started } = processInfo(lane.claudeDir, lane.pid);
  return !started || !lane.started || started === lane.started;
}

/** The same as `!isLive`, but it also knows a process that is dead and not yet reaped, and takes milliseconds. */
export function hasDied(lane: Lane): boolean {
  return !isLive(lane) || (lane.pid !== undefined && hasExited(lane.pid));
}

/** The keys of all lanes, dead ones too. */
export function laneKeys(dirs: Dirs): string[] {
  return list(`${dirs.state}/lanes`).sort();
}

/** The lanes whose process runs. */
export function liveLanes(dirs: Dirs): Lane[] {
  return laneKeys(dirs).flatMap((key) => readLane(dirs, key) ?? []).filter(isLive);
}
