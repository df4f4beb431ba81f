import { dispatch } from "../../lib/cycle/dispatch.ts";
import { piped, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { sleep, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const reasons = (box, event) => box.journal(event).map(({ reason }) => reason);
const apiError = () => reply(0, { model: "<synthetic>", usage: {}, text: "API Error", isApiErrorMessage: true });

test("the report of an API error stands after next-cycle clear", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(100_000));
  await lane.loopStop();
  lane.say(apiError());
  await lane.hook("stop_failure", { error: "billing_error" });
  await box.cli(["clear", "--lane", lane.key]);
  assert.equal(box.journal("forced").length, 1);
  assert.match(box.lane(lane.key).reports["api-error"].text, /billing_error/);
  assert.deepEqual([...reasons(box, "recovered"), ...reasons(box, "closed")], []);
});

test("an API error is recorded though config.json has a typo", async (box) => {
  const lane = piped(box, { live: true });
  await lane.hook("user_prompt_submit", { prompt: "work" });
  box.write(box.configPath, { treshold: "20%" });
  lane.say(prompt("work", 0), apiError());
  await lane.hook("stop_failure", { error: "server_error" });
  assert.deepEqual(box.journal("failure").map(({ error }) => error), ["server_error"]);
  assert.equal(box.lane(lane.key).busy, false);
  assert.match(box.lane(lane.key).reports.fault.text, /treshold/);
});

test("compaction of an idle session is told apart from one in a turn, and has its own remedy", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(220_000));
  await lane.loopStop();
  await lane.hook("pre_compact", { trigger: "auto" });
  await lane.hook("user_prompt_submit", { prompt: "more" });
  await lane.hook("pre_compact", { trigger: "auto" });
  const [idle, inTurn] = box.journal("report").map(({ text }) => text);
  assert.match(idle, /"idleCompaction": false/);
  assert.doesNotMatch(idle, /threshold/);
  assert.match(inTurn, /next-cycle config threshold 176k/);
});

test("wherever the model is given the handoff's path, it is told to use the Write tool", async (box) => {
  const lane = piped(box, { live: true });
  lane.allow();
  const round = await lane.hook("user_prompt_submit", { prompt: "/loop work" });
  lane.say(prompt("/loop work", 0), reply(360_000));
  const notice = await lane.hook("post_tool_batch");
  const asks = [await lane.loopStop(), await lane.loopStop({ stop_hook_active: true })];
  for (const { context } of [round, notice, ...asks]) {
    assert.match(context, /next-cycle\.md.*with the Write tool, never a shell command/);
  }
});

/** The briefing after a round that lists no wake-up, as the older Claude Code shows it. */
async function briefingAfter(lane, ...rows) {
  lane.say(prompt("/loop work"), reply(100_000));
  await lane.loopStop();
  await lane.hook("user_prompt_submit", { prompt: WAKE_UP.prompt });
  lane.say(prompt(WAKE_UP.prompt, 0), ...rows.map((row) => row()), reply(310_000));
  lane.handoff("The handoff.", -1);
  const { reason } = await lane.stop({ session_crons: [] });
  if (reason === "no-wake-up") await lane.stop({ session_crons: [], stop_hook_active: true });
  return (await lane.clear()).context;
}

test("a round that did not reschedule is not said to have ended the loop", async (box) => {
  const briefing = await briefingAfter(piped(box, { live: true }));
  assert.match(briefing, /No wake-up or cron was listed.*may still wake the loop once/);
  assert.doesNotMatch(briefing, /loop has ended/);
});

test("a round that is asked to schedule, and ends the loop in the words that it used before, is not reported", async (box) => {
  const lane = piped(box, { live: true });
  const stop = (event) => lane.stop({ session_crons: [], last_assistant_message: "Done.", ...event });
  await lane.hook("user_prompt_submit", { prompt: "/loop work" });
  lane.say(prompt("<command-name>/loop</command-name>", 0), reply(20_000));
  assert.equal((await stop()).reason, "no-wake-up");

  // Claude Code writes the last rows of a turn a moment after it has started the Stop hook.
  const stopping = stop({ stop_hook_active: true });
  await sleep(300);
  const content = [{ type: "tool_use", id: "t1", name: "ScheduleWakeup", input: { stop: true } }];
  lane.say(reply(21_000, { content }), reply(22_000));
  assert.equal((await stopping).tokens, 22_000);
  assert.deepEqual(box.journal("report"), []);
});

test("a round that ended the loop is said to have", async (box) => {
  const content = [{ type: "tool_use", id: "t1", name: "ScheduleWakeup", input: { stop: true } }];
  const briefing = await briefingAfter(piped(box, { live: true }), () => reply(305_000, { content }));
  assert.match(briefing, /The loop has ended\. Do not start it again\./);
});

test("a lane that was wrongly found dead is alive once its hooks run again, and a dead one is not", async (box) => {
  const claude = box.start(["sleep", "600"]);
  const lane = piped(box, { pid: claude.child.pid });
  const events = () => box.journal().filter(({ reason }) => reason === "crashed").map(({ event }) => event);
  lane.say(prompt("work"), reply(100_000));
  await lane.loopStop();
  dispatch(box.dirs, lane.key, { type: "found-dead" });
  await lane.loopStop();
  assert.deepEqual([events(), box.lane(lane.key).end], [["report", "recovered"], undefined]);
  claude.child.kill("SIGKILL");
  await until("the crash", () => events().length === 3);
  await lane.loopStop();
  assert.deepEqual(events(), ["report", "recovered", "report"]);
});
