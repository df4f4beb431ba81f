/** What Claude Code keeps of its processes in `sessions`, and does not document. */
import { list, peekJson, string } from "../core/runtime.ts";
import { isRunning } from "../base/processes.ts";
import type { Place } from "../lane/lane.ts";

/** What Claude Code says about the process with that id. It may all be absent, and a crash leaves it behind. */
export function sessionFile(claudeDir: string, pid: number): Place & { isScripted: boolean } {
  const file = peekJson(`${claudeDir}/sessions/${pid}.json`);
  const cwd = string(file.cwd);
  const place = { pid, session: string(file.sessionId), transcript: "", project: cwd, cwd, claudeDir, variables: {} };
  const name = file.nameSource === "user" ? string(file.name).slice(0, 200) : undefined;
  const isScripted = string(file.entrypoint).startsWith("sdk") || !file.status;
  return { ...place, started: Number(file.startedAt) || undefined, name, isScripted };
}

/** The sessions that run, leaving out `claude -p`. */
export function runningSessions(claudeDir: string): Place[] {
  const pids = list(`${claudeDir}/sessions`).flatMap((name) => /^([1-9]\d*)\.json$/.exec(name)?.[1] ?? []).map(Number);
  return pids.filter(isRunning).map((pid) => sessionFile(claudeDir, pid)).filter(({ isScripted }) => !isScripted);
}
