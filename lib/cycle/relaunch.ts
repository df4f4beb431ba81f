/** The worker's last job: to start Claude Code again after a crash, and to see that some process takes the work over. */
import { env } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { findProgram, output } from "../base/processes.ts";
import { DEFAULTS, usableSettings } from "../config/settings.ts";
import { isSessionOpen } from "../claude/own_files.ts";
import type { Lane } from "../lane/lane.ts";
import { sessionToResume } from "../lane/sentences.ts";
import { dispatch, has } from "./dispatch.ts";

/** Time for a wrapper of the user's own to start it first. */
const GRACE_MS = 2000;
/** Claude Code gets `stallAfter` to come up, and at least this long. */
const START_MS = 20_000;

/** What Claude Code, tmux and our keeper set for their children. A new session must not inherit it. */
const INHERITED =
  /^(CLAUDECODE|AI_AGENT|CLAUDE_(PID|PROJECT_DIR|ENV_FILE)|CLAUDE_CODE_(ENTRYPOINT|(SESSION|CHILD|MESSAGING|STARTER|PERSONS)_\w+)|TMUX|TMUX_PANE|COLUMNS|LINES|KEPT_\w+|BUN_JSC_\w+)$/;

/** Does what is due for a lane whose process has gone, and whose work is to go on in another. */
export function tendDeadLane(dirs: Dirs, lane: Lane): void {
  const { key, started, end } = lane;
  const { relaunch, stallAfter } = usableSettings(dirs, lane.variables) ?? DEFAULTS;
  const waited = Math.abs(Date.now() - (end?.at ?? 0));
  const isDue = end?.next === "relaunch" && waited >= GRACE_MS;
  if (isDue && relaunch && !isSessionOpen(lane.claudeDir, sessionToResume(lane))) {
    if (!has(dispatch(dirs, key, { type: "relaunching", started }), "granted")) return;
    if (!openWindow(dirs, lane, relaunch)) dispatch(dirs, key, { type: "not-back", started, why: "no-window" });
    return;
  }
  const sinceStart = Math.min(waited, Math.abs(Date.now() - (lane.relaunches?.at(-1) ?? 0)));
  if (sinceStart < Math.max(START_MS, stallAfter * 1000)) return;
  dispatch(dirs, key, { type: "not-back", started, why: end?.crashed ? "no-start" : "no-arrival" });
}

/** Runs the user's command in a new window of the lane's tmux session, or in a new session of that name. */
function openWindow(dirs: Dirs, lane: Lane, command: string): boolean {
  const program = findProgram("tmux");
  if (!program || !lane.pane) return false;
  const { socket, session = "next-cycle" } = lane.pane;
  const unset = Object.keys(env).filter((name) => INHERITED.test(name)).flatMap((name) => ["-u", name]);
  const tmux = (...words: string[]): boolean => {
    // An argument that ends in a semicolon would end tmux's command.
    const escaped = words.map((word) => word.replace(/;$/, "\\;"));
    return output("/usr/bin/env", [...unset, program, "-u", "-S", socket, ...escaped]) !== undefined;
  };
  // Naming the usual folder would move Claude Code's .claude.json.
  const isUsual = !env.CLAUDE_CONFIG_DIR && lane.claudeDir === `${dirs.home}/.claude`;
  const variables = { ...lane.variables, ...isUsual ? {} : { CLAUDE_CONFIG_DIR: lane.claudeDir } };
  const argv = [
    "/usr/bin/env",
    ...Object.entries(variables).map(([name, value]) => `${name}=${value}`),
    ...["/bin/sh", "-c", `cd "$1" && ${command} --resume "$2"`, "sh", lane.project, sessionToResume(lane)],
  ];
  if (tmux("has-session", "-t", `=${session}:`)) return tmux("new-window", "-d", "-t", `=${session}:`, ...argv);
  // tmux expands formats in a new session's name.
  return tmux("new-session", "-d", "-s", session.replaceAll("#", "##"), ...argv);
}
