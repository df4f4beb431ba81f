// After a crash, the watcher gives back the same session: its place in tmux, its variables and its model.
import { lanePaths } from "../../lib/base/paths.ts";
import { bash, FINISH, FULL, latch, model, own, steps } from "../harness/model.ts";
import { processes, snapshot, until, which } from "../harness/scratch.ts";
import { installed, run, startSession, tmuxOf, watchers, wrapperOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const reported = (box) => box.journal("report").map(({ text }) => text);
const allow = (box, session, before) => run(box, ["config", "relaunch", `'${wrapperOf(box, session, before)}'`]);
const placeOf = ({ tmux, pane }) => tmux("display", "-p", "-t", pane, "#S:#I.#P #{pane_active}").trim();
const hangsAt = (job) =>
  model(({ news }) => own(news).includes(job) && !news.includes("cut off") ? latch() : undefined);

/** It is not the default, and its window is 200k without the ending that a transcript leaves out. */
const OTHER_MODEL = "claude-sonnet-4-6";

/** Plain Claude Code. If the variables that name the scripted API were lost, it must not start. */
const PLAIN = 'test -n "$ANTHROPIC_BASE_URL" && claude --permission-mode acceptEdits';

/** Waits until a watcher has the lane, which it holds the variables for. */
const watched = (box, { pid }) => until("its watcher", () => box.read(lanePaths(box.dirs, `${pid}`).watcher));

test("a crashed Claude Code is started again in its pane's place, with its variables, and its loop goes on once", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const project = `${box.root}/내 #{host} $(x); 'p'`;
  const stage = `STAGING-7 '한 "$(touch pwned)" \\\n#{host};`;
  const logging = `#!/bin/sh\necho "$@" >> '${box.root}/arguments'\nexec '${which("tmux")}' "$@"\n`;
  box.write("bin/tmux", logging, { mode: 0o755 });
  box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
  await wire(box, ["--relaunch", PLAIN]);
  const tmux = tmuxOf(box);
  tmux("set-environment", "-g", "STAGE", `${stage} `);
  const script = model(steps("PASTED", [bash('printenv STAGE LATER > variables; echo "$TMUX_PANE" > pane')]));
  const first = await startSession(box, script, { inShell: true, project, args: ["--name", "billing"] });
  tmux("set-environment", "-g", "STAGE", "production", ";", "set-environment", "-g", "LATER", "not ours");
  tmux("split-window", "-d", "-b", "-l", "3", "-t", first.pane, "cat");
  const place = placeOf(first);
  await first.turn("/loop work");
  await watched(box, first);
  await first.end("SIGKILL");
  const second = await first.successor();
  await second.event("stop");
  await second.idle();
  assert.deepEqual([placeOf(second), second.lane().place.project], [place, project]);
  assert.equal(own(second.requests.at(-1).all).match(/<command-name>\/loop/g).length, 2);
  assert.deepEqual(reported(box), ["Claude Code has died. It is being started again."]);
  assert.notEqual(second.requests.at(-1).model, OTHER_MODEL);
  assert.deepEqual([second.loops().length, box.journal("recovered").length], [1, 1]);
  assert.match(await run(box, ["report"]), /nothing needs you[^]*billing[^]*started Claude Code again 1 time/);

  tmux("send-keys", "-t", place.split(" ")[0], "-l", "\x1b[200~PASTED\x1b[201~\r");
  assert.equal(await second.until("the pasted job", () => box.read(`${project}/pane`)), `${second.pane}\n`);
  assert.equal(box.read(`${project}/variables`), `${stage} \n`);
  const commands = tmux("list-panes", "-a", "-F", "#{pane_start_command}");
  const stored = Object.keys(snapshot(box.dirs.state)).map(box.read);
  assert.match(box.read("arguments"), /swap-pane/);
  for (const text of [box.read("arguments"), commands, ...stored, ...processes().map(({ args }) => args)]) {
    assert.doesNotMatch(text ?? "", /STAGING-7/);
  }
  assert.equal(tmux("list-buffers"), "");

  assert.doesNotMatch(first.screen(), /--resume|PASTED/);
  first.keys("C-u", "touch shell-lives", "Enter");
  await until("the user's shell", () => box.read(`${project}/shell-lives`) === "");
});

