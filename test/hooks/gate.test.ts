import * as fs from "node:fs";
import { piped, prompt, queue, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

for (
  const [tokens, age, clears] of [
    [300_000, 590, true],
    [299_000, 0, false],
    [299_999, 0, false],
    [300_000, 601, false],
    [900_000, undefined, false],
  ]
) {
  const handoff = age === undefined ? "no handoff" : `a handoff ${age} s old`;
  test(`the base rule: ${tokens} tokens and ${handoff} ${clears ? "create" : "do not create"} the marker`, async (box) => {
    const lane = piped(box);
    lane.say(prompt("work"), reply(tokens));
    if (age !== undefined) lane.handoff("The handoff.", age);
    const { message } = await lane.stop();
    assert.equal(fs.existsSync(box.marker), clears);
    assert.equal(message.includes(box.marker), clears);
  });
}

test("off, observe, a subagent and the SDK leave a qualifying Stop alone, and are journaled", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  const stops = [
    await lane.loopStop({}, { NEXT_CYCLE_MODE: "off" }),
    await lane.loopStop({}, { NEXT_CYCLE_MODE: "observe" }),
    await lane.loopStop({ agent_id: "a1" }),
    await lane.loopStop({}, { CLAUDE_CODE_ENTRYPOINT: "sdk-ts" }),
  ];
  assert.deepEqual(stops.map(({ action, reason }) => `${action} ${reason}`), [
    "pass off",
    "clear fresh",
    "pass subagent",
    "pass not-interactive",
  ]);
  assert.deepEqual(stops.map(({ stdout }) => stdout), ["", "", "", ""]);
  assert.equal(fs.existsSync(box.marker), false);
});

test("a queued prompt runs first, and one taken in after the handoff makes it stale", async (box) => {
  const lane = piped(box);
  lane.handoff("The handoff.", 5);
  lane.say(prompt("work"), queue("enqueue", "JOB", { age: 9 }), reply(310_000));
  assert.equal((await lane.loopStop()).reason, "queued");
  lane.say(queue("remove", "JOB", { reason: "absorbed_mid_turn" }), reply(310_000));
  assert.match((await lane.loopStop()).text, /older than the last prompt/);
  assert.equal(fs.existsSync(box.marker), false);
});

test("the breaker holds after maxClearsPerHour clears, and names the setting", async (box) => {
  const lane = piped(box, { live: true });
  const round = () => {
    lane.say(prompt("work"), reply(30_000), reply(310_000));
    lane.handoff();
    return lane.loopStop({}, { NEXT_CYCLE_MAX_CLEARS_PER_HOUR: "1" });
  };
  await round();
  await lane.clear();
  assert.match((await round()).message, /maxClearsPerHour \(1\)/);
  assert.equal((await round()).stdout, "");
});
