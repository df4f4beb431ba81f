/** Where things are kept on a node. Pure. */

export interface Dirs {
  home: string;
  config: string;
  state: string;
  data: string;
  claude: string;
}

/** The arguments that give another of our scripts the same folders. */
export function pin({ config, state }: Pick<Dirs, "config" | "state">): string[] {
  return [`--config-dir=${config}`, `--state-dir=${state}`];
}

/** The user's settings file. */
export function configPath(dirs: Dirs): string {
  return `${dirs.config}/config.json`;
}

/** The installer's record of what it did. */
export function recordPath(dirs: Dirs): string {
  return `${dirs.data}/install.json`;
}

/** The journal's file that is written to. */
export function journalPath(dirs: Dirs): string {
  return `${dirs.state}/journal.jsonl`;
}

/** The folder of the alerts that wait. */
export function outboxDir(dirs: Dirs): string {
  return `${dirs.state}/outbox`;
}

/** Where a handoff is kept once it has left its lane. */
export function archivePath(dirs: Dirs, id: string): string {
  return `${dirs.state}/archive/${id}/next-cycle.md`;
}

/** The file that states the archive's format, with its text. */
export function archiveStamp(dirs: Dirs): [path: string, text: string] {
  return [`${dirs.state}/archive/.format`, '{"version": 1}\n'];
}

/** The folder of a lane, and what it holds. A lane's key is Claude Code's process id, which outlives a clear. */
export function lanePaths(dirs: Dirs, key: string) {
  const dir = `${dirs.state}/lanes/${key}`;
  return {
    dir,
    lane: `${dir}/lane.json`,
    handoff: `${dir}/next-cycle.md`,
    /** The user's words from before the current context. */
    words: `${dir}/next-cycle-said.md`,
    /** The gate's decision on a Stop, until the mod has taken it. */
    verdict: `${dir}/verdict.json`,
    /** A command is `ID.json` here. The lane's writer claims it by renaming it to `ID.taken`. */
    inbox: `${dir}/inbox`,
    /** It is there once the user has been told that no mod answers. */
    noMod: `${dir}/no-mod`,
    watcher: `${dir}/watcher.lock`,
  };
}

/** The places in which a prompt of the user's own may have the handoff written. Other sessions can write there too. */
export function sharedHandoffs({ project, claudeDir }: { project: string; claudeDir: string }): string[] {
  return [project, claudeDir].filter(Boolean).map((dir) => `${dir}/next-cycle.md`);
}

/** A path as a person would type it, which is the same on every node. */
export function withTilde(path: string, home: string): string {
  return `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}
