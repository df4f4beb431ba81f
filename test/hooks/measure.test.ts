import * as fs from "node:fs";
import { awaitUsage } from "../../lib/core/transcript.ts";
import { jsonl, piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

async function measure(box, rows, env) {
  const { stdout } = await box.cli(["measure", box.write("t.jsonl", jsonl(rows)), "--json"], { env });
  return JSON.parse(stdout);
}

const boundary = (compactMetadata) => ({ type: "system", subtype: "compact_boundary", compactMetadata });

test("a model chosen with [1m] has 1M, though its rows never say so", async (box) => {
  const rows = [reply(100_000, { model: "claude-sonnet-4-6" })];
  assert.equal((await measure(box, rows)).percent, 50);
  assert.equal((await measure(box, rows, { ANTHROPIC_MODEL: "sonnet[1m]" })).percent, 10);
  box.write(box.settingsPath, { model: "opus[1m]" });
  assert.equal((await measure(box, rows)).percent, 50);
  box.write(box.settingsPath, `\uFEFF{"model": "claude-sonnet-4-6[1m]"}`);
  assert.deepEqual(await measure(box, rows), { tokens: 100_000, window: 1e6, windowSource: "model", percent: 10 });
  assert.equal((await measure(box, rows, { CLAUDE_CODE_DISABLE_1M_CONTEXT: "1" })).percent, 50);
  box.write(`${box.project}/.claude/settings.local.json`, { model: "sonnet" });
  assert.equal((await measure(box, rows)).percent, 50);
});

test("an unknown model has 1M, shown as a guess", async (box) => {
  assert.deepEqual(await measure(box, [reply(50_000, { model: "novel-9" })]), {
    tokens: 50_000,
    window: 1e6,
    windowSource: "guess",
    percent: 5,
  });
  assert.match(
    (await box.cli(["measure", `${box.root}/t.jsonl`])).stdout,
    /^The context is at 5% \(50k of 1M, a guess\)/,
  );
});

test("the last message iteration counts, not the sum", async (box) => {
  const iterations = [["message", 140_000], ["advisor_message", 141_000], ["message", 142_000], ["advisor_message", 1]]
    .map(([type, input_tokens]) => ({ type, input_tokens }));
  assert.equal((await measure(box, [reply(0, { usage: { input_tokens: 423_001, iterations } })])).tokens, 142_000);
});

test("an API error row is passed over", async (box) => {
  const error = reply(0, { model: "<synthetic>", usage: { input_tokens: 0, output_tokens: 0 } });
  assert.equal((await measure(box, [reply(120_000), error])).tokens, 120_000);
});

test("a compaction boundary gives its postTokens, else unknown", async (box) => {
  assert.equal((await measure(box, [reply(495_000), boundary({ postTokens: 12_000 })])).tokens, 12_000);
  const { tokens, percent } = await measure(box, [reply(495_000), boundary({ preTokens: 495_000 })]);
  assert.deepEqual([tokens, percent], [null, null]);
  assert.equal((await measure(box, [reply(495_000), boundary({ postTokens: 12_000 }), reply(30_000)])).tokens, 30_000);
});

test("sidechain rows, and whatever else looks like usage, are passed over", async (box) => {
  const rows = [
    reply(250_000),
    reply(9000, { isSidechain: true }),
    { ...boundary({ postTokens: 1 }), isSidechain: true },
    { type: "progress", data: { message: reply(8000) } },
    { ...prompt(JSON.stringify(reply(7000))), toolUseResult: reply(6000).message },
  ];
  assert.equal((await measure(box, rows)).tokens, 250_000);
});

test("a half-written last line is no error, and a late reply is waited for", async (box) => {
  const late = jsonl([reply(310_000)]);
  // The earlier turn ended in the same words.
  const path = box.write("t.jsonl", jsonl([reply(100_000), prompt("more")]) + late.slice(0, 90));
  assert.equal(JSON.parse((await box.cli(["measure", path, "--json"])).stdout).tokens, 100_000);
  const waiting = awaitUsage(path, "Done.", 0);
  setTimeout(() => fs.appendFileSync(path, late.slice(90)), 200);
  assert.equal((await waiting).tokens, 310_000);
});

test("a reply from before the prompt is not taken for the last, though no row shows that prompt yet", async (box) => {
  const path = box.write("t.jsonl", jsonl([reply(100_000, { age: 60 })]));
  const waiting = awaitUsage(path, "Done.", Date.now() - 1000);
  fs.appendFileSync(path, jsonl([reply(310_000)]));
  assert.equal((await waiting).tokens, 310_000);
});

test("a transcript that is missing, empty or has no reply is unknown", async (box) => {
  for (const rows of [[], [prompt("hello"), "not JSON", "null"]]) assert.equal((await measure(box, rows)).tokens, null);
  const { code, stdout, stderr } = await box.cli(["measure", "gone.jsonl", "--json"]);
  assert.deepEqual([code, JSON.parse(stdout).tokens], [1, null]);
  assert.match(stderr, /gone\.jsonl is missing/);
  const lane = piped(box);
  lane.say(prompt("hello"));
  lane.handoff();
  assert.equal((await lane.loopStop()).reason, "unknown");
});

test("a 1 GB transcript with a 20 MB line after the last reply is measured from its end", async (box) => {
  // All but the ends is a hole with no newline, so a reader that went far would refuse it.
  const path = box.write("t.jsonl", jsonl([prompt("first")]));
  fs.truncateSync(path, 1 << 30);
  fs.appendFileSync(
    path,
    jsonl(["", reply(345_678), prompt([{ type: "tool_result", content: "한".repeat(7 << 20) }])]),
  );
  assert.equal(JSON.parse((await box.cli(["measure", path, "--json"])).stdout).tokens, 345_678);
});

test("the window is the setting, else the event's, else the one that the mod has seen, else the name's", async (box) => {
  const lane = piped(box);
  const windowAt = async (
    tokens,
    model,
    event,
    env,
  ) => (lane.say(reply(tokens, { model })), (await lane.stop(event, env)).window);
  const event = { context_window: { context_window_size: 1e6 } };
  assert.equal(await windowAt(1000, "claude-opus-4-6"), 2e5);
  assert.equal(await windowAt(1000, "claude-opus-4-6", event, { NEXT_CYCLE_WINDOW: "500k" }), 5e5);
  assert.equal(await windowAt(1000, "claude-opus-4-6", event), 1e6);
  assert.equal(await windowAt(1000, "claude-sonnet-4-5-20250929"), 2e5);
  assert.equal(await windowAt(210_000, "claude-sonnet-4-5-20250929"), 1e6, "a reading disproves the name");

  const modded = withMod(box);
  modded.state.view.reading = { tokens: 0, window: 700_000, windowSource: "event" };
  assert.equal((await modded.stop()).verdict.reading.window, 700_000);
});
