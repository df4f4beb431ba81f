/** Running Claude Code in a tmux pane, for a relaunch and for `start`. No key is ever pressed there. */
import { spawnSync } from "node:child_process";
import { findProgram } from "../base/processes.ts";

/** Runs one tmux command, or several with `THEN` between them. It gives what that prints, and throws if it fails. */
export type Tmux = (words: (string | typeof THEN)[], input?: string) => string;

export const THEN = Symbol("then");

/** The tmux server at that socket, or else the user's usual one. */
export function tmuxAt(socket?: string): Tmux {
  const program = findProgram("tmux");
  return (words, input = "") => {
    if (!program) throw new Error("tmux was not found");
    // An argument that ends in a semicolon would end tmux's command.
    const argv = words.map((word) => word === THEN ? ";" : word.replace(/;$/, "\\;"));
    const command = ["-u", "TMUX_PANE", program, "-u", ...socket ? ["-S", socket] : [], ...argv];
    const { status, stdout, stderr } = spawnSync("/usr/bin/env", command, { input, encoding: "utf8", timeout: 10_000 });
    if (status !== 0) throw new Error(`tmux failed (${stderr?.trim()})`);
    return stdout.replace(/\n$/, "");
  };
}

/** What tmux says of a pane or a window, in that format; undefined if there is none. */
export function describe(tmux: Tmux, target: string, format: string): string | undefined {
  try {
    return tmux(["has-session", "-t", target, THEN, "display-message", "-p", "-t", target, format]);
  } catch {
    return undefined;
  }
}

/** tmux expands formats in the names that it is given. */
export function literal(name: string): string {
  return name.replaceAll("#", "##");
}

/**
 * The arguments of a pane that runs the user's command in a folder. If that fails in its first minute, the pane stays
 * for a while, so that the error can be read. `prelude` is shell code that runs first.
 */
export function paneCommand(command: string, folder: string, args: string[], prelude = ""): string[] {
  const script = [
    prelude,
    "began=$(date +%s)",
    `(cd "$1" || exit 126; shift; ${command} "$@"\n)`,
    "status=$?",
    '[ "$(date +%s)" -gt $((began + 60)) ] && exit',
    `echo "${ENDED} $status"; sleep 5`,
  ];
  return ["/bin/sh", "-c", script.join("\n"), "sh", folder, ...args];
}

const ENDED = "next-cycle: the command ended with";

/** The last lines of such a pane, and its command's exit code once that has ended. */
export function lookAtPane(tmux: Tmux, pane: string): { lines: string[]; code?: number } {
  if (describe(tmux, pane, "#{pane_id}") !== pane) return { lines: [], code: 1 };
  const all = tmux(["capture-pane", "-p", "-J", "-t", pane]).split("\n").map((line) => line.trimEnd()).filter(Boolean);
  const code = all.at(-1)?.split(`${ENDED} `)[1];
  return code === undefined ? { lines: all } : { lines: all.slice(0, -1), code: Number(code) };
}
