import { jsonl, piped, prompt, queue, reply } from "../harness/piped.ts";
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

/** About 17 MB of tool results. */
const results = (lane) => {
  const row = jsonl([prompt([{ type: "tool_result", tool_use_id: "x", content: "x".repeat(1 << 20) }], 0)]).trim();
  for (let count = 0; count < 17; count++) lane.say(row);
};

test("a prompt that was queued before 17 MB of results still runs before the clear", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), queue("enqueue", "next job", { age: 60 }));
  results(lane);
  lane.say(reply(310_000));
  lane.handoff();
  assert.equal((await lane.loopStop()).reason, "queued");
});

test("a loop that was ended before 17 MB of results stays ended", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(50_000));
  await lane.loopStop();
  await lane.hook("user_prompt_submit", { prompt: "/loop work" });
  const stop = { type: "tool_use", id: "s", name: "ScheduleWakeup", input: { stop: true } };
  lane.say(prompt("/loop work", 0), reply(50_000, { content: [stop] }));
  results(lane);
  lane.say(reply(60_000));
  assert.equal((await lane.stop({ session_crons: [] })).reason, "below");
  assert.deepEqual(box.journal("ended").map(({ text }) => text), ["The model has ended the loop."]);
});

test("a batch of calls records a step of 5k tokens, and no less unless the worker has died", async (box) => {
  const lane = piped(box, { live: true });
  const afterBatch = async (tokens, event) => {
    lane.say(reply(tokens));
    await lane.hook("post_tool_batch", event);
    return box.lane(lane.key);
  };
  lane.say(prompt("work"), reply(100_000));
  await lane.loopStop();
  await lane.hook("user_prompt_submit", { prompt: "/loop work" });
  const { worker } = box.lane(lane.key);
  assert.equal((await afterBatch(104_999)).reading.tokens, 100_000);
  assert.equal((await afterBatch(105_000, { agent_id: "helper" })).reading.tokens, 100_000);
  assert.equal((await afterBatch(105_000)).reading.tokens, 105_000);

  await until("the worker", () => workers(box).length === 1);
  assert.equal(box.lane(lane.key).worker, worker);
  await killWorkersForGood(box);
  assert.notEqual((await afterBatch(105_000)).worker ?? worker, worker);
});
