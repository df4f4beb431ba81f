/** How to start Claude Code with no account, against an API of our own, and give it a loop. */
import type { Json } from "../../core/files.ts";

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
