/** The node's own Claude Code, in a scratch home and a private tmux server, with the installed hooks and mod. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { env, ifExists, type Json } from "../../core/runtime.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import type { HookCommand } from "../../claude/hook_settings.ts";
import { applyEdit } from "../edits.ts";
import { modDir, siteFile } from "../mod_files.ts";
import { withFolders } from "../wiring.ts";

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

/** The start of the input box's first line. A dialog shows the arrow too, but never the no-break space. */
export const INPUT_MARK = "❯\u00a0";

/** It is in tokens, and far below any model's window or auto-compaction. */
const THRESHOLD = "50k";

/** What is taken from the node. Nothing else of the user's is used: no other hook, and no account. */
export interface Installed {
  claude: string;
  tmux: string;
  gate: HookCommand;
  /** The folder that has the installed mod. */
  claudeDir: string;
  switches: Json;
}

/** A running session. It ends with its scratch folder. */
export interface Session {
  dirs: Dirs;
  marker: string;
  /** The pane's text, and whether Claude Code has exited. */
  look(): Promise<{ screen: string; exited: boolean }>;
  type(text: string): Promise<void>;
  pressEnter(): Promise<void>;
}

function furnishHome(dirs: Dirs, project: string, installed: Installed, config: { driver: string; marker: string }) {
  const gate = withFolders(installed.gate, dirs);
  const write = (path: string, value: Json) => applyEdit({ path, text: JSON.stringify(value) });
  write(`${dirs.claude}/settings.json`, { ...installed.switches, hooks: { Stop: [{ hooks: [gate] }] } });
  write(`${dirs.claude}/.claude.json`, firstRunAnswers([project]));
  write(configPath(dirs), { version: 1, threshold: THRESHOLD, ...config });
  // An administrator's policy may come from the server, and Claude Code keeps that in this file.
  const policy = "remote-settings.json";
  ifExists(() => fs.copyFileSync(`${installed.claudeDir}/${policy}`, `${dirs.claude}/${policy}`));
  // Links are followed, or the next edit would go through one into the real mod.
  fs.cpSync(modDir(installed.claudeDir), modDir(dirs.claude), { recursive: true, dereference: true });
  const site = siteFile(dirs, [gate.command, ...gate.args.map((arg) => arg.replace(/stop\.ts$/, "watcher.ts"))]);
  fs.rmSync(site.path, { force: true });
  applyEdit(site);
  fs.mkdirSync(dirs.state, { recursive: true });
}

/** Starts Claude Code below `root`, against the API at `url`. */
export async function startSession(root: string, url: string, installed: Installed, driver: string) {
  const [home, project, tmp, marker] = [`${root}/home`, `${root}/project`, `${root}/tmp`, `${root}/marker`];
  const dirs = dirsOf({ HOME: home });
  for (const dir of [project, tmp]) fs.mkdirSync(dir, { recursive: true });
  furnishHome(dirs, project, installed, { driver, marker });

  const variables = {
    PATH: env.PATH,
    LANG: env.LANG ?? "C.UTF-8",
    SHELL: "/bin/sh",
    HOME: home,
    CLAUDE_CONFIG_DIR: dirs.claude,
    ...noAccountVariables(url, tmp),
  };
  const tmux = (...args: string[]): Promise<string> =>
    new Promise((resolve, reject) => {
      const argv = ["-u", "-S", `${root}/tmux`, "-f", "/dev/null", ...args];
      execFile(installed.tmux, argv, { cwd: project, env: variables, timeout: 10_000 }, (error, stdout, stderr) => {
        if (error) reject(new Error(`tmux ${args[0]} failed (${stderr.trim() || error.code || "no answer"})`));
        else resolve(stdout);
      });
    });
  await tmux(
    ...["start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";"],
    ...["new-session", "-d", "-x", "100", "-y", "40", installed.claude, "--permission-mode", "acceptEdits"],
  );

  return {
    dirs,
    marker,
    async look() {
      const said = await tmux("display-message", "-p", "#{pane_dead}", ";", "capture-pane", "-p", "-J", "-S", "-");
      const [dead, ...lines] = said.split("\n");
      return { screen: lines.join("\n"), exited: dead === "1" };
    },
    type: async (text) => void await tmux("send-keys", "-l", text),
    pressEnter: async () => void await tmux("send-keys", "Enter"),
  } satisfies Session;
}
