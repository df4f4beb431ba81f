// What real machines do to a night: sleep, background sessions, and variables that are meant for other programs.
import * as fs from "node:fs";
import process from "node:process";
import { startApi } from "../harness/api.ts";
import { FULL, model } from "../harness/model.ts";
import { processes, until } from "../harness/scratch.ts";
import { claudeEnv, installed, killWatchers, run, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];

/** Claude Code's supervisor and its spare processes outlive tmux, and keep their sockets outside the box. */
function endBackgroundOnClose(box) {
  const isOfBox = ({ pid, args }) => {
    try {
      const variables = fs.readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
      return / (daemon run|bg-pty-host|bg-spare) |--bg-/.test(args) && variables.includes(`HOME=${box.home}`);
    } catch {
      return false;
    }
  };
  box.onClose(async () => {
    const folders = new Set();
    await until("the background sessions to end", () => {
      const left = processes().filter(isOfBox);
      for (const { pid, args } of left) {
        for (const folder of args.match(/\/tmp\/cc-daemon-\d+\/\w+/g) ?? []) folders.add(folder);
        try {
          process.kill(pid, "SIGKILL");
        } catch { /* It has just ended. */ }
      }
      return left.length === 0;
    });
    for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true });
  });
}

const waitFor = (box, what, look) =>
  until(what, look, { seconds: 60, context: () => box.journal().map(({ ts, text }) => `${ts} ${text}`).join("\n") });

async function assertClearedByMod(box, requests, { lane: key }) {
  await run(box, ["send", FULL, "--lane", key]);
  await waitFor(box, "the clear", () => box.journal("cleared")[0]);
  await run(box, ["send", "AFTER", "--lane", key]);
  const { all } = await waitFor(box, "the request", () => requests.find(({ news }) => news.includes("AFTER")));
  assert.match(all, /Handoff number 1\./);
  const lane = JSON.parse(await run(box, ["status", "--json"])).nodes[0].lanes.find(({ lane }) => lane === key);
  assert.deepEqual([lane.driver, lane.health, lane.nextWakeIn > 0], ["mod", "well", true]);
  await waitFor(box, "one watcher", () => watchers(box).length === 1);
  assert.deepEqual([box.journal("report"), box.journal("ended")], [[], []]);
}

const WAYS = { "/bg": (session) => session.send("/bg"), "Left at an empty prompt": (session) => session.keys("Left") };

for (const [way, move] of Object.entries(WAYS)) {
  test(`a loop that ${way} moves to the background is the same work, watched and cleared`, { needs }, async (box) => {
    const session = await installed(box, []);
    endBackgroundOnClose(box);
    await session.turn("/loop work");
    move(session);
    const start = await waitFor(box, "the take-over", () => box.journal("start").find(({ resumes }) => resumes));
    await assertClearedByMod(box, session.requests, start);
    const { lanes } = JSON.parse(await run(box, ["report", "--json"])).nodes[0];
    assert.deepEqual(lanes.map(({ rounds }) => rounds).filter(Boolean), [3]);
  });
}

test("a loop that claude --bg starts is watched and cleared", { needs }, async (box) => {
  await wire(box);
  const api = await startApi(box, model());
  endBackgroundOnClose(box);
  const { code, stderr } = await box.exec([
    `${box.root}/bin/claude`,
    "--permission-mode",
    "acceptEdits",
    "--bg",
    "/loop work",
  ], {
    env: claudeEnv(box, api.url),
  });
  assert.equal(code, 0, stderr);
  await assertClearedByMod(box, api.requests, await waitFor(box, "the first round", () => box.journal("stop")[0]));
});

test("the session's variables for Node and Bun have no effect, and caffeinate is held while work is watched", {
  needs,
  everyRuntime: true,
}, async (box) => {
  // A stand-in for the real one, which ends with the process that -w names.
  const caffeinate = `#!/bin/sh\necho "$@" >> ${box.root}/awake\n`;
  box.write("bin/caffeinate", caffeinate, { mode: 0o755 });
  const preload = box.write("x.cjs", `if (/next-cycle/.test(process.argv.join())) process.exit(1);`);
  const env = { NODE_OPTIONS: `--require ${preload}`, BUN_OPTIONS: `--preload=${preload}` };
  await wire(box);
  box.write(box.settingsPath, { ...box.json(box.settingsPath), env });
  const session = await startSession(box);
  await session.turn("No loop yet.");
  assert.equal(box.read("awake"), undefined);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.until("the watcher's hold", () => box.read("awake")?.endsWith(`-s -w ${watchers(box)[0]?.pid}\n`));
  assert.deepEqual(session.journal("report"), []);
});

test(
  "a crash that ends the watcher too is told at the next Stop of any session on the node",
  { needs },
  async (box) => {
    // A shell reaps its child at once. tmux may leave it for minutes.
    const doomed = await installed(box, [], model(), { inShell: true });
    const other = await startSession(box);
    await doomed.turn("/loop work");
    await doomed.until("its watcher", () => watchers(box)[0]);
    process.kill(doomed.pid, "SIGSTOP");
    await killWatchers(box);
    await doomed.end("SIGKILL");
    await until("it to be reaped", () => !fs.existsSync(`/proc/${doomed.pid}`));
    await other.turn("Hello.");
    await doomed.told("report", ["crashed"]);
  },
);
