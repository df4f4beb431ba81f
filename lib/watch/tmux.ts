/** Running Claude Code in a tmux pane, for a relaunch and for `start`. No key is ever pressed there. */
import { spawnSync } from "node:child_process";
import { env } from "../core/runtime.ts";
import { findProgram } from "../base/processes.ts";

/** Runs one tmux command, or several with `THEN` between them. It gives what that prints, and throws if it fails. */
export type Tmux = (words: (string | typeof THEN)[], input?: string) => string;

export const THEN = Symbol("then");

/** The variables that Claude Code sets for its children. A new session, or a new tmux server, must not inherit them. */
export const OF_A_CHILD =
  /\b(CLAUDECODE|AI_AGENT|CLAUDE_(PID|PROJECT_DIR)|CLAUDE_CODE_(ENTRYPOINT|(SESSION|CHILD|LAUNCHED|MESSAGING|STARTER|PERSONS)_\w+))\b/g;

/** The tmux server at that socket, or else the user's usual one. */
export function tmuxAt(socket?: string): Tmux {
  const program = findProgram("tmux");
  const inherited = Object.keys(env).join(" ").match(OF_A_CHILD) ?? [];
  const unsetting = ["TMUX_PANE", ...inherited].flatMap((name) => ["-u", name]);
  return (words, input = "") => {
    if (!program) throw new Error("tmux was not found");
    // An argument that ends in a semicolon would end tmux's command.
    const argv = words.map((word) => word === THEN ? ";" : word.replace(/;$/, "\\;"));
    const command = [...unsetting, program, "-u", ...socket ? ["-S", socket] : [], ...argv];
    const { status, stdout, stderr } = spawnSync("/usr/bin/env", command, { input, encoding: "utf8", timeout: 10_000 });
    if (status !== 0) throw new Error(`tmux failed (${stderr?.trim()})`);
    return stdout.replace(/\n$/, "");
  };
}

/** Runs a command whose pane, window or server may have gone. Then it gives undefined. */
export function attempt(tmux: Tmux, words: Parameters<Tmux>[0]): string | undefined {
  try {
    return tmux(words);
  } catch {
    return undefined;
  }
}

/** What tmux says of a pane or a window, in that format; undefined if there is none. */
export function describe(tmux: Tmux, target: string, format: string): string | undefined {
  return attempt(tmux, ["has-session", "-t", target, THEN, "display-message", "-p", "-t", target, format]);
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
    "next_cycle_began=$(date +%s)",
    `(cd "$1" || exit 126; shift; ${command} "$@"\n)`,
    "status=$?",
    '[ "$(date +%s)" -gt $((next_cycle_began + 60)) ] && exit',
    `echo; echo "${ENDED}$status"; sleep 5`,
  ];
  return ["/bin/sh", "-c", script.join("\n"), "sh", folder, ...args];
}

const ENDED = "next-cycle: the command ended with ";

const LAST_LINES = 15;

/** The last lines of a pane, and the exit code of its `paneCommand` once that has ended. Undefined if the pane has gone. */
export function lookAtPane(tmux: Tmux, pane: string): { lines: string[]; code?: number } | undefined {
  const screen = attempt(tmux, ["capture-pane", "-p", "-J", "-t", pane]);
  if (screen === undefined) return;
  const lines = screen.split("\n").map((line) => line.trimEnd()).filter(Boolean);
  const end = lines.findLastIndex((line) => line.startsWith(ENDED));
  if (end < 0) return { lines: lines.slice(-LAST_LINES) };
  return { lines: lines.slice(0, end).slice(-LAST_LINES), code: parseInt(lines[end]?.slice(ENDED.length) ?? "") };
}
