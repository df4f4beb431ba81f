import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { isRunning } from "../../lib/base/processes.ts";
import { firstRunAnswers, noAccountVariables } from "../../lib/setup/live/session.ts";
import { startApi } from "./api.ts";
import { FULL, HANDOFF, latch, model, own } from "./model.ts";
import { processes, until, which } from "./scratch.ts";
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

/** The watchers of the box's lanes. */
export function watchers(box) {
  return processes().filter(({ args }) => /hooks\/watcher\.ts.* \d+$/.test(args) && args.includes(box.dirs.state));
}

/** Kills those watchers. A mod that lives starts its own again within some seconds. */
export async function killWatchers(box) {
  const pids = watchers(box).map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await until("them to be reaped", () => !pids.some(isRunning));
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
    ...inShell ? ["bash", "--norc", "-c", '"$@"; PS1="shell$ " exec bash --norc', "bash", ...argv] : argv,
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
    /** The reasons of the journal's entries of a kind. */
    reasons: (event = "report") => session.journal(event).map(({ reason }) => reason),
    /** Waits until those are the expected ones, since the mod writes the journal a moment after its lane. */
    async told(event, expected, seconds) {
      await session.until("", () => `${session.reasons(event)}` === `${expected}`, seconds).catch(() => {});
      assert.deepEqual(session.reasons(event), expected, evidenceOf(box, session));
    },
    /** The prompts of the wake-up and the crons, as the lane has them from Claude Code's list. */
    loops() {
      const { round, crons } = session.lane();
      return [...round?.at && !round.lapse ? [round] : [], ...crons].map(({ prompt }) => prompt);
    },
    /** The lane's row in `status`. */
    async status() {
      const { nodes: [{ lanes }] } = JSON.parse((await box.cli(["status", "--json"])).stdout);
      return lanes.find(({ lane }) => lane === `${session.pid}`);
    },
    /** How many requests have brought `text`, leaving out what we quote. */
    runs: (text) => api.requests.filter(({ news }) => own(news).includes(text)).length,
    idle: () => session.until("the prompt", () => /idle|shell/.test(session.info()?.status) && !session.lane()?.turn),
    /** Submits a prompt, waits for its turn to end, and gives its request. */
    async turn(text) {
      const [count, sentAt] = [api.requests.length, Date.now()];
      session.send(text);
      const request = await session.until(`the request for ${text}`, () => api.requests[count]);
      // Claude Code's status can show a turn late, and a short one never. Where our mod runs, the lane knows.
      const hasEnded = () => session.lane()?.turn === undefined && session.lane()?.context.promptAt >= sentAt;
      await session.until("the turn's end", () => hasEnded() || lastTurnEnd(box, request.session) >= sentAt);
      await session.idle();
      return request;
    },
    /** What Claude Code itself has scheduled, as the model sees it listed in one more turn. */
    async scheduled() {
      await session.idle();
      await session.turn("LIST THE CRONS");
      return [...api.requests.at(-1).news.matchAll(/^[\da-f]{8} — .*?: (.*)$/gm)].map(([, prompt]) => prompt).sort();
    },
    /** Waits until the mod has looked at all that has happened, which the answer to a command that does nothing shows. */
    async looked() {
      await run(box, ["stop", "never", "--lane", `${session.pid}`]);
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
      const resuming = byId ? ["--resume", session.lane()?.place.session ?? session.info().sessionId] : ["--continue"];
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
      return attach(box, api, options, {
        pane: box.lane(lane).place.pane.id,
        command,
        isIt: ({ pid }) => `${pid}` === lane,
      });
    },
  };
  await session.until("Claude Code to start", () => {
    session.pid = registered(box).find((info) => isIt(info) && info.status)?.pid;
    return session.pid && session.screen().includes("❯\u00a0");
  }, 60);
  // The prompt can show before the mod has opened its lane.
  const isWired = box.read(`${box.dirs.claude}/skills/next-cycle/hooks/hooks.json`) && !options.hasNoMod;
  if (isWired) await session.event("start");
  return session;
}

