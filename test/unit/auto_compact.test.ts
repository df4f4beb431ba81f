import { compactPoints } from "../../lib/claude/auto_compact.ts";
import { assert, test } from "../harness/test.ts";

const points = (files, variables = {}, version = "2.1.358") =>
  compactPoints({ version, variables, files: [files].flat() }).map(({ tokens }) => tokens / 1000);

const perModel = (windows) => ({
  modelSettings: Object.fromEntries(Object.entries(windows).map(([key, value]) => [key, { autoCompactWindow: value }])),
});

test("compaction comes 20k short of the auto-compact window, or of the model's where that is smaller", () => {
  assert.deepEqual(points({}), [380]);
  assert.deepEqual(points({}, {}, "2.1.276"), [980]);
  assert.deepEqual(points({ autoCompactWindow: 800_000 }), [780]);
  assert.deepEqual(points({ autoCompactWindow: 800_000, model: "claude-sonnet-4-5" }), [180]);
  assert.deepEqual(points({ autoCompactEnabled: false }), []);
});

test("the variable beats the files, and its 200k is read as each version reads it", () => {
  const variables = { CLAUDE_CODE_AUTO_COMPACT_WINDOW: "200k" };
  assert.deepEqual(points({ autoCompactWindow: 800_000 }, variables), [180]);
  assert.deepEqual(points({}, variables, "2.1.276"), [80]);
  assert.deepEqual(points({ autoCompactWindow: "200k" }), [380], "a file takes only a number");
});

test("a model's own window counts for each spelling of that model, and for no other", () => {
  const saved = perModel({ "claude-opus-5": 200_000, "claude-sonnet-5": 800_000, "claude-haiku-4-5": 100_000 });
  for (const model of ["opus", "opus[1m]", "claude-opus-5[1m]", "us.anthropic.claude-opus-5-20260101-v1:0"]) {
    assert.deepEqual(points({ ...saved, model }), [180], model);
  }
  assert.deepEqual(points({ ...saved, model: "claude-opus-5-6" }), [380]);
  assert.deepEqual(points(saved), [180, 780], "the default model may be either");
  assert.deepEqual(points(saved, {}, "2.1.276"), [980]);
});

test("a model's own window beats the general one of its file, but not that of a stronger file", () => {
  assert.deepEqual(points({ autoCompactWindow: 200_000, ...perModel({ opus: "auto" }) }), [380]);
  assert.deepEqual(points([{ autoCompactWindow: 200_000 }, perModel({ opus: 800_000 })]), [180]);
});
