import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

test("with no mod, 30% and a next-cycle.md under 600 s old create the marker, and each reading is logged", async (box) => {
  const lane = piped(box, { live: true });
  const fires = async (tokens, text, age) => {
    lane.say(prompt("work"), reply(tokens));
    lane.handoff(text, age);
    await lane.stop();
    return fs.existsSync(box.marker);
  };
  assert.equal(await fires(299_999, "x", 0), false);
  assert.equal(await fires(300_000, " \n", 0), false);
  assert.equal(await fires(300_000, "x", 570), true);
  assert.equal(box.read(box.marker), `${lane.key}\n`);
  assert.equal(await fires(300_000, "x", 605), false, "the marker goes when its handoff is too old");
  assert.deepEqual(box.journal("stop").map(({ tokens }) => tokens), [299_999, 300_000, 300_000, 300_000]);
  assert.deepEqual(box.journal("report"), []);
});

test("a subagent, claude -p and the modes observe and off create no marker", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  assert.equal((await lane.stop({ agent_id: "a" })).reason, "subagent");
  assert.equal((await lane.stop({}, { CLAUDE_CODE_ENTRYPOINT: "sdk-cli" })).reason, "not-interactive");
  assert.match((await lane.stop({}, { NEXT_CYCLE_MODE: "observe" })).text, /Observing only.*a clear is due/);
  assert.equal((await lane.loopStop({}, { NEXT_CYCLE_MODE: "off" })).reason, "off");
  assert.deepEqual([fs.existsSync(box.marker), box.journal("report")], [false, []]);
});

test("ten Stops at once leave one marker, ten readings and one report of the missing mod", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await Promise.all(Array.from({ length: 10 }, () => lane.loopStop()));
  assert.deepEqual(fs.readdirSync(box.root).filter((name) => name.startsWith("marker")), ["marker"]);
  assert.deepEqual([box.journal("stop").length, box.journal("report").length], [10, 1]);
});

test("a marker outlasts a queued prompt, and is not removed by another lane", async (box) => {
  const lane = withMod(box);
  const env = { NEXT_CYCLE_DRIVER: "marker" };
  lane.write("The handoff.");
  await lane.stop({}, env);
  lane.state.turn.hasQueuedPrompt = true;
  assert.equal((await lane.stop({}, env)).verdict.reason, "queued");
  const other = piped(box, { name: "other" });
  other.say(prompt("work"), reply(50_000));
  await other.stop();
  assert.equal(box.read(box.marker), `${lane.key}\n`);
});

test("a link planted at the marker's path is not followed", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  for (const target of [box.write("precious", "Keep me."), `${box.root}/absent`]) {
    fs.rmSync(box.marker, { force: true });
    fs.symlinkSync(target, box.marker);
    lane.handoff(target);
    await lane.stop();
    assert.ok(fs.lstatSync(box.marker).isFile());
  }
  assert.deepEqual([box.read("precious"), box.read("absent")], ["Keep me.", undefined]);
});
