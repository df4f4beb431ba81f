import * as fs from "node:fs";
import { KEYS } from "../../lib/config/settings.ts";
import { piped, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";
import { json, output, standIn } from "./fixtures.ts";

test("config shows each setting with its source, and a lane that was started with another value", async (box) => {
  box.write(box.configPath, { threshold: "25%", mode: "observe" });
  box.write(box.settingsPath, { env: { NEXT_CYCLE_MODE: "on" } });
  standIn(box, "project", { variables: { NEXT_CYCLE_DRIVER: "marker" } });
  const text = await output(box.cli(["config"], { env: { NEXT_CYCLE_SCOPE: "all" } }));
  for (const key of KEYS) assert.match(text, new RegExp(`^${key}:`, "m"));
  assert.match(text, /^threshold: 25% \(config\.json\)$/m);
  assert.match(text, /^mode: on \(NEXT_CYCLE_MODE in settings\.json\)$/m);
  assert.match(text, /^scope: all \(NEXT_CYCLE_SCOPE\)$/m);
  assert.match(text, /^driver:\n +auto \(default\)\n +marker \(NEXT_CYCLE_DRIVER, in project \d+\)$/m);
  assert.match(
    await output(box.cli(["config", "mode", "off"])),
    /set to off\. It was observe\. But NEXT_CYCLE_MODE .*wins/,
  );
});

test("config sets one value, keeps every other byte, and the next Stop obeys it", async (box) => {
  const text =
    '{\r\n\t"threshold" :  "150",\r\n\t"notify": [ {"type":"command","command":["SECRET"],"events":[]} ]\r\n}';
  const real = box.write("dotfiles/config.json", text);
  fs.mkdirSync(box.dirs.config, { recursive: true });
  fs.symlinkSync(real, box.configPath);
  assert.match(await output(box.cli(["config"]), 1), /until this is mended: threshold in .*could mean 150k/);
  await output(box.cli(["config", "threshold", "10%"]));
  assert.equal(box.read(real), text.replace("150", "10%"));
  assert.equal(fs.statSync(real).mode & 0o777, 0o600);
  const lane = piped(box);
  lane.say(reply(120_000));
  lane.handoff();
  assert.equal((await lane.stop()).action, "clear");
  const { nodes } = await json(box.cli(["config", "stall-after", "2m", "--json"]));
  assert.deepEqual(nodes[0].settings, { stallAfter: { value: "2m", parsed: 120, source: "config.json", lanes: [] } });
});

test("config refuses a bad key or value, and leaves a damaged or newer file as it is", async (box) => {
  assert.match(await output(box.cli(["config", "treshold", "25%"]), 2), /Did you mean threshold\?/);
  assert.match(await output(box.cli(["config", "threshold", "0.3"]), 2), /could mean 30% or 0\.3%/);
  assert.match(await output(box.cli(["config", "notify"]), 2), /notify --help/);
  assert.equal(box.read(box.configPath), undefined);
  for (
    const [text, cause] of [['{"mode": "on",}', /line 1: a trailing comma/], [
      '{"version": 2}',
      /from a newer next-cycle/,
    ]]
  ) {
    box.write(box.configPath, text);
    assert.match(await output(box.cli(["config", "mode", "off"]), 1), cause);
    assert.equal(box.read(box.configPath), text);
  }
});

test("config warns of a threshold that auto-compaction comes before", async (box) => {
  assert.match(await output(box.cli(["config", "threshold", "99%"])), /can never fire.*config threshold \d+k`/s);
  assert.doesNotMatch(await output(box.cli(["config", "threshold", "50k"])), /never/);
});