for (const driver of ["mod", "clear"]) {
  test(
    `a crash right after a clear keeps the model, its 1M and the tmux window, with driver ${driver}`,
    { needs },
    async (box) => {
      const flags = ["--driver", driver, "--relaunch", PLAIN];
      const first = await installed(box, flags, undefined, { args: ["--model", `${OTHER_MODEL}[1m]`] });
      first.tmux("new-window", "-d", "-t", `${placeOf(first).split(":")[0]}:`, "cat");
      first.tmux("rename-window", "-t", first.pane, "api", ";", "move-window", "-s", first.pane, "-t", "1:7");
      const place = placeOf(first);
      first.send(`/loop work ${FULL}`);
      await first.event("cleared");
      await first.idle();
      await watched(box, first);
      const count = first.requests.length;
      await first.end("SIGKILL");
      const second = await first.successor();
      await second.event("stop");
      assert.deepEqual([...new Set(second.requests.map(({ model }) => model))], [OTHER_MODEL]);
      assert.equal(second.lane().view.reading.window, 1_000_000);
      assert.match(JSON.stringify(second.requests[count].body), /Handoff number 1/);
      assert.deepEqual([placeOf(second), second.tmux("display", "-p", "-t", second.pane, "#W")], [place, "api\n"]);
    },
  );
}

test("with tmux gone too, a job that was cut off is finished, and then one that was sent after the crash", {
  needs,
}, async (box) => {
  const first = await installed(box, [], hangsAt("JOB-1"));
  await allow(box, first, `until [ -e '${box.root}/go' ]; do sleep 0.1; done`);
  first.tmux("kill-session", "-t", "keep");
  await run(box, ["send", "JOB-1", "--wait", "0"], { code: 3 });
  await first.request("JOB-1");
  await first.until("the job in hand", () => first.lane().job);
  // Claude Code can resume only a session that has reached the disk.
  await first.until("its transcript", () => box.read(first.lane().place.transcript)?.includes("JOB-1"));
  await watched(box, first);
  await first.end("SIGKILL");
  assert.match(
    await run(box, ["send", "JOB-2", "--wait", "0"], { code: 3 }),
    /It is queued\. Claude Code is not running/,
  );
  box.write("go", "");
  const second = await first.successor();
  second.tmux("new-session", "-d", "-s", "keep", "cat");
  const [finish, next] = [await second.request(FINISH), await second.request("JOB-2")];
  assert.ok(second.requests.indexOf(finish) < second.requests.indexOf(next));
  // A Claude Code that the user starts in this new server must not take itself for a child of the dead one.
  assert.doesNotMatch(second.tmux("show-environment", "-g"), /^(CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_SESSION_ID)=/m);
});

test("a watcher is outside the pane's process group, whose SIGHUP would end the tmux that it is running", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const session = await installed(box, []);
  await session.turn("/loop work");
  await watched(box, session);
  const groupOf = async (pid) => Number((await box.exec(["ps", "-o", "pgid=", "-p", `${pid}`])).stdout);
  const watcher = parseInt(box.read(lanePaths(box.dirs, `${session.pid}`).watcher));
  assert.deepEqual([await groupOf(session.pid), await groupOf(watcher)], [session.pid, watcher]);
  await until("its starter to end", () => !processes().some(({ args }) => args.endsWith(`${session.pid} --detach`)));
});

test("the fourth crash in an hour is left to the user", { needs, together: true }, async (box) => {
  let session = await installed(box, []);
  await allow(box, session);
  await session.turn("/loop work");
  for (let crashes = 0; crashes < 3; crashes++) {
    await watched(box, session);
    await session.end("SIGKILL");
    session = await session.successor();
    await session.event("stop");
  }
  await session.end("SIGKILL");
  assert.match(
    (await until("the report", () => box.journal("report")[3])).text,
    /three times within the hour.*`claude --resume \S+ --permission-mode acceptEdits`\. Add any other flags/,
  );
  assert.deepEqual([box.journal("relaunched").length, session.lane().end.relaunch], [3, undefined]);
});

test("a relaunch program that is missing is told at once and not counted, and resume tries again", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const first = await installed(box, ["--relaunch", "my-claude"], undefined, { inShell: true });
  const place = placeOf(first);
  await first.turn("/loop work");
  await watched(box, first);
  await first.end("SIGKILL");
  const { text } = await until("the failure", () => box.journal("report")[1]);
  assert.match(text, /exit code 127: .*my-claude: (command )?not found.*resume/);
  assert.deepEqual([placeOf(first), first.lane().relaunches], [place, []]);
  const report = await run(box, ["report"]);
  assert.match(report, /1 lane needs you[^]*my-claude/);
  assert.doesNotMatch(report, /started Claude Code again|being started again/);

  box.write("bin/my-claude", `#!/bin/sh\n${PLAIN} "$@"\n`, { mode: 0o755 });
  assert.match(await run(box, ["resume"]), /being started again/);
  const second = await first.successor();
  await second.event("stop");
  assert.equal(placeOf(second), place);
  const later = await run(box, ["report"]);
  assert.match(later, /nothing needs you[^]*started Claude Code again 1 time/);
  assert.equal(later.match(/has died/g).length, 1);
});

