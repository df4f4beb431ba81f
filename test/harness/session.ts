import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { isRunning } from "../../lib/base/processes.ts";
import { readTurn } from "../../lib/claude/turn.ts";
import { tmux as tmuxDriver } from "../../lib/drivers/tmux.ts";
import { firstRunAnswers, noAccountVariables } from "../../lib/setup/live/session.ts";
import { startApi } from "./api.ts";
import { FULL, latch, model } from "./model.ts";
import { OLD_CLAUDE, processes, REPO, until, versionOf, which } from "./scratch.ts";
import { assert } from "./test.ts";
import { wire } from "./wire.ts";

const SUBSCRIPTION = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy-token-for-a-scripted-api" };

/** The environment in which the real Claude Code talks to a scripted API, with its first-run dialogs answered. */
export function claudeEnv(box, url, project = box.project) {
  const path = `${box.dirs.claude}/.claude.json`;
  // Only before the box's first session: a running one writes this file too, and would undo a later edit.
  if (box.read(path) === undefined) {
    box.write(path, firstRunAnswers([box.project, project]));
  }
  return { ...box.env, TERM: "xterm-256color", ...noAccountVariables(url, box.env.TMPDIR) };
}

/** The box's own tmux server, on a private socket. */
export function tmuxOf(box) {
  if (box.tmux) return box.tmux;
  const options = { env: box.env, encoding: "utf8", stdio: "pipe" };
  const flags = ["-u", "-S", `${box.root}/tmux`, "-f", "/dev/null"];
  box.tmux = (...args) => execFileSync(which("tmux"), [...flags, ...args], options);
  box.onClose(async () => {
    const pids = box.tmux("list-panes", "-a", "-F", "#{pane_pid}").trim().split("\n");
    box.tmux("kill-server");
    await until("the panes to exit", () => !processes().some(({ pid }) => pids.includes(`${pid}`)));
  });
  // Deno adds this process's variables to those that it is given, and the server would pass them on to every pane.
  const variables = Object.entries(box.env).map(([name, value]) => `${name}=${value}`);
  execFileSync("env", ["-i", ...variables, which("tmux"), ...flags, "new-session", "-d", "-s", "keep", "cat"], options);
  return box.tmux;
}

/** Makes the tmux that the product finds in this box behave as 3.7 does. The harness keeps using the real one. */
export function imitateTmux37(box) {
  const script = `#!/bin/sh\nexec bash '${REPO}/test/harness/tmux_3_7.sh' '${which("tmux")}' "$@"\n`;
  box.write("bin/tmux", script, { mode: 0o755 });
}

/** Kills the box's workers together with their keepers, so that none comes back by itself. */
export async function killWorkersForGood(box) {
  const isLeft = ({ args }) => /KEPT_SCRIPT|hooks\/worker\.ts/.test(args) && args.includes(box.dirs.state);
  const pids = processes().filter(isLeft).map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await until("them to be reaped", () => !pids.some(isRunning));
}

/** The workers that this box's hooks started. */
export function workers(box) {
  return processes().filter(({ args }) => args.includes("hooks/worker.ts") && args.includes(box.dirs.state));
}

/**
 * Starts the real Claude Code in the box's tmux, and waits for its prompt. With `subscription` it has a login token
 * instead of an API key. With `inShell` a shell stays in the pane when it exits. `aside` answers side requests.
 */
export async function startSession(box, script = model(), options = {}) {
  return launch(box, await startApi(box, script, { aside: options.aside }), options);
}

