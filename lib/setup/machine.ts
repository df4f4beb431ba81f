/** What the checks know of this machine. */
import { object, peekJson } from "../base/files.ts";
import type { Dirs } from "../base/paths.ts";
import { type Env, env } from "../base/runtime.ts";
import { claudeSettingsFiles } from "../claude/settings_files.ts";
import { type Claude, findClaude } from "../claude/versions.ts";
import { findTmux, type Tmux } from "./minimums.ts";

/** The folders, the programs and a session's variables. */
export interface Machine {
  dirs: Dirs;
  /** The project whose own Claude settings count too. */
  project: string | undefined;
  claude: Claude | undefined;
  tmux: Tmux | undefined;
  /** This process's variables, under those that Claude Code's settings give. */
  variables: Env;
}

/** Looks once, so that no check has to run a program again. */
export function lookAtMachine(dirs: Dirs, project?: string): Machine {
  const variables = { ...env };
  for (const path of claudeSettingsFiles(dirs.claude, project).toReversed()) {
    for (const [name, value] of Object.entries(object(peekJson(path).env))) variables[name] = String(value);
  }
  return { dirs, project, claude: findClaude(), tmux: findTmux(), variables };
}
