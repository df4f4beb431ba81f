import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

test("ten qualifying Stops, all at once, send one clear", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await Promise.all(Array.from({ length: 10 }, () => lane.loopStop()));
  fs.rmSync(box.marker);
  await lane.loopStop();
  assert.equal(fs.existsSync(box.marker), false);
  assert.deepEqual([box.journal("stop").length, box.journal("sent").length], [11, 1]);
});

test("the marker outlasts a prompt, and goes when its handoff is too old", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await lane.loopStop();
  await lane.hook("user_prompt_submit", { prompt: "slips in" });
  assert.ok(fs.existsSync(box.marker));
  box.write(box.configPath, { handoffMaxAge: "1s" });
  await until("the marker to go", () => !fs.existsSync(box.marker));
  assert.match((await lane.clear()).context, /The handoff\./, "a clear that was sent is still ours");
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
