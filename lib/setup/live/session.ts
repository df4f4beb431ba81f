/** The node's own Claude Code, in a scratch home and a private tmux server, with the installed hooks and mod. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { env, type Json } from "../../core/runtime.ts";
import { configPath, type Dirs, dirsOf } from "../../base/paths.ts";
import type { DriverName } from "../../config/settings.ts";
import { keybindingsPath } from "../../claude/keys.ts";
import { applyEdit } from "../edits.ts";
import { type HookCommands, withFolders } from "../hook_commands.ts";
import { bindKeys } from "../keybindings.ts";
import { modDir, modStateFile } from "../mod_files.ts";
import { wire } from "../wiring.ts";

const KEY = "sk-ant-dummy-key-for-a-scripted-api";

/** The file in the config folder that holds the answers to the first-run dialogs. */
export const FIRST_RUN_FILE = ".claude.json";

/** Its content, for sessions in these projects. */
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

/** Arguments under which no side model judges a tool call. */
export const NO_ACCOUNT_ARGS = ["--permission-mode", "acceptEdits"];

/** The start of the input box's first line. A dialog shows the arrow too, but never the no-break space. */
export const INPUT_MARK = "❯\u00a0";

/** The tool call that schedules a self-paced loop's next round, an hour from now. */
export function wakeUpCall(prompt: string): { tool: string; input: Json } {
  return { tool: "ScheduleWakeup", input: { delaySeconds: 3600, prompt, reason: "The next round.", noop: false } };
}

/** The tool call that writes a file. */
export function writeCall(path: string, content: string): { tool: string; input: Json } {
  return { tool: "Write", input: { file_path: path, content } };
}

/** It is in tokens, and far below any model's window or auto-compaction. */
const THRESHOLD = "50k";

/** What is taken from the node. Nothing else of the user's is read: no settings, no hooks, no account. */
export interface Installed {
  claude: string;
  tmux: string;
  hooks: HookCommands;
  /** The folder of the installed mod. */
  mod: string;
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
  const hooks = Object.entries(installed.hooks).map(([event, hook]) => [event, withFolders(hook, dirs)]);
  const settings = wire("{}", { hooks: Object.fromEntries(hooks) });
  applyEdit({ path: `${dirs.claude}/settings.json`, text: settings.text });
  applyEdit({ path: keybindingsPath(dirs.claude), text: bindKeys("{}").text });
  applyEdit({ path: `${dirs.claude}/${FIRST_RUN_FILE}`, text: JSON.stringify(firstRunAnswers([project])) });
  applyEdit({ path: configPath(dirs), text: JSON.stringify({ version: 1, threshold: THRESHOLD, ...config }) });
  if (config.driver !== "mod") return;
  // Links are followed, or the next edit would go through one into the real mod.
  fs.cpSync(installed.mod, modDir(dirs.claude), { recursive: true, dereference: true });
  const stateFile = modStateFile(dirs);
  fs.rmSync(stateFile.path, { force: true });
  applyEdit(stateFile);
}

/** Starts Claude Code below `root`, against the API at `url`. */
export async function startSession(root: string, url: string, installed: Installed, driver: DriverName) {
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
    ...["new-session", "-d", "-x", "100", "-y", "40", installed.claude, ...NO_ACCOUNT_ARGS],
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