function launch(box, api, options) {
  const { args = [], env = {}, width = 100, project = box.project, inShell = false, subscription = false } = options;
  const tmux = tmuxOf(box);
  fs.mkdirSync(project, { recursive: true });
  const login = subscription ? SUBSCRIPTION : {};
  const variables = Object.entries({ ...claudeEnv(box, api.url, project), ...login, ...env })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${value}`);
  const command = ["env", ...variables, `${box.root}/bin/claude`, "--permission-mode", "acceptEdits", ...args];
  const argv = [...command, ...options.resuming ?? []];
  const known = new Set(registered(box).map(({ pid }) => pid));
  const pane = tmux(
    ...[
      "new-session",
      "-d",
      "-P",
      "-F",
      "#{pane_id}",
      "-x",
      `${width}`,
      "-y",
      "40",
      "-c",
      project.replaceAll("#", "##"),
    ],
    ...inShell ? ["bash", "--norc", "-ic", '"$@"; PS1="shell$ " exec bash --norc', "bash", ...argv] : argv,
  ).trim();
  return attach(box, api, options, { pane, command, isIt: ({ pid }) => !known.has(pid) });
}

/** Waits for the Claude Code in a pane to come up, and gives the means to drive it. */
async function attach(box, api, options, { pane, command, isIt }) {
  const tmux = tmuxOf(box);

  const session = {
    pane,
    command,
    requests: api.requests,
    url: api.url,
    tmux,
    screen: (...flags) => tmux("capture-pane", "-p", ...flags, "-t", pane),
    /** What the input box holds; undefined if there is none. */
    draft: () => /^❯\u00a0([\s\S]*)/.exec(session.screen().split(/^─{9}.*\n/m).at(-2) ?? "")?.[1].trim(),
    keys: (...keys) => tmux("send-keys", "-t", pane, ...keys),
    paste: (text) => tmux("set-buffer", "-b", "test", text, ";", "paste-buffer", "-d", "-r", "-b", "test", "-t", pane),
    /** Submits a prompt as a sender's script would: one write, whatever the pane is doing. */
    send: (text) => session.paste(`\x1b[200~${text}\x1b[201~\r`),
    info: () => registered(box).find(({ pid }) => pid === session.pid),
    lane: () => box.lane(session.pid),
    journal: (event) => box.journal(event).filter(({ lane }) => lane === `${session.pid}`),
    until: (what, look, seconds) =>
      until(what, look, {
        seconds,
        context: () => evidenceOf(box, session),
      }),
    /** Waits for the `count`th journal entry of a kind, and gives it. */
    event: (event, count = 1, seconds) =>
      session.until(`${event} ${count}`, () => session.journal(event)[count - 1], seconds),
    /** Waits for a request whose news holds `text`, and gives it. */
    request: (text, seconds) =>
      session.until(`a request with ${text}`, () => api.requests.find(({ news }) => news.includes(text)), seconds),
    idle: () => session.until("the prompt", () => /idle|shell/.test(session.info()?.status) && !session.lane()?.busy),
    /** Submits a prompt, waits for its turn to end, and gives its request. */
    async turn(text) {
      const [count, sentAt] = [api.requests.length, Date.now()];
      session.send(text);
      const request = await session.until(`the request for ${text}`, () => api.requests[count]);
      // Claude Code's status can show a turn late, and a short one never. Where our hooks run, the lane knows.
      await session.until("the turn's end", () => session.lane() || lastTurnEnd(box, request.session) >= sentAt);
      await session.idle();
      return request;
    },
    /** Ends Claude Code with a signal, unless it has ended, and waits until it is gone. */
    async end(signal = "SIGTERM") {
      const lives = () => processes().some(({ pid }) => pid === session.pid);
      if (lives()) process.kill(session.pid, signal);
      await until("Claude Code to exit", () => !lives());
    },
    /**
     * Ends it, and starts another with `--continue` in a new pane. That session shares the script and `requests`.
     * `--continue` passes over a session that began with /loop, which has to be resumed `byId`.
     */
    async restart(signal, { byId = false, prompt } = {}) {
      const resuming = byId ? ["--resume", session.lane().session] : ["--continue"];
      if (prompt) resuming.push(prompt);
      await session.end(signal);
      return launch(box, api, { ...options, resuming });
    },
    /** Waits for the Claude Code that next-cycle starts in its place. */
    async successor() {
      const hasResumed = ({ resumes }) => resumes === `${session.pid}`;
      const context = () => box.journal().map(({ ts, text }) => `${ts} ${text}`).join("\n");
      const { lane } = await until("a successor", () => box.journal("start").find(hasResumed), {
        seconds: 60,
        context,
      });
      return attach(box, api, options, { pane: box.lane(lane).pane.id, command, isIt: ({ pid }) => `${pid}` === lane });
    },
  };
  await session.until("Claude Code to start", () => {
    session.pid = registered(box).find((info) => isIt(info) && info.status)?.pid;
    return session.pid && session.screen().includes("❯\u00a0");
  }, 60);
  // The prompt shows before the SessionStart hooks have run, and until then a command would find no lane.
  const isWired = box.read(box.settingsPath)?.includes("/hooks/session_start.ts");
  if (isWired) await session.event("start");
  return session;
}

/** What a wait that has failed prints: the screen, the input box with its styles and cursor, the workers and the log. */
function evidenceOf(box, { screen, tmux, pane }) {
  const input = screen("-e").split("\n").findLast((line) => line.includes("❯"));
  return [
    screen().trimEnd().replace(/\n{3,}/g, "\n\n"),
    `${JSON.stringify(input)}, cursor at ${tmux("display", "-p", "-t", pane, "#{cursor_x},#{cursor_y}").trim()}`,
    ...workers(box).map(({ pid, args }) => `Worker ${pid}: ${/\S*worker\.ts/.exec(args)}`),
    ...box.journal().map(({ ts, text }) => `${ts} ${text}`),
  ].join("\n");
}

/** When a context's newest turn ended, by its transcript, which a clear leaves as it is; 0 if that has not. */
function lastTurnEnd(box, sessionId) {
  const dir = `${box.dirs.claude}/projects`;
  const names = fs.existsSync(dir) ? fs.readdirSync(dir, { recursive: true }) : [];
  const transcript = names.find((name) => name.endsWith(`/${sessionId}.jsonl`));
  return transcript ? readTurn(`${dir}/${transcript}`).endedAt : 0;
}

function registered(box) {
  const dir = `${box.dirs.claude}/sessions`;
  return (fs.existsSync(dir) ? fs.readdirSync(dir) : []).filter((name) => /^\d+\.json$/.test(name)).flatMap((name) => {
    try {
      return box.json(`${dir}/${name}`);
    } catch {
      return [];
    }
  });
}

/** Installs, then starts a session. */
export async function installed(box, flags, script, options) {
  await wire(box, flags);
  return startSession(box, script, options);
}

/** Brings a session to an open request that the tmux driver cannot carry out, because `hinder` ran just before. */
export async function pendingClear(box, hinder, { flags = [], script = () => {}, install = true, ...options } = {}) {
  const [written, go] = [latch(), latch()];
  if (install) await wire(box, ["--driver", "tmux", ...flags]);
  const session = await startSession(
    box,
    model(async (view) => view.afterTool === "Write" ? (written.open(), await go) : script(view)),
    options,
  );
  session.send(`/loop work ${FULL}`);
  await written;
  await hinder(session);
  go.open();
  await session.event("stop", 2);
  return session;
}

/** The key that leaves shell mode. */
export const LEAVE_SHELL_MODE = "\x1b[127u";

/** A hindrance to all of the tmux driver's keys: shell mode, in which there is no input box of the usual kind. */
export async function enterShellMode(session) {
  session.keys("!");
  await session.until("shell mode", () => session.screen().includes("shell mode"));
}

/** A hindrance to text that must be typed: a draft in the input box. */
export async function typeDraft(session) {
  session.keys("-l", "half typed");
  await session.until("the draft", () => session.draft() === "half typed");
}

/** The tmux driver's answer, were it to submit that text in the lane now. */
export function readyToType(lane, text = "/clear") {
  return tmuxDriver.prepare({ lane, job: { text } });
}

/** Each driver that can type, with each pinned Claude Code that has it. */
export const TYPISTS = [["mod"], ["tmux"], ["tmux", OLD_CLAUDE]].map(([driver, claude]) => ({
  driver,
  claude,
  title: `${driver} on ${versionOf(claude)}`,
}));

/** Runs a command of ours, checks its exit code, and gives what it printed. */
export async function run(box, args, { code = 0, ...options } = {}) {
  const result = await box.cli(args, options);
  const log = box.journal().map(({ ts, text }) => `${ts} ${text}`).join("\n");
  assert.equal(result.code, code, `${result.stdout}${result.stderr}${log}`);
  return result.stdout + result.stderr;
}

/** Writes the script that starts Claude Code as `session` was started, as a user's wrapper would, and gives its path. */
export function wrapperOf(box, session, before = "") {
  const words = session.command.map((word) => `'${word}'`).join(" ");
  return box.write("start claude", `#!/bin/sh\n${before}\nexec ${words} "$@"\n`, { mode: 0o755 });
}
