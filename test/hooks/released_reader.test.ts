import { piped, prompt, reply } from "../harness/piped.ts";
import { released } from "../harness/release.ts";
import { assert, test } from "../harness/test.ts";

test("the released code reads a lane that this code wrote, and clears it", { needs: ["git", "tar"] }, async (box) => {
  const from = released(box);
  const old = { ...box, script: (name, args, options) => box.script(name, args, { ...options, from }) };
  const [lane, oldLane] = [piped(box, { live: true }), piped(old, { live: true })];
  await lane.hook("user_prompt_submit", { prompt: "/loop work" });
  lane.say(prompt("/loop work", 0), reply(310_000));
  lane.handoff("The handoff.", -1);
  await lane.loopStop();

  const { stdout } = await old.script("cli.ts", ["status", "--json"]);
  const [row] = JSON.parse(stdout).nodes[0].lanes;
  assert.deepEqual([row.lane, row.tokens, row.stuck], [lane.key, 310_000, false]);
  assert.match((await oldLane.clear()).context, /<handoff>\nThe handoff\./);
  const { startedByClear, clears, request } = box.lane(lane.key);
  assert.deepEqual([startedByClear, clears.length, request], [true, 1, undefined]);
});
