// After the clock has stepped back, what came earlier is dated later.
import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

const AN_HOUR_AHEAD = -3600;

/** The model makes a cron whose prompt is its id. */
function cronRows(id, age) {
  const call = { type: "tool_use", id, name: "CronCreate", input: { cron: "0 0 1 1 *", prompt: id } };
  const result = { ...prompt([{ type: "tool_result", tool_use_id: id }], age), toolUseResult: { id } };
  return [reply(100_000, { content: [call], age }), result, reply(100_000, { age })];
}

test("a turn is asked twice though the clock has stepped back 40 s since its prompt", async (box) => {
  const lane = piped(box, { live: true });
  await lane.hook("user_prompt_submit", { prompt: "work" });
  editLane(box, lane.key, (state) => state.promptAt += 40_000);
  lane.say(prompt("work", -40), reply(310_000));
  const actions = [];
  for (let stop = 0; stop < 4; stop++) actions.push((await lane.loopStop({ stop_hook_active: stop > 0 })).action);
  assert.deepEqual(actions.map((action) => action === "ask"), [true, true, false, false]);
  assert.deepEqual(box.journal("report").map(({ reason }) => reason), ["no-handoff"]);
});

const ENDS = {
  "a Stop that lists none": (lane) => lane.stop({ session_crons: [] }),
  "a resume": (lane) => lane.hook("session_start", { source: "resume" }),
};

for (const [name, end] of Object.entries(ENDS)) {
  test(`a cron from before ${name} stays gone, though the clock has stepped back`, async (box) => {
    const lane = piped(box, { live: true });
    lane.say(prompt("work", AN_HOUR_AHEAD), ...cronRows("old", AN_HOUR_AHEAD));
    await end(lane);
    await lane.hook("user_prompt_submit", { prompt: "more" });
    const error = reply(0, { model: "<synthetic>", usage: {}, text: "API Error", isApiErrorMessage: true });
    lane.say(prompt("more", 0), ...cronRows("new", 0), error);
    await lane.hook("stop_failure", { error: "server_error" });
    assert.deepEqual(box.lane(lane.key).crons.map((cron) => cron.prompt), ["new"]);
  });
}
