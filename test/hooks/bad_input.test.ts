import { Buffer } from "node:buffer";
import * as fs from "node:fs";
import { readHandoff } from "../../lib/core/checks.ts";
import { jsonl, piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

/** A lane that would be cleared, were nothing wrong. */
function ripe(box) {
  const lane = piped(box);
  lane.say(prompt("work"), reply(400_000));
  lane.handoff();
  return lane;
}

async function assertRefused(box, stopping, cause) {
  const { message, stderr } = await stopping;
  assert.match(message, cause);
  assert.match(stderr, cause);
  assert.equal(fs.existsSync(box.marker), false);
}

test("the hook exits 0 and says why when its input is empty or broken", async (box) => {
  const causes = { "": /is empty/, '{"session_id": "a': /not a JSON object/, "[]": /not a JSON object/ };
  for (const [input, cause] of Object.entries(causes)) {
    const { code, stderr } = await box.script("hooks/stop.ts", [], { input });
    assert.equal(code, 0);
    assert.match(stderr, cause);
  }
  assert.equal(fs.existsSync(box.dirs.state), false);
});

test("fields of the wrong type do no harm, and a session id is never a path", async (box) => {
  const odd = {
    session_id: "../../x",
    transcript_path: 5,
    cwd: [],
    session_crons: [7, null, { recurring: true }],
    context_window: "x",
    background_tasks: [null, {}],
    last_assistant_message: {},
  };
  assert.doesNotMatch((await piped(box).stop(odd)).stderr, /did nothing/);
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes`), ["s-______x"]);
});

test("a missing transcript clears nothing, and says so", async (box) => {
  const gone = { transcript_path: `${box.root}/gone.jsonl` };
  const { stderr, reason } = await ripe(box).stop(gone);
  assert.match(stderr, /gone\.jsonl is missing/);
  assert.deepEqual([reason, fs.existsSync(box.marker)], ["unknown", false]);
  const lane = withMod(box);
  await lane.stop({}, {}, { tokens: null });
  assert.match(lane.state.noted["no-transcript"].text, /\.jsonl is missing/);
});

test("a broken config never turns into a clear at some other threshold", async (box) => {
  const lane = ripe(box);
  for (
    const [text, cause] of [
      ['{"threshold": "50%",}', /config\.json, line 1: a trailing comma/],
      ['{"treshold": "50%"}', /unknown field "treshold". The nearest is "threshold"/],
      ['{"threshold": 0.5}', /could mean 50% or 0\.5%/],
      ['{"threshold": null}', /must be a string or a number/],
      ['{"version": 2}', /from a newer next-cycle/],
      ["[]", /one JSON object/],
      ["", /config\.json is empty/],
    ]
  ) {
    box.write(box.configPath, text);
    await assertRefused(box, lane.stop(), cause);
  }
  box.write(box.configPath, {});
  await assertRefused(
    box,
    lane.stop({}, { NEXT_CYCLE_THRESHOLD: "150" }),
    /NEXT_CYCLE_THRESHOLD: "150" could mean 150k or 150 tokens/,
  );
  await assertRefused(box, lane.stop({}, { NEXT_CYCLE_TRESHOLD: "50%" }), /Did you mean NEXT_CYCLE_THRESHOLD/);
  assert.equal(box.journal("report").length, 1);
  assert.equal((await lane.stop({}, { NEXT_CYCLE_FILE: "someone else's", NEXT_CYCLE_WINDOW: " " })).action, "clear");
  assert.equal(box.journal("recovered").length, 1);
});

test("a variable beats the config file", async (box) => {
  box.write(box.configPath, { threshold: "50%" });
  const lane = ripe(box);
  assert.equal((await lane.stop()).reason, "below");
  assert.equal((await lane.stop({}, { NEXT_CYCLE_THRESHOLD: "400k" })).reason, "fresh");
});

test("a marker that cannot be created is named, and the mod is told of the fault", async (box) => {
  const env = { NEXT_CYCLE_DRIVER: "marker", NEXT_CYCLE_MARKER: `${box.write("a-file", "")}/marker` };
  await assertRefused(box, ripe(box).stop({}, env), /cannot create the marker/);
  const lane = withMod(box);
  lane.write("The handoff.");
  await lane.stop({}, env);
  assert.match(lane.state.noted.fault.text, /cannot create the marker/);
  assert.equal(lane.state.clear, undefined);
});

test("an event, a row or a handoff above its limit is refused by name", async (box) => {
  const lane = ripe(box);
  await assertRefused(box, lane.stop({ padding: "x".repeat(33 << 20) }), /limit of 32 MB/);
  lane.handoff("x".repeat((1 << 20) + 1));
  assert.match((await withMod(box).stop()).verdict.text, /limit of 1 MB/);
  lane.handoff();
  fs.truncateSync(lane.transcript(), 1 << 30);
  await assertRefused(box, lane.stop(), /limit of 64 MB/);
});

const crlf = (text) => text.replaceAll("\n", "\r\n");
const SAVED = {
  "a BOM": (text) => `\uFEFF${text}`,
  "CRLF": crlf,
  "UTF-16 LE": (text) => Buffer.from(`\uFEFF${crlf(text)}`, "utf16le"),
  "UTF-16 BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  "UTF-16 and no BOM": (text) => Buffer.from(text, "utf16le"),
};

for (const [form, save] of Object.entries(SAVED)) {
  test(`files saved with ${form} give the same result as clean ones, or name the cause`, async (box) => {
    const lane = piped(box);
    box.write(box.configPath, save('{\n  "threshold": "10%"\n}\n'));
    lane.handoff(save("# 인계\nNext: ship.\n"));
    box.write(lane.transcript(), save(jsonl([reply(100_000)])));
    if (form.includes("16")) {
      await assertRefused(box, lane.stop(), /config\.json is not UTF-8\. Save it as UTF-8/);
      box.write(box.configPath, { threshold: "10%" });
      await assertRefused(box, lane.stop(), /jsonl is not UTF-8/);
      box.write(lane.transcript(), jsonl([reply(100_000)]));
      assert.match((await withMod(box).stop()).verdict.text, /not UTF-8/);
      lane.handoff("# 인계\nNext: ship.\n");
    }
    assert.equal((await lane.stop()).action, "clear");
    assert.equal(readHandoff(`${box.project}/next-cycle.md`).text, "# 인계\nNext: ship.\n");
  });
}
