import type { Env } from "../core/runtime.ts";
import { claudeDirOf } from "../core/input.ts";

/** Where things are kept on this node. */
export interface Dirs {
  home: string;
  config: string;
  state: string;
  data: string;
  claude: string;
}

/**
 * The folders that `env` names. An installed hook is given `--config-dir=` and `--state-dir=`, which win, so that a project's
 * variables cannot point it at another config file.
 */
export function dirsOf(env: Env, args: string[] = []): Dirs {
  const home = env.HOME?.replace(/(?<=.)\/+$/, "");
  if (!home) throw new Error("HOME is not set. Set it to the home folder.");
  const base = (name: string, usual: string): string =>
    env[name]?.startsWith("/") ? env[name].replace(/\/+$/, "") : `${home}/${usual}`;
  const pinned = (flag: string): string | undefined => args.findLast((arg) => arg.startsWith(flag))?.slice(flag.length);
  return {
    home,
    config: pinned("--config-dir=") ?? `${base("XDG_CONFIG_HOME", ".config")}/next-cycle`,
    state: pinned("--state-dir=") ?? `${base("XDG_STATE_HOME", ".local/state")}/next-cycle`,
    data: `${base("XDG_DATA_HOME", ".local/share")}/next-cycle`,
    claude: claudeDirOf(env),
  };
}

/** The arguments that give another of our scripts the same folders. */
export function pin({ config, state }: Pick<Dirs, "config" | "state">): string[] {
  return [`--config-dir=${config}`, `--state-dir=${state}`];
}

/** The user's settings file. */
export function configPath(dirs: Dirs): string {
  return `${dirs.config}/config.json`;
}

/** A lane's key: Claude Code's process id, which outlives a clear, or else the session's id. */
export function laneKey(pid: number | undefined, session: string): string {
  return pid ? `${pid}` : `s-${session.replace(/[^\w-]/g, "_").slice(0, 100)}`;
}

/** The folder of one lane. */
export function laneDir(dirs: Dirs, key: string): string {
  return `${dirs.state}/lanes/${key}`;
}

/** The handoff that is a lane's alone. */
export function ownHandoff(dirs: Dirs, key: string): string {
  return `${laneDir(dirs, key)}/next-cycle.md`;
}

/** The parts of a lane's last briefing that were too long to show. */
export function restOfBriefing(dirs: Dirs, key: string): string {
  return `${laneDir(dirs, key)}/next-cycle-more.md`;
}

/** What the user has said in a lane, through all its clears. */
export function saidFile(dirs: Dirs, key: string): string {
  return `${laneDir(dirs, key)}/next-cycle-said.md`;
}

/** The installer's record of what it did. */
export function recordPath(dirs: Dirs): string {
  return `${dirs.data}/install.json`;
}
