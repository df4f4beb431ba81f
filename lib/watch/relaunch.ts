/** Starting Claude Code again after a crash, as the same session: in its place in tmux, and with its variables. */
import { messageOf, newId } from "../core/runtime.ts";
import { cutText } from "../base/format.ts";
import { findProgram } from "../base/processes.ts";
import { shellWord } from "../base/remedy.ts";
import { runningSessions } from "../claude/own_files.ts";
import type { Lane, Place } from "../lane/lane.ts";
import { resumeArguments } from "../lane/succession.ts";
import { describe, literal, lookAtPane, paneCommand, THEN, type Tmux, tmuxAt } from "./tmux.ts";

/** What a watcher holds in memory for a relaunch. */
export interface Launch {
  /** The dead process's variables, as a shell script. It is empty unless the mod started this watcher. */
  variables: string;
  /** The window that the lane's pane was in. */
  window?: { index: string; name: string };
  /** The pane that has been opened, and whether it has changed places with the old one. */
  pane?: { id: string; isSwapped: boolean };
}

/** What Claude Code sets for its children. A new session must not inherit it. */
const OF_A_CHILD =
  /\b(CLAUDECODE|AI_AGENT|CLAUDE_(PID|PROJECT_DIR)|CLAUDE_CODE_(ENTRYPOINT|(SESSION|CHILD|MESSAGING|STARTER|PERSONS)_\w+))\b/g;

/** The window that a lane's pane is in. */
export function windowOf({ pane }: Place): Launch["window"] {
  const answer = pane && describe(tmuxAt(pane.socket), pane.id, "#{window_index} #{?automatic-rename,,#{window_name}}");
  const [, index, name = ""] = /^(\d+) (.*)$/.exec(answer ?? "") ?? [];
  return index === undefined ? undefined : { index, name };
}

/** Opens a pane as near to the old one's place as there is, with `argv`. Gives the tmux command for that. */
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
    const ofPane = 'for name in $(env | sed -n "s/^\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p"); do unset "$name"; done';
    const unwanted = [...new Set(launch.variables.match(OF_A_CHILD)), "COLUMNS", "LINES"].join(" ");
    const keep = 'export TMUX="$tmux" TMUX_PANE="$pane" TERM="$term"';
    return `tmux=$TMUX pane=$TMUX_PANE term=$TERM\n${ofPane}\n${launch.variables}\nunset ${unwanted}\n${keep}`;
  }
  // Naming the usual folder would move Claude Code's .claude.json.
  const folder = `[ ${shellWord(claudeDir)} = "$HOME/.claude" ] || export CLAUDE_CONFIG_DIR=${shellWord(claudeDir)}`;
  return [folder, ...Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}`)].join("\n");
}

/** Runs the user's command in the lane's place. Gives the reason if that cannot be done. */
export function relaunch(lane: Lane, command: string, launch: Launch): string | undefined {
  const { pane, project, claudeDir, pid } = lane.place;
  const args = resumeArguments(lane);
  if (!pane) return "It is not started again, because it did not run in tmux.";
  if (runningSessions(claudeDir).some((other) => other.session === args[1] && other.pid !== pid)) return;
  const tmux = tmuxAt(pane.socket);
  const [buffer, inPane] = [`next-cycle-${newId()}`, shellWord(findProgram("tmux") ?? "tmux")];
  const prelude = `eval "$(${inPane} save-buffer -b ${buffer} - \\; delete-buffer -b ${buffer})"`;
  try {
    // A server that was started anew gives the same ids to other panes.
    const isSwapped = describe(tmux, pane.id, "#{pid} #{pane_id}") === `${pane.server} ${pane.id}`;
    const opening = [
      ...placeFor(tmux, pane.session ?? "next-cycle", isSwapped, launch.window),
      "-P",
      "-F",
      "#{pane_id}",
    ];
    const loading = ["start-server", THEN, "load-buffer", "-b", buffer, "-", THEN] as const;
    const id = tmux(
      [...loading, ...opening, ...paneCommand(command, project, args, prelude)],
      variablesFor(lane.place, launch),
    );
    launch.pane = { id, isSwapped };
    // Scripts paste jobs into the old place, where the user's shell now waits. That shell lives on in the new window.
    if (isSwapped) tmux(["swap-pane", "-d", "-s", id, "-t", pane.id]);
  } catch (error) {
    return `It could not be started again, because ${messageOf(error)}.`;
  }
}

/** Why the command has failed, if it has. Its pane then goes, and the user's shell gets its place back. */
export function failureOf({ place }: Lane, launch: Launch): string | undefined {
  if (!launch.pane || !place.pane) return;
  const { id, isSwapped } = launch.pane;
  const tmux = tmuxAt(place.pane.socket);
  const { lines, code } = lookAtPane(tmux, id);
  if (code === undefined) return;
  launch.pane = undefined;
  if (isSwapped && describe(tmux, id, "#{pane_id}") === id) tmux(["swap-pane", "-d", "-s", id, "-t", place.pane.id]);
  // Only a shell's own error is quoted. Any other screen may show the conversation.
  const error = code === 126 || code === 127 ? `: ${cutText(lines.at(-1) ?? "", 200)}` : "";
  return `The relaunch command failed with exit code ${code}${error}. Once that is mended, resume tries again.`;
}
