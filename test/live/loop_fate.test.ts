// What counts as a loop, and whether it goes on after a turn.
import { cronCreate, FULL, latch, model, NO_RETRIES, own, scheduleWakeup, steps, withInput } from "../harness/model.ts";
import { CLAUDE, OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const QUICK = ["--stall-after", "1s"];

/** A model that gives these answers first, and then behaves. */
const first = (...answers) => model(() => answers.shift());

async function assertRevived(session, crons = 1) {
  await session.event("revived");
  await session.until("the next round", () => session.lane().round?.at);
  assert.equal(session.loops().length, crons);
}

test("a round that makes an unrelated cron and then gets a 529 is revived", { needs }, async (box) => {
  const script = first(
    cronCreate("tidy up"),
    { status: 529, errorType: "overloaded_error" },
    scheduleWakeup("/loop work"),
  );
  const session = await installed(box, QUICK, script, NO_RETRIES);
  session.send("/loop work");
  await assertRevived(session, 2);
});

test("the first round of /proactive is revived as one of /loop is", { needs }, async (box) => {
  const session = await installed(box, QUICK, first({ status: 500 }), NO_RETRIES);
  session.send("/proactive work");
  await assertRevived(session);
});

const CUT_SHORT = { text: "And then", stopReason: "max_tokens" };
const PAGE = { status: 200, headers: { "content-type": "text/html" } };

for (const [what, error] of [["a 408", { status: 408 }], ["a proxy's page", PAGE], ["a reply cut short", CUT_SHORT]]) {
  test(`after ${what} a round is tried again, with no report`, { needs }, async (box) => {
    const script = model(() => session.journal("failure").length === 0 ? error : undefined);
    const session = await installed(box, QUICK, script, NO_RETRIES);
    session.send("/loop work");
    await assertRevived(session);
    assert.deepEqual(session.reasons(), []);
  });
}

test("a 401 is reported at once, and the loop goes on when the login works again", { needs }, async (box) => {
  const refusal = { status: 401, errorType: "authentication_error" };
  const script = model(() => session.journal("failure").length < 2 ? refusal : undefined);
  const session = await installed(box, QUICK, script, NO_RETRIES);
  session.send("/loop work");
  await assertRevived(session);
  await session.event("recovered");
  const order = session.journal().map(({ event }) => event).filter((event) => /failure|report|recovered/.test(event));
  assert.deepEqual(order, ["failure", "report", "failure", "recovered"]);
});

for (const claude of [CLAUDE, OLD_CLAUDE]) {
  const version = versionOf(claude);
  test(`a refusal by policy is reported, and not tried again, on ${version}`, { needs, claude }, async (box) => {
    const session = await installed(box, QUICK, model(() => ({ text: "No.", stopReason: "refusal" })), NO_RETRIES);
    session.send("/loop work");
    assert.match((await session.event("report")).text, /on grounds of policy/);
    assert.deepEqual([session.lane().outage.final, session.lane().start], ["policy", undefined]);
  });

  test(`a durable cron is a loop like any other, on ${version}`, { needs, claude }, async (box) => {
    const script = first(withInput(cronCreate("check the build"), { durable: true }));
    const session = await installed(box, QUICK, script);
    session.send(`/loop 1d check the build ${FULL}`);
    await session.event("cleared");
    await session.turn("go on");
    assert.match(box.read(`${box.project}/.claude/scheduled_tasks.json`), /check the build/);
    assert.deepEqual([session.loops(), session.reasons()], [["check the build"], []]);
    await session.end("SIGKILL");
    assert.equal((await session.event("report")).reason, "crashed");
  });
}

test("a round that deletes an unrelated cron and schedules nothing is asked to", { needs }, async (box) => {
  const script = model(({ news, afterTool }) => {
    if (afterTool) return;
    if (own(news).includes("MAKE")) return cronCreate("tidy up");
    if (own(news).includes("DELETE")) return { tool: "CronDelete", input: { id: session.lane().crons[0].id } };
  });
  const session = await installed(box, QUICK, script);
  await session.turn("MAKE a cron");
  await session.turn("/loop DELETE it");
  await session.told("report", ["loop-dropped"]);
  assert.ok(session.reasons("stop").includes("no-wake-up"));
});

const REMINDERS = {
  "a one-off cron": withInput(cronCreate("REMINDER"), { recurring: false }),
  "a wake-up": scheduleWakeup("REMINDER"),
};

for (const [what, call] of Object.entries(REMINDERS)) {
  test(`${what} in a session that never ran /loop is no loop`, { needs }, async (box) => {
    const session = await installed(box, QUICK, model(steps("remind", [call])));
    await session.turn(`remind me ${FULL}`);
    await session.told("report", ["out-of-scope"]);
    assert.deepEqual([session.loops(), watchers(box)], [["REMINDER"], []]);
    const resumed = await session.restart("SIGKILL");
    await resumed.event("start");
    assert.deepEqual([resumed.lane().round, resumed.journal("revived")], [undefined, []]);
    assert.deepEqual(session.reasons(), ["out-of-scope"]);
  });
}

test("a cron that the mod restored, and the model deleted, stays deleted after a crash", { needs }, async (box) => {
  const making = [cronCreate("check")];
  const script = model((view) => {
    if (!own(view.all).includes("DELETE")) return making.shift();
    if (view.afterTool === "CronDelete") return latch();
    if (!view.afterTool) return { tool: "CronList", input: {} };
    const id = /\b[0-9a-f]{8}\b/.exec(view.news)?.[0];
    return id && { tool: "CronDelete", input: { id } } || undefined;
  });
  const first = await installed(box, ["--driver", "mod"], script);
  first.send(`/loop 1d check ${FULL}`);
  await first.event("cleared");
  await first.turn("go on");
  const second = await first.restart("SIGKILL", { byId: true });
  await second.event("restored");
  second.send("DELETE the cron");
  await second.until("the deletion on disk", () => /Cancelled job/.test(box.read(second.lane().place.transcript)));
  const third = await second.restart("SIGKILL", { byId: true });
  await third.until("the schedule to be settled", () => !third.lane().isSyncOwed);
  assert.deepEqual([third.loops(), third.journal("restored")], [[], []]);
});
