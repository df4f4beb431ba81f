/** Starting Claude Code again after a crash, as the same session: in its place in tmux, and with its variables. */
import { messageOf, newId } from "../core/json.ts";
import { findProgram, hasExited } from "../base/processes.ts";
import { shellWord } from "../base/remedy.ts";
import { cutText } from "../base/text.ts";
import type { Lane, Place } from "../lane/lane.ts";
import { resumeArguments } from "../lane/succession.ts";
import { runningSessions } from "../claude/sessions.ts";
import { attempt, describe, literal, lookAtPane, OF_A_CHILD, paneCommand, THEN, type Tmux, tmuxAt } from "./tmux.ts";

/** What a watcher holds in memory for a relaunch. */
export interface Launch {
  /** The dead process's variables, as a shell script. It is empty unless the mod started this watcher. */
  variables: string;
  /** The window that the lane's pane was in. */
  window?: { index: string; name: string };
  /** The pane that has been opened, its server's process id, and the old pane if the two have changed places. */
  pane?: { id: string; server: string; swappedWith?: string };
}

/** The window that a lane's pane is in. */
export function windowOf({ pane }: Place): Launch["window"] {
  const answer = pane && describe(tmuxAt(pane.socket), pane.id, "#{window_index} #{?automatic-rename,,#{window_name}}");
  const [, index, name = ""] = /^(\d+) (.*)$/.exec(answer ?? "") ?? [];
  return index === undefined ? undefined : { index, name };
}

/** The tmux command that opens a pane as near to the old one's place as there is. */
function placeFor(tmux: Tmux, session: string, hasOldPane: boolean, window: Launch["window"]): string[] {
  const named = window?.name ? ["-n", literal(window.name)] : [];
  if (describe(tmux, `=${session}:`, "#{session_id}") === undefined) {
    return ["new-session", "-d", "-s", literal(session), ...named];
  }
  if (hasOldPane || !window) return ["new-window", "-d", "-t", `=${session}:`];
  const target = `=${session}:${window.index}`;
  return describe(tmux, target, "#{window_index}")
    ? ["split-window", "-t", target]
    : ["new-window", "-t", target, ...named];
}

/** The shell code that gives a pane its variables. They pass through a tmux buffer, so no file or argument has them. */
function variablesFor({ variables, claudeDir }: Place, launch: Launch): string {
  if (launch.variables) {
    const unwanted = [...new Set(launch.variables.match(OF_A_CHILD)), "COLUMNS", "LINES"].join(" ");
    return [
      "next_cycle_tmux=$TMUX next_cycle_pane=$TMUX_PANE next_cycle_term=$TERM",
      'unset $(env | sed -n "s/^\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p")',
      launch.variables,
      `unset ${unwanted}`,
      'export TMUX="$next_cycle_tmux" TMUX_PANE="$next_cycle_pane" TERM="$next_cycle_term"',
    ].join("\n");
  }
  // Naming the usual folder would move Claude Code's .claude.json.
  const folder = `[ ${shellWord(claudeDir)} = "$HOME/.claude" ] || export CLAUDE_CONFIG_DIR=${shellWord(claudeDir)}`;
  return [folder, ...Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}`)].join("\n");
}

/** Whether a pane is still there. A server that was started anew gives the same ids to other panes. */
function isThere(tmux: Tmux, { id, server }: { id: string; server?: string }): boolean {
  return describe(tmux, id, "#{pid} #{pane_id}") === `${server} ${id}`;
}

/** Closes the pane of a try that has not worked. The user's shell gets its place back. */
function closePane(tmux: Tmux, launch: Launch): void {
  const { pane } = launch;
  launch.pane = undefined;
  if (!pane || !isThere(tmux, pane)) return;
  if (pane.swappedWith) attempt(tmux, ["swap-pane", "-d", "-s", pane.id, "-t", pane.swappedWith]);
  attempt(tmux, ["kill-pane", "-t", pane.id]);
}

/** Whether another Claude Code has resumed the lane's session, as a wrapper of the user's may do. */
export function isResumedElsewhere(lane: Lane): boolean {
  const [, session] = resumeArguments(lane);
  const others = runningSessions(lane.place.claudeDir).filter(({ pid }) => pid !== lane.place.pid);
  return others.some((other) => other.session === session && !hasExited(other.pid, other.started));
}

/** Runs the user's command in the lane's place. Gives the reason if that cannot be done. */
export function relaunch(lane: Lane, command: string, launch: Launch): string | undefined {
  const { pane, project } = lane.place;
  if (!pane) return "It is not started again, because it did not run in tmux.";
  const tmux = tmuxAt(pane.socket);
  closePane(tmux, launch);

  const buffer = `next-cycle-${newId()}`;
  const program = shellWord(findProgram("tmux") ?? "tmux");
  const prelude = `eval "$(${program} save-buffer -b ${buffer} - \\; delete-buffer -b ${buffer})"`;
  const hasOldPane = isThere(tmux, pane);
  const loading = ["start-server", THEN, "load-buffer", "-b", buffer, "-", THEN] as const;
  const opening = placeFor(tmux, pane.session ?? "next-cycle", hasOldPane, launch.window);
  const running = ["-P", "-F", "#{pane_id} #{pid}", ...paneCommand(command, project, resumeArguments(lane), prelude)];
  try {
    const opened = tmux([...loading, ...opening, ...running], variablesFor(lane.place, launch));
    const [id = "", server = ""] = opened.split(" ");
    launch.pane = { id, server, swappedWith: hasOldPane ? pane.id : undefined };
  } catch (error) {
    attempt(tmux, ["delete-buffer", "-b", buffer]);
    return `It could not be started again, because ${messageOf(error)}.`;
  }
  // Scripts paste jobs into the old place, where the user's shell now waits. That shell lives on in the new window.
  if (hasOldPane) attempt(tmux, ["swap-pane", "-d", "-s", launch.pane.id, "-t", pane.id]);
}

/** Why the command has failed, if it has. Its pane is then closed. */
export function failureOf({ place }: Lane, launch: Launch): string | undefined {
  if (!launch.pane || !place.pane) return;
  const tmux = tmuxAt(place.pane.socket);
  const seen = lookAtPane(tmux, launch.pane.id);
  if (seen && seen.code === undefined) return;
  closePane(tmux, launch);
  if (!seen) return "It was started again, and its pane closed before it came up. To try again, use resume.";
  // Only a shell's own error is quoted. Any other screen may show the conversation.
  const error = seen.code === 126 || seen.code === 127 ? `: ${cutText(seen.lines.at(-1) ?? "", 200)}` : "";
  return `The relaunch command failed with exit code ${seen.code}${error}. Once that is mended, resume tries again.`;
}
