import { findProgram } from "./programs.ts";
import { isRunning, outputOf } from "./runtime.ts";

/** Whether a process is gone, or is dead and waits for its parent, as tmux sometimes leaves a pane's process. */
export function hasExited(pid: number): boolean {
  if (!isRunning(pid)) return true;
  const ps = findProgram("ps");
  return ps !== undefined && outputOf(ps, ["-o", "stat=", "-p", `${pid}`]).trim().startsWith("Z");
}
