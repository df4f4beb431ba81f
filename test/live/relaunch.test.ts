import { FINISH, latch, model, own } from "../harness/model.ts";
import { until } from "../harness/scratch.ts";
import { installed, run, startSession, watchers, wrapperOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const reported = (box) => box.journal("report").map(({ text }) => text);
const allow = (box, session, before) => run(box, ["config", "relaunch", `'${wrapperOf(box, session, before)}'`]);
const noWatcher = (box) => until("the watchers to leave", () => watchers(box).length === 0);

for (const { driver, claude, title } of TYPISTS) {
  test(`a crashed Claude Code is started again in its tmux session, and its loop goes on once, with ${title}`, {
    needs,
    claude,
    everyRuntime: driver === "mod",
  }, async (box) => {
    const project = `${box.root}/내 #{host} $(x); 'p'`;
    const inShell = driver === "mod";
    await wire(box, ["--driver", driver]);
    const first = await startSession(box, model(), { inShell, project, args: ["--name", "billing"] });
    const name = first.tmux("display", "-p", "-t", first.pane, "#{session_name}");
    await allow(box, first);
    await first.turn("/loop work");
    await first.end("SIGKILL");
    const second = await first.successor();
    await second.event("stop");
    assert.deepEqual(
      [second.tmux("display", "-p", "-t", second.pane, "#{session_name}"), second.lane().place.project],
      [name, project],
    );
    assert.equal(own(second.requests.at(-1).all).match(/<command-name>\/loop/g).length, 2);
    assert.deepEqual(reported(box), ["Claude Code has died. It is being started again."]);
    assert.deepEqual([second.loops().length, box.journal("recovered").length], [1, 1]);
    assert.match(await run(box, ["report"]), /nothing needs you[^]*billing[^]*1 time, next-cycle started/);
    if (inShell) assert.doesNotMatch(first.screen(), /--resume/);
  });
}

test("with tmux gone too, a job that the crash cut off is finished; the fourth crash in an hour is left", {
  needs,
}, async (box) => {
  const script = model(({ news }) => own(news).includes("JOB-1") && !news.includes("cut off") ? latch() : undefined);
  const first = await installed(box, [], script);
  await allow(box, first);
  first.tmux("kill-session", "-t", "keep");
  await run(box, ["send", "JOB-1"]);
  await first.end("SIGKILL");
  const second = await first.successor();
  await second.request(FINISH);
  second.tmux("new-session", "-d", "-s", "keep", "cat");
  await second.idle();
  await second.turn("/loop work");
  editLane(box, second.pid, ({ relaunches }) => relaunches.push(Date.now(), Date.now()));
  await second.end("SIGKILL");
  assert.match(
    (await until("the report", () => box.journal("report")[1])).text,
    /three times within the hour.*`claude --resume \S+ --permission-mode acceptEdits`\. Add any other flags/,
  );
  await noWatcher(box);
  assert.equal(box.journal("relaunched").length, 1);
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
  await noWatcher(box);
  assert.deepEqual(box.journal("relaunched"), []);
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
  "a relaunch that stops at a dialog is told",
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
  },
);
