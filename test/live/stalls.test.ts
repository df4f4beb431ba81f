// A loop that stops is told of once, and one that is well is not.
import process from "node:process";
import { serve } from "../harness/api.ts";
import { editLane } from "../harness/edit_lane.ts";
import { DIALOGS, FULL, isAsk, latch, model, scheduleWakeup, steps } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import {
  enterShellMode,
  installed,
  killWorkersForGood,
  LEAVE_SHELL_MODE,
  pendingClear,
  workers,
} from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const QUICK = ["--stall-after", "2s"];
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);
const isScheduleAsk = ({ news }) => news.includes("scheduled no next one");
const STOP = { tool: "ScheduleWakeup", input: { stop: true } };

/** Gives the box a webhook for these events, and the list of what it gets. */
async function listen(box, events) {
  const got = [];
  const url = await serve(box, (_, body, response) => (got.push(body), response.end()));
  box.write(box.configPath, { notify: [{ type: "webhook", url, events }] });
  return got;
}

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);
  test(`a round that schedules nothing is asked once, and reported if it still does not, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    const answers = [scheduleWakeup("/loop carry on"), STOP, { text: "No." }];
    const script = model((view) => {
      if (isScheduleAsk(view)) return answers.shift();
      if (view.news.includes("FORGETFUL")) return { text: "Done." };
    });
    const session = await installed(box, QUICK, script);
    await session.turn("/loop FORGETFUL");
    assert.deepEqual([session.lane().loop, session.lane().crons.length], ["running", 1]);
    answers.unshift(STOP);
    await session.turn("stop it");
    session.keys("Escape");
    answers.shift();
    await session.turn("/loop FORGETFUL again");
    assert.deepEqual([session.lane().loop, reasons(session, "report")], ["ended", []]);
    await session.turn("/loop FORGETFUL once more");
    assert.deepEqual(reasons(session, "report"), ["loop-dropped"]);
    assert.equal(session.requests.filter(isScheduleAsk).length, 3);
    await session.turn("/loop work");
    assert.deepEqual(reasons(session, "recovered"), ["loop-dropped"]);
  });
}

for (const [kind, words] of [["permission", /A permission dialog/], ["question", /A question from the model/]]) {
  test(`a ${kind} dialog that waits is told of once and never answered, and so is its end`, { needs }, async (box) => {
    const got = await listen(box, ["report", "recovered"]);
    const session = await installed(box, QUICK, model(steps("RISKY", [DIALOGS[kind](box)])));
    await session.turn("/loop work");
    session.send("RISKY");
    await session.until("the notification", () => got[0]);
    assert.match(got[0].text, words);
    assert.equal(JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0].lanes[0].stuck, true);
    assert.deepEqual([session.info().status, box.read("approved")], ["waiting", undefined]);
    session.keys("Enter");
    await session.until("the second", () => got[1]);
    await session.idle();
    assert.deepEqual(got.map(({ event, reason }) => `${event} ${reason}`), ["report dialog", "recovered dialog"]);
    assert.deepEqual(session.lane().reports, {});
  });
}

test(
  "a healthy loop with a long tool call sends heartbeats, and causes no report and no request",
  { needs },
  async (box) => {
    const got = await listen(box, ["heartbeat", "report"]);
    box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
    const command = `while [ ! -f ${box.root}/go ]; do sleep 0.1; done`;
    const session = await installed(
      box,
      ["--stall-after", "0.5s"],
      model(steps("LONG", [{ tool: "Bash", input: { command } }])),
    );
    /** Each heartbeat shows that the worker has had another look. */
    const looks = async (count) => {
      for (const goal = got.length + count; got.length < goal;) {
        const before = got.length;
        editLane(box, session.pid, (lane) => lane.checkedAt -= 300_000);
        await session.until("a heartbeat", () => got.length > before);
      }
    };
    await session.turn("/loop work");
    await session.until("the first heartbeat", () => got[0]);
    session.send("LONG");
    await session.request("LONG");
    editLane(box, session.pid, (lane) => lane.wakeAt = Date.now() - 60_000);
    await looks(3);
    box.write("go", "");
    await session.event("stop", 2);
    const count = session.requests.length;
    await looks(3);
    assert.deepEqual([...new Set(got.map(({ event }) => event))], ["heartbeat"]);
    assert.equal(session.requests.length, count);
  },
);

test("a wake-up that Escape has cancelled is reported when it is late, and never restarted", {
  needs,
  together: true,
}, async (box) => {
  const session = await installed(box, QUICK, model(undefined, { delaySeconds: 60 }));
  await session.turn("/loop work");
  session.keys("Escape");
  assert.equal((await session.event("report", 1, 150)).reason, "wake-late");
  await session.until("the worker to leave", () => workers(box).length === 0);
  assert.equal(session.requests.length, 2);
});

test("a machine that slept through a wake-up causes no report", { needs, together: true }, async (box) => {
  const session = await installed(box, ["--stall-after", "8s"], model(undefined, { delaySeconds: 60 }));
  await session.turn("/loop work");
  const [worker] = workers(box);
  // tmux would wake a pane's own process at once, so Claude Code is kept from its round by its pane's shell.
  process.kill(worker.pid, "SIGSTOP");
  editLane(box, session.pid, (lane) => lane.wakeAt = Date.now());
  const stoppedAt = Date.now();
  await session.until(
    "the night to pass",
    () => Date.now() > session.lane().crons[0].at - 3000 && Date.now() > stoppedAt + 10_000,
    150,
  );
  process.kill(worker.pid, "SIGCONT");
  await session.event("stop", 2);
  assert.deepEqual(reasons(session, "report"), []);
});

test(
  "settings.json that a tool replaces under a running loop is reported, until it is mended",
  { needs },
  async (box) => {
    const session = await installed(box, QUICK);
    await session.turn("/loop work");
    await session.until("the worker's first look", () => session.lane().wired);
    box.write(box.settingsPath, { theme: "dark" });
    assert.match((await session.event("report")).text, /no longer runs next-cycle's hooks.*next-cycle install/);
    await box.install();
    assert.equal((await session.event("recovered")).reason, "hooks-gone");
  },
);

test("hooks that are turned off under a running loop are found out by the next turn", { needs }, async (box) => {
  const session = await installed(box, QUICK);
  await session.turn("/loop work");
  box.write(box.settingsPath, { ...box.json(box.settingsPath), disableAllHooks: true });
  await session.until("a turn with no hook", async () => {
    const { promptAt } = session.lane();
    await session.turn("a round");
    return session.lane().promptAt === promptAt;
  });
  assert.equal((await session.event("report")).reason, "hooks-gone");
});

test(
  "a worker killed with its keeper is replaced by the next hook or by status, and by an upgrade; uninstalling ends it",
  {
    needs,
    everyRuntime: true,
  },
  async (box) => {
    const session = await installed(box, []);
    await session.turn("/loop work");
    const from = box.clone();
    box.write(`${from}/package.json`, { version: "9.0.0" });
    const status = () => box.exec([`${box.home}/.local/bin/next-cycle`, "status"]);
    for (
      const [kills, cause] of [[true, () => session.turn("hello")], [true, status], [
        false,
        () => box.install([], { from }),
      ]]
    ) {
      const [{ pid }] = workers(box);
      if (kills) await killWorkersForGood(box);
      await cause();
      await session.until("one new worker", () => workers(box).length === 1 && workers(box)[0].pid !== pid);
    }
    await box.cli(["uninstall"]);
    await session.until("no worker", () => workers(box).length === 0);
  },
);

for (
  const [what, disturb] of [
    ["Escape during the ask", (session) => session.keys("Escape")],
    ["an API error in the handoff's turn", (_, held) => held.open({ status: 529, errorType: "overloaded_error" })],
  ]
) {
  test(`after ${what}, an idle lane is not said to be overdue`, { needs }, async (box) => {
    const held = latch();
    const script = model((view) => isAsk(view) ? held : undefined);
    const session = await installed(box, ["--stall-after", "1s"], script, { env: { CLAUDE_CODE_MAX_RETRIES: "0" } });
    session.send(`/loop work ${FULL}`);
    await session.request("no fresh handoff");
    disturb(session, held);
    await session.until("the clear to be given up", () => !session.lane().dueSince && !session.lane().busy);
    assert.deepEqual(reasons(session, "report"), []);
  });
}

test("/compact with a request open withdraws it, and nothing is overdue", { needs }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  await session.event("waiting");
  session.paste(`${LEAVE_SHELL_MODE}/compact\r`);
  await session.event("start", 2);
  assert.deepEqual([session.lane().dueSince, session.lane().request, reasons(session, "sent")], [
    undefined,
    undefined,
    [],
  ]);
});

test("a gateway that gives no usage is reported once", { needs }, async (box) => {
  const session = await installed(box, [], async (view) => ({ ...await model()(view), tokens: 0 }));
  for (const text of ["/loop work", "two", "three", "four", "five"]) await session.turn(text);
  assert.deepEqual(reasons(session, "report"), ["unmeasured"]);
});