test("a crash's alert says that a job was waiting; stop prints that job, and it never runs", { needs }, async (box) => {
  const script = model(({ news }) => own(news).includes("SLOW") ? latch() : undefined);
  const first = await installed(box, [], script);
  first.send("SLOW");
  await first.request("SLOW");
  await run(box, ["send", "DEPLOY it", "--wait", "0"], { code: 3 });
  await watched(box, first);
  await first.end("SIGKILL");
  const { text } = await until("the report", () => box.journal("report")[0]);
  assert.match(text, /has died\. 1 job that you sent is waiting\./);
  assert.doesNotMatch(text, /DEPLOY/);
  assert.match(await run(box, ["stop"]), /1 job was taken back: "DEPLOY it"/);
  const second = await first.restart("SIGKILL", { byId: true });
  await run(box, ["send", "LATER", "--wait", "30s"]);
  assert.deepEqual([second.runs("DEPLOY"), second.lane().queue], [0, []]);
});

const MEANT = {
  "SIGTERM": (session) => session.end("SIGTERM"),
  "a closed pane": (session) => session.tmux("kill-pane", "-t", session.pane),
  "a pause": (session, box) => run(box, ["pause"]).then(() => session.end("SIGKILL")),
};

test("it is not started again after SIGTERM, a closed pane, a pause or /exit", { needs }, async (box) => {
  await wire(box);
  for (const [cause, end] of Object.entries(MEANT)) {
    const session = await startSession(box);
    await allow(box, session);
    await session.turn(`/loop before ${cause}`);
    await end(session, box);
    await until("the report", () => session.journal("report")[0]);
    assert.match(reported(box).at(-1), /claude --resume/, cause);
  }
  const session = await startSession(box, model(({ news }) => news.includes("/loop") ? { status: 500 } : undefined), {
    env: { CLAUDE_CODE_MAX_RETRIES: "0" },
  });
  await session.turn("/loop before the exit");
  session.send("/exit");
  await until("the exit", () => {
    if (session.journal("exit")[0]) return true;
    if (/Enter to confirm/.test(session.screen())) session.keys("Enter");
  });
  await until("its watcher to leave", () => !watchers(box).some(({ args }) => args.endsWith(` ${session.pid}`)));
  assert.deepEqual([box.journal("relaunched"), reported(box).filter((text) => /being started/.test(text))], [[], []]);
});

test("it is not started again where a wrapper of the user's has done so", { needs }, async (box) => {
  const first = await installed(box, []);
  await allow(box, first);
  await first.turn("/loop work");
  const second = await first.restart("SIGKILL", { byId: true });
  await second.event("stop");
  await until("one watcher", () => watchers(box).length === 1);
  assert.deepEqual([box.journal("relaunched"), box.journal("revived").length], [[], 1]);
});

test(
  "a relaunch that stops at a dialog is told, and resume replaces it",
  { needs, together: true },
  async (box) => {
    const first = await installed(box, ["--stall-after", "1s"]);
    const file = `${box.dirs.claude}/.claude.json`;
    await allow(
      box,
      first,
      `sed -i.old 's/"hasTrustDialogAccepted": *true/"hasTrustDialogAccepted": false/' '${file}'`,
    );
    await first.turn("/loop work");
    await first.end("SIGKILL");
    await until("the second report", () => box.journal("report")[1], { seconds: 60 });
    assert.match(reported(box)[1], /has not come up: it may wait at a dialog/);
    assert.match(await run(box, ["report"]), /1 lane needs you/);

    const waiting = first.tmux("list-panes", "-a", "-F", "#{pane_id}").trim().split("\n").filter((id) => id !== "%0");
    await allow(
      box,
      first,
      `sed -i.old 's/"hasTrustDialogAccepted": *false/"hasTrustDialogAccepted": true/' '${file}'`,
    );
    await run(box, ["resume"]);
    const second = await first.successor();
    assert.equal(waiting.length, 1);
    assert.deepEqual(first.tmux("list-panes", "-a", "-F", "#{pane_id}").trim().split("\n").sort(), ["%0", second.pane]);
  },
);
