import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

const AUTO = { NEXT_CYCLE_DRIVER: undefined };

test("with no mod a chat is left alone, and a loop is reported once with the remedy", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  assert.equal((await lane.stop({}, AUTO)).message, "");
  const [first, second] = [await lane.loopStop({}, AUTO), await lane.loopStop({}, AUTO)];
  assert.match(first.message, /mod does not answer.*\/reload-plugins/);
  assert.deepEqual([second.message, second.reason], ["", "driver"]);
  assert.deepEqual(box.journal("report").map(({ reason }) => reason), ["driver"]);
  assert.equal(fs.existsSync(box.marker), false);
});

test("a mod that takes no verdict is reported once, and the model is not asked", { together: true }, async (box) => {
  const lane = withMod(box);
  const { output, asked } = await lane.stop({}, {}, { isDeaf: true });
  assert.match(output.systemMessage, /mod does not answer/);
  assert.deepEqual([asked, fs.existsSync(lane.paths.verdict)], [undefined, false]);
  // No later Stop waits for it.
  assert.deepEqual(await lane.stop(), { output: {}, verdict: undefined, asked: undefined });
  assert.equal(box.journal("report").length, 1);
});

test("a Claude Code that dies while the gate waits is not said to lack its mod", { together: true }, async (box) => {
  const lane = withMod(box);
  const claude = spawn("cat");
  box.onClose(() => claude.kill());
  lane.state.place.pid = claude.pid;
  const stopping = lane.stop({}, {}, { isDeaf: true });
  await until("the verdict", () => fs.existsSync(lane.paths.verdict));
  claude.kill();
  assert.deepEqual((await stopping).output, {});
  assert.ok(!box.journal("report").some(({ reason }) => reason === "driver"));
});

test("a gate that has outlived its Claude Code reports neither a missing mod nor a fault", async (box) => {
  const { child, done } = box.start(["true"]);
  await done;
  const lane = piped(box, { pid: child.pid });
  lane.say(prompt("work"), reply(310_000));
  await lane.loopStop({}, AUTO);
  assert.match((await lane.loopStop({}, { NEXT_CYCLE_THRESHOLD: "lots" })).message, /did nothing/);
  assert.deepEqual([box.journal("stop").length, box.journal("report")], [1, []]);
});
