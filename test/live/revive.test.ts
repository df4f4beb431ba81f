// A loop that a passing fault has stopped goes on by itself.
import {
  cronCreate,
  FULL,
  goalChecker,
  isRound,
  model,
  OVERLOADED,
  scheduleWakeup,
  steps,
  usageLimit,
} from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, typeDraft } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const env = { CLAUDE_CODE_MAX_RETRIES: "0" };
const QUICK = ["--stall-after", "0.5s"];

for (const [driver, claude] of [["mod"], ["mod", OLD_CLAUDE]]) {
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
      assert.deepEqual(session.reasons("report"), ["api-error"], JSON.stringify(session.journal(), null, 1));
      assert.deepEqual(story, ["failure", ...tries, ...tries, ...tries, "report", "revived", "recovered"]);
      assert.ok(session.requests.at(-1).all.includes(`<command-args>${round.slice(6)}</command-args>`));
      assert.deepEqual([session.loops().length, session.lane().outage], [1, undefined]);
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
  await session.idle();
  assert.ok(session.lane().round.at < Date.now() + 130_000 && session.loops().length === 1);
  assert.deepEqual([rounds, session.reasons("report")], [3, []], JSON.stringify(session.journal(), null, 1));
  session.send(`/loop more ${FULL}`);
  await session.event("cleared");
  assert.doesNotMatch((await session.turn("next")).all, /<asked[^>]*>\n\/loop carry on/, "a round is no directive");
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
    assert.equal((await session.status()).phase, "stopped");
    await box.cli(["clear"]);
    assert.deepEqual([Object.keys(session.lane().reports), session.reasons("revived")], [["api-error"], []]);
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
    assert.deepEqual([session.reasons("report"), session.reasons("revived")[0]], [["api-error"], "error"]);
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
      await session.until("nothing to be owed", () => !session.lane().start);
      assert.deepEqual([(await session.status()).phase, session.loops().length], ["resting", index + 1]);
    }
    assert.deepEqual(session.reasons("revived"), []);
  },
);

test("a goal goes on after an API error", { needs }, async (box) => {
  const script = model(() => session.journal("failure")[0] ? undefined : OVERLOADED);
  const session = await installed(box, QUICK, script, { env, aside: goalChecker(() => true) });
  session.send("/goal finish");
  await session.until("the goal to be met", () => /Goal achieved/.test(session.screen()));
  assert.equal(session.reasons("revived").length, 1);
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
  assert.match((await box.cli(["clear"])).stdout, /would cancel its wait/);
  assert.equal((await session.event("recovered", 1, 200)).reason, "usage-limit");
  assert.deepEqual([session.reasons("revived"), session.loops().length], [[], 1]);
});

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

test("a failed round goes on after a /clear by hand", { needs }, async (box) => {
  let isDown = true;
  const session = await installed(box, ["--stall-after", "3s"], model(() => isDown ? OVERLOADED : undefined), { env });
  session.send("/loop work");
  await session.event("failure");
  isDown = false;
  session.send("/clear");
  const cleared = await session.event("start", 2);
  assert.equal((await session.event("stop")).session, cleared.session);
  assert.ok(session.requests.at(-1).all.includes("<command-args>work</command-args>"));
  assert.deepEqual([session.reasons("revived"), session.reasons(), session.loops().length], [["error"], [], 1]);
});

test("a try leaves a draft as it is", { needs }, async (box) => {
  let typing;
  const script = model(async ({ all }) => {
    await (typing ??= typeDraft(session));
    return all.split("<command-name>/loop").length > 2 ? undefined : OVERLOADED;
  });
  const session = await installed(box, QUICK, script, { env });
  session.send("/loop work");
  await session.event("stop");
  await session.idle();
  assert.deepEqual([session.draft(), session.reasons("revived"), session.runs("half typed")], [
    "half typed",
    ["error"],
    0,
  ]);
});

test(
  "two minutes after the reset, a round that Claude Code has not gone on with is submitted",
  { needs },
  async (box) => {
    const resetAt = Math.floor(Date.now() / 1000 - 110) * 1000;
    const script = model(() => session.journal("failure")[0] ? undefined : usageLimit(resetAt));
    const session = await installed(box, QUICK, script, { env, subscription: true });
    session.send("/loop work");
    await session.told("recovered", ["usage-limit"]);
    assert.ok(Date.parse(session.journal("revived")[0].ts) >= resetAt + 120_000);
    assert.deepEqual([session.reasons("revived"), session.loops().length], [["limit"], 1]);
  },
);
