/** The node's own Claude Code, in a scratch home and a private tmux server, with the installed hooks and mod. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { env, type Json } from "../../core/runtime.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { dirsOf, type Runtime } from "../../base/processes.ts";
import { currentPath } from "../copies.ts";
import { applyEdit, jsonFile } from "../edits.ts";
import { modDir, siteFile } from "../mod_files.ts";
import { gateCommand } from "../wiring.ts";

/** It is in tokens, and far below any model's window or auto-compaction. */
export const LIVE_THRESHOLD = 50_000;
const KEY = "sk-ant-dummy-key-for-a-scripted-api";

/** The content of `.claude.json` that answers the first-run dialogs, for sessions in these projects. */
export function firstRunAnswers(projects: string[]): Json {
  return {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
    projects: Object.fromEntries(projects.map((project) => [project, { hasTrustDialogAccepted: true }])),
  };
}

/** The variables that send every request to `url`, and keep temporary files in `tmp`. */
export function noAccountVariables(url: string, tmp: string): Record<string, string> {
  return {
    ANTHROPIC_API_KEY: KEY,
    ANTHROPIC_BASE_URL: url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    // Else a first start clones the list of plugins from GitHub.
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
    TMPDIR: tmp,
    CLAUDE_CODE_TMPDIR: tmp,
    XDG_RUNTIME_DIR: tmp,
  };
}

/** What is taken from the node. No hook of the user's is run, and their account is not used. */
export interface Installed {
  dirs: Dirs;
  runtime: Runtime;
  claude: string;
  tmux: string;
  /** The user's settings that can keep the cycle from working. */
  switches: Json;
}

/** A running session. It ends with its scratch folder. */
export interface Session {
  dirs: Dirs;
  driver: string;
  marker: string;
  /** Runs a command of its private tmux server, and gives what that prints. */
  tmux(...args: string[]): Promise<string>;
}

function furnishHome({ dirs, driver, marker }: Session, project: string, installed: Installed): void {
  const write = (path: string, value: Json) => applyEdit(jsonFile(path, value));
  const gate = gateCommand(installed.runtime, currentPath(installed.dirs), dirs);
  const { hooks, ...switches } = installed.switches;
  write(`${dirs.claude}/settings.json`, { ...switches, hooks: { Stop: [{ hooks: [gate] }] } });
  write(`${project}/.claude/settings.json`, { hooks });
  write(`${dirs.claude}/.claude.json`, firstRunAnswers([project]));
  write(configPath(dirs), { version: 1, threshold: LIVE_THRESHOLD, driver, marker });
  // The files are read and written anew, or the last edit could go through a link into the real mod.
  const mod = modDir(installed.dirs.claude);
  for (const name of fs.readdirSync(mod, { recursive: true, encoding: "utf8" })) {
    const path = `${modDir(dirs.claude)}/${name}`;
    if (fs.statSync(`${mod}/${name}`).isFile()) applyEdit({ path, text: fs.readFileSync(`${mod}/${name}`) });
  }
  applyEdit(siteFile({ ...dirs, data: installed.dirs.data }, installed.runtime));
  fs.mkdirSync(dirs.state, { recursive: true });
}

/** Starts Claude Code below `root`, against the API at `url`. */
export async function startSession(root: string, url: string, installed: Installed, driver: string): Promise<Session> {
  const [home, project, tmp] = [`${root}/home`, `${root}/project`, `${root}/tmp`];
  const dirs = dirsOf({ HOME: home });
  const shell = { PATH: env.PATH, LANG: env.LANG ?? "C.UTF-8", SHELL: "/bin/sh", HOME: home };
  const variables = { ...shell, CLAUDE_CONFIG_DIR: dirs.claude, ...noAccountVariables(url, tmp) };
  const tmux = (...args: string[]): Promise<string> =>
    new Promise((resolve, reject) => {
      const argv = ["-u", "-S", `${root}/tmux`, "-f", "/dev/null", ...args];
      execFile(installed.tmux, argv, { cwd: project, env: variables, timeout: 10_000 }, (error, stdout, stderr) => {
        if (error) reject(new Error(`tmux ${args[0]} failed (${stderr.trim() || error.code || "no answer"})`));
        else resolve(stdout);
      });
    });
  const session = { dirs, driver, marker: `${root}/marker`, tmux };
  fs.mkdirSync(tmp, { recursive: true });
  furnishHome(session, project, installed);
  await tmux(
    ...["start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";"],
    ...["new-session", "-d", "-x", "100", "-y", "40", installed.claude, "--permission-mode", "acceptEdits"],
  );
  return session;
}