/** What a wait that has failed prints: the screen, the input box with its styles and cursor, the lane and the log. */
function evidenceOf(box, { screen, tmux, pane, pid }) {
  const log = box.journal().map(({ ts, text }) => `${ts} ${text}`);
  if (!tmux("list-panes", "-a", "-F", "#{pane_id}").split("\n").includes(pane)) return log.join("\n");
  const input = screen("-e").split("\n").findLast((line) => line.includes("❯"));
  return [
    screen().trimEnd().replace(/\n{3,}/g, "\n\n"),
    `${JSON.stringify(input)}, cursor at ${tmux("display", "-p", "-t", pane, "#{cursor_x},#{cursor_y}").trim()}`,
    `Watchers: ${watchers(box).map(({ pid }) => pid)}`,
    JSON.stringify(box.lane(pid))?.slice(0, 3000),
    ...log,
  ].join("\n");
}

/** When a context's newest turn ended, by its transcript, which a clear leaves as it is; 0 if that has not. */
function lastTurnEnd(box, sessionId) {
  const dir = `${box.dirs.claude}/projects`;
  const names = fs.existsSync(dir) ? fs.readdirSync(dir, { recursive: true }) : [];
  const transcript = names.find((name) => name.endsWith(`/${sessionId}.jsonl`));
  const ends = (box.read(`${dir}/${transcript}`) ?? "").split("\n").filter((row) => row.includes('"turn_duration"'));
  return Date.parse(/"timestamp":"(.*?)"/.exec(ends.at(-1))?.[1]) || 0;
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

/** Runs `hinder` when a full loop has written its handoff, just before the Stop that makes its clear due. */
export async function pendingClear(box, hinder, { flags = [], script = () => {}, install = true, ...options } = {}) {
  const [written, go] = [latch(), latch()];
  if (install) await wire(box, flags);
  const wrote = ({ afterTool }) => afterTool === HANDOFF || afterTool === "Write";
  const holding = model(async (view) => wrote(view) ? (written.open(), await go) : script(view));
  const session = await startSession(box, holding, options);
  session.send(`/loop work ${FULL}`);
  await written;
  await hinder(session);
  go.open();
  await session.event("stop", 2);
  return session;
}

/** Waits until a dialog takes keys, which is after its first second. */
export async function openDialog(session) {
  const isReady = ({ status, statusUpdatedAt }) => status === "waiting" && Date.now() - statusUpdatedAt > 1500;
  await session.until("a dialog", () => isReady(session.info()));
}

/** Presses Escape in a turn whose request hangs, and empties the input box. */
export async function interrupt(session, text) {
  session.send(text);
  await session.request(text);
  await session.until("the turn to show", () => session.info().status === "busy");
  session.keys("Escape");
  await session.idle();
  session.keys("C-u");
  await session.until("an empty box", () => session.draft() === "" || session.draft()?.startsWith("Try "));
}

/** Confirms an `/exit` that would end the loop. A dialog drops a key that comes just as it opens. */
export async function confirmExit(session) {
  const isAsking = () => session.screen().includes("Exit and stop tasks");
  await session.until("the question", isAsking);
  await until("the answer to be taken", () => {
    try {
      return !isAsking() || void session.keys("Enter");
    } catch {
      // Its pane has closed.
      return true;
    }
  });
}

/** Leaves a draft in the input box. */
export async function typeDraft(session) {
  session.keys("-l", "half typed");
  await session.until("the draft", () => session.draft() === "half typed");
}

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

/** Stops a session's process, as a machine that sleeps would, until `meanwhile` is over. It must run `inShell`. */
export async function freeze(session, meanwhile) {
  process.kill(session.pid, "SIGSTOP");
  await meanwhile();
  process.kill(session.pid, "SIGCONT");
}
