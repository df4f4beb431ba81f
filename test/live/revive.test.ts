// A loop that a passing fault has stopped goes on by itself.
import { editLane } from "../harness/edit_lane.ts";
import { cronCreate, FULL, goalChecker, model, own, scheduleWakeup, steps, usageLimit } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, startSession, typeDraft } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const env = { CLAUDE_CODE_MAX_RETRIES: "0" };
const QUICK = ["--stall-after", "0.5s"];
const OVERLOADED = { status: 529, errorType: "overloaded_error" };
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);
const isRound = ({ news }) => own(news).includes("<command-name>/loop");
const phaseOf = async (box) => JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0].lanes[0].phase;

for (const [driver, claude] of [["mod"], ["tmux"], ["tmux", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(
    `a round is submitted again after 529, 429, 500 and a lost connection, with ${name}`,
    { needs, claude },
    async (box) => {
      const round = "/loop 배포를 지켜봐\nand report @here";
      const faults = [OVERLOADED, { status: 429, errorType: "rate_limit_error" }, { status: 500 }, { drop: true }];
      const script = model(() => faults[session.journal("failure").length]);
      const session = await installed(box, ["--driver", driver, ...QUICK], script, { env });
      session.send(round);
      await session.event("recovered", 1, 90);
      const story = session.journal().map(({ event }) => event).filter((event) =>
        /failure|revived|report|recovered/.test(event)
      );
      const tries = ["revived", "failure"];
      assert.deepEqual(reasons(session, "report"), ["api-error"], JSON.stringify(session.journal(), null, 1));
      assert.deepEqual(story, ["failure", ...tries, ...tries, ...tries, "report", "revived", "recovered"]);
      assert.ok(session.requests.at(-1).all.includes(`<command-args>${round.slice(6)}</command-args>`));
      assert.deepEqual([session.lane().crons.length, session.lane().outage], [1, undefined]);
    },
  );
}

test("a wake-up's round that fails goes on as one loop, beside Claude Code's own fallback", {
  needs,
  together: true,
}, async (box) => {
  let rounds = 0;
  const script = model((view) => isRound(view) && ++rounds === 2 ? OVERLOADED : undefined, { delaySeconds: 60 });
  const session = await installed(box, QUICK, script, { env });
  session.send("/loop work");
  await session.event("revived", 1, 180);
  await session.event("stop", 2);
  const [wakeUp, ...others] = session.lane().crons;
  assert.ok(wakeUp.at < Date.now() + 130_000 && others.length === 0);
  assert.deepEqual([rounds, reasons(session, "report")], [3, []]);
  session.send(`/loop more ${FULL}`);
  await session.event("cleared");
  assert.doesNotMatch((await session.turn("next")).all, /<asked[^>]*>\n\/loop carry on/, "a round is no directive");
});

for (const [driver, claude] of [["mod"], ["tmux", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(
    `a failed round goes on though a clear overtakes its StopFailure hook, with ${name}`,
    { needs, claude },
    async (box) => {
      await wire(box, ["--driver", driver, ...QUICK]);
      const settings = box.json(box.settingsPath);
      const [hook] = settings.hooks.StopFailure[0].hooks;
      const holdBack = `touch "$0.begun"; until [ -e "$0.go" ]; do sleep 0.05; done; exec "$@"`;
      hook.args = ["-c", holdBack, `${box.root}/hook`, hook.command, ...hook.args];
      hook.command = "/bin/sh";
      box.write(box.settingsPath, settings);

      const script = model(() => session.journal("failure")[0] ? undefined : OVERLOADED);
      const session = await startSession(box, script, { env });
      session.send("/loop work");
      await session.until("the hook", () => box.read(`${box.root}/hook.begun`) !== undefined);
      session.send("/clear");
      const cleared = await session.event("start", 2);
      box.write(`${box.root}/hook.go`, "");

      assert.equal((await session.event("stop")).session, cleared.session);
      assert.ok(session.requests.at(-1).all.includes("<command-args>work</command-args>"));
      assert.deepEqual([reasons(session, "revived"), reasons(session, "report")], [["error"], []]);
      assert.equal(session.lane().crons.length, 1);
    },
  );
}

test("a try waits for a draft, which is untouched and reported", { needs }, async (box) => {
  const script = model(async () => session.journal("failure")[0] ? undefined : (await typeDraft(session), OVERLOADED));
  const session = await installed(box, ["--driver", "tmux", ...QUICK], script, { env });
  session.send("/loop work");
  assert.match((await session.event("report")).text, /needs a prompt to go on.*draft/);
  assert.deepEqual([session.draft(), session.lane().outage.tries], ["half typed", 0]);
  session.keys("C-u");
  await session.event("stop");
  assert.deepEqual([reasons(session, "revived").length, reasons(session, "recovered")], [1, ["unprompted"]]);
});

for (
  const [what, flags, fault, words] of [
    ["a 529 with revive off", ["--revive", "off"], OVERLOADED, /does not try again, as revive is off/],
    ["a 529 in observe mode", ["--mode", "observe"], OVERLOADED, /does not try again, as mode is not on/],
  ]
) {
  test(`${what} is reported at once, and is not retried`, { needs }, async (box) => {
    const session = await installed(box, [...QUICK, ...flags], model(() => fault), { env });
    session.send("/loop work");
    assert.match((await session.event("report")).text, words);
    assert.equal(await phaseOf(box), "stopped");
    await box.cli(["clear"]);
    assert.deepEqual([Object.keys(session.lane().reports), reasons(session, "revived")], [["api-error"], []]);
  });
}

for (
  const [what, fault, words] of [
    ["a bad key", { status: 401, errorType: "authentication_error" }, /unlikely to pass.*mend the API key/],
    ["an empty account", { status: 400, message: "Your credit balance is too low" }, /unlikely to pass.*credit/],
    ["an unknown model", { status: 404, errorType: "not_found_error" }, /unlikely to pass/],
  ]
) {
  test(`${what} is reported at once, and once, and is tried again`, { needs }, async (box) => {
    const session = await installed(box, QUICK, model(() => fault), { env });
    session.send("/loop work");
    await session.event("failure", 2);
    assert.match(session.journal("report")[0].text, words);
    assert.deepEqual([reasons(session, "report"), reasons(session, "revived")[0]], [["api-error"], "error"]);
  });
}

test(
  "a turn that fails beside a cron, or after it has scheduled the next round, is not submitted again",
  { needs },
  async (box) => {
    const search = { tool: "ToolSearch", input: { query: "select:CronCreate" } };
    const making = steps("5m CRON", [search, cronCreate("TICK"), OVERLOADED]);
    const script = model((view) => {
      if (view.afterTool === "ScheduleWakeup") return OVERLOADED;
      return view.news.includes("<command-args>work") ? scheduleWakeup("/loop work") : making(view);
    });
    const session = await installed(box, QUICK, script, { env });
    for (const [index, text] of ["/loop 5m CRON", "/loop work"].entries()) {
      session.send(text);
      await session.event("failure", index + 1);
      assert.deepEqual([await phaseOf(box), session.lane().crons.length], ["resting", index + 1]);
    }
    assert.deepEqual(reasons(session, "revived"), []);
  },
);

test("a goal goes on after an API error", { needs }, async (box) => {
  const script = model((view) => view.news.includes("go on with the goal") ? undefined : OVERLOADED);
  const session = await installed(box, QUICK, script, { env, aside: goalChecker(() => true) });
  session.send("/goal finish");
  await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
  assert.equal(reasons(session, "revived").length, 1);
});

test("at a usage limit the reset is told, nothing is typed, and Claude Code goes on by itself", {
  needs,
  together: true,
}, async (box) => {
  let resetsAt;
  const script = model((view) => {
    resetsAt ??= Date.now() + 25_000;
    if (Date.now() < resetsAt) return usageLimit(resetsAt);
    return view.afterTool
      ? undefined
      : { tool: "ScheduleWakeup", input: { delaySeconds: 3600, prompt: "/loop work", reason: "Next.", noop: false } };
  });
  const session = await installed(box, QUICK, script, { env, subscription: true });
  session.send("/loop work");
  assert.match((await session.event("report")).text, /usage limit is reached, until \w+ \d+, \d\d:\d\d UTC/);
  assert.match((await box.cli(["clear"])).stdout, /would cancel that wait/);
  assert.equal((await session.event("recovered", 1, 200)).reason, "usage-limit");
  assert.deepEqual([reasons(session, "revived"), session.lane().crons.length], [[], 1]);
});

test(
  "two minutes after the reset, a round that Claude Code has not gone on with is submitted",
  { needs },
  async (box) => {
    const script = model(() => session.journal("failure")[0] ? undefined : usageLimit(Date.now() + 3_600_000));
    const session = await installed(box, QUICK, script, { env, subscription: true });
    session.send("/loop work");
    await session.event("report");
    editLane(box, session.pid, ({ outage }) => [outage.since, outage.nextAt] = [Date.now() - 120_000, Date.now()]);
    await session.event("recovered");
    assert.deepEqual([reasons(session, "revived"), session.lane().crons.length], [["limit"], 1]);
  },
);

test("the weekly limit's dialog is reported, and is not answered", { needs }, async (box) => {
  const script = model(steps("DIRECTIVE", [usageLimit(Date.now() + 3 * 86_400_000, "seven_day")]));
  const session = await installed(box, QUICK, script, {
    env: { ...env, CLAUDE_CODE_SUBSCRIPTION_TYPE: "max" },
    subscription: true,
  });
  await session.turn("/loop work");
  session.send("DIRECTIVE");
  await session.until("the report", () => session.lane()?.reports.dialog);
  assert.match(session.lane().reports.dialog.text, /weekly limit/);
  assert.equal(session.info().status, "waiting");
});

test("with colours off, the box's hint after an API error is not taken for a draft", { needs }, async (box) => {
  const script = model(() => session.journal("failure")[0] ? undefined : OVERLOADED);
  const session = await installed(box, ["--driver", "tmux", ...QUICK], script, { env: { ...env, NO_COLOR: "1" } });
  session.send("/loop work");
  await session.event("stop");
  assert.deepEqual([reasons(session, "revived"), reasons(session, "report")], [["error"], []]);
});
