// A loop that stops is told of once, and one that is well is not.
import { serve } from "../harness/api.ts";
import { bash, DIALOGS, FULL, isAsk, latch, model, scheduleWakeup, steps } from "../harness/model.ts";
import { OLD_CLAUDE, until, versionOf } from "../harness/scratch.ts";
import { freeze, installed, killWatchers, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const QUICK = ["--stall-after", "2s"];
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
    assert.equal(session.loops().length, 1);
    answers.unshift(STOP);
    await session.turn("stop it");
    session.keys("Escape");
    answers.shift();
    await session.turn("/loop FORGETFUL again");
    assert.deepEqual([session.lane().round, session.reasons("report")], [undefined, []]);
    await session.turn("/loop FORGETFUL once more");
    await session.told("report", ["loop-dropped"]);
    assert.equal(session.requests.filter(isScheduleAsk).length, 3);
    await session.turn("/loop work");
    await session.told("recovered", ["loop-dropped"]);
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

test("a wake-up that Escape has cancelled is reported when it is late, and never restarted", {
  needs,
  together: true,
}, async (box) => {
  const session = await installed(box, QUICK, model(undefined, { delaySeconds: 60 }));
  await session.turn("/loop work");
  session.keys("Escape");
  assert.equal((await session.event("report", 1, 150)).reason, "wake-late");
  await session.until("the watcher to leave", () => watchers(box).length === 0);
  assert.equal(session.requests.length, 2);
});

test(
  "settings.json that a tool replaces under a running loop is reported, until it is mended",
  { needs },
  async (box) => {
    const session = await installed(box, QUICK);
    await session.turn("/loop work");

    box.write(box.settingsPath, { theme: "dark" });
    assert.match((await session.event("report")).text, /no longer runs next-cycle's Stop hook.*next-cycle install/);
    await box.install();
    assert.equal((await session.event("recovered")).reason, "hooks-gone");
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
    await session.until("the clear to be given up", () => !session.lane().clear && !session.lane().turn);
    assert.deepEqual(session.reasons("report"), []);
  });
}

test("a gateway that gives no usage is reported once", { needs }, async (box) => {
  const session = await installed(box, [], async (view) => ({ ...await model()(view), tokens: 0 }));
  for (const text of ["/loop work", "two", "three", "four", "five"]) await session.turn(text);
  await session.told("report", ["unmeasured"]);
});

test(
  "a healthy loop with a long tool call sends a heartbeat, and causes no report and no request",
  { needs },
  async (box) => {
    const got = await listen(box, ["heartbeat", "report"]);
    const script = model(steps("LONG", [bash(`while [ ! -f ${box.root}/go ]; do sleep 0.1; done`)]));
    const session = await installed(box, ["--stall-after", "0.5s"], script, { args: ["--allowedTools", "Bash"] });
    await session.turn("/loop work");
    await session.until("the first heartbeat", () => got[0]);
    session.send("LONG");
    await session.until("the call", () => session.lane().view.calls[0]);
    for (let look = 0; look < 4; look++) await session.looked();
    box.write("go", "");
    await session.event("stop", 2);
    const count = session.requests.length;
    await session.looked();
    assert.deepEqual([got.map(({ event }) => event), session.requests.length], [["heartbeat"], count]);
  },
);

test("a machine that slept through a wake-up causes no report", { needs, together: true }, async (box) => {
  const session = await installed(box, ["--stall-after", "8s"], model(undefined, { delaySeconds: 60 }), {
    inShell: true,
  });
  await session.turn("/loop work");
  const watcher = await session.until("the watcher", () => watchers(box)[0]);
  const { at } = session.lane().round;
  await freeze(
    watcher,
    () => freeze(session, () => session.until("the night to pass", () => Date.now() > at + 10_000, 150)),
  );
  await session.event("stop", 2);
  assert.deepEqual(session.reasons(), []);
});

test(
  "a Claude Code that is frozen is reported by its watcher, and so is its return",
  { needs, together: true },
  async (box) => {
    const session = await installed(box, QUICK, model(), { inShell: true });
    await session.turn("/loop work");
    await session.until("the watcher", () => watchers(box)[0]);
    await freeze(session, async () => {
      assert.match((await session.event("report", 1, 100)).text, /mod does not answer/);
      assert.equal((await session.status()).health, "unwatched");
      assert.match(await run(box, ["send", "JOB"], { code: 1 }), /Nothing was done.*reload-plugins/);
    });
    await session.told("recovered", ["driver"]);
    assert.deepEqual([session.reasons(), session.runs("JOB")], [["driver"], 0]);
  },
);

test("a Stop hook that does not run is found out at the end of the next turn", { needs }, async (box) => {
  const session = await installed(box, QUICK);
  await session.turn("/loop work");
  const script = `${box.dirs.data}/current/hooks/stop.ts`;
  const source = box.read(script);
  box.write(script, "");
  await session.turn("a round");
  await session.told("report", ["hooks-gone"]);
  assert.match(await run(box, ["doctor"], { code: 1 }), /fail lane \d+: .*no longer runs/);
  box.write(script, source);
  await session.turn("another");
  await session.told("recovered", ["hooks-gone"]);
});

test("a watcher that is killed is back after the next turn, in time to tell of a crash", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("/loop work");
  const lock = `${box.dirs.state}/lanes/${session.pid}/watcher.lock`;
  const first = await session.until("the watcher", () => box.read(lock));
  await killWatchers(box);
  await session.turn("go on");
  assert.notEqual(box.read(lock), first);
  // The mod starts a watcher once a second at most.
  await session.until("another watcher", async () => box.read(lock) ?? void await session.turn("go on"));
  await session.end("SIGKILL");
  await until("the report", () => box.journal("report").some(({ reason }) => reason === "crashed"));
});

test("a watcher that is killed is started again with no turn, and uninstalling ends it", {
  needs,
  everyRuntime: true,
  together: true,
}, async (box) => {
  const session = await installed(box, QUICK);
  await session.turn("/loop work");
  const { pid } = await session.until(
    "the watcher",
    () => box.read(`${box.dirs.state}/lanes/${session.pid}/watcher.lock`) && watchers(box)[0],
  );
  await killWatchers(box);
  await session.until("one new watcher", () => watchers(box).length === 1 && watchers(box)[0].pid !== pid);
  await run(box, ["uninstall"]);
  await session.until("no watcher", () => watchers(box).length === 0);
});

test("a lane's file that is damaged under a live mod is written again, whole", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("/loop work");
  box.write(`${box.dirs.state}/lanes/${session.pid}/lane.json`, "{");
  session.send(`more ${FULL}`);
  await session.event("cleared");
  assert.deepEqual([session.loops().length, session.reasons()], [1, []]);
});

test(
  "a bad setting stops all clearing, is reported once, and clearing goes on when it is mended",
  { needs },
  async (box) => {
    const session = await installed(box, QUICK);
    await session.turn("/loop work");
    box.write(box.configPath, { threshold: "0.3" });
    for (const text of [FULL, "again"]) await session.turn(text);
    await session.told("report", ["fault"]);
    assert.deepEqual(session.requests.filter(isAsk), []);
    box.write(box.configPath, {});
    session.send("mended");
    await session.event("cleared");
    assert.deepEqual([session.reasons(), session.reasons("recovered")], [["fault"], ["fault"]]);
  },
);
