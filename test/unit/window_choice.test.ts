// The windows are those that the status line of each version gives for the same set-up.
import { appendFileSync } from "node:fs";
import { readUsage } from "../../lib/core/transcript.ts";
import { measure } from "../../lib/core/window.ts";
import { jsonl, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

const OLD = "2.1.276";
const NEW = "2.1.358";
const GATEWAY = { ANTHROPIC_BASE_URL: "http://127.0.0.1:1" };
const MAX = { CLAUDE_CODE_MAX_CONTEXT_TOKENS: "500000" };

const modelRow = (modelId) => ({ type: "attachment", attachment: { type: "model", identity: { modelId } } });

function measured(box, path, options) {
  return measure(path, readUsage(path), { env: {}, settingsFiles: [box.settingsPath], ...options });
}

/** The window of a session that chose one model, and whose reply names `replied`. */
function windowFor(box, version, chosen, env, replied = chosen.replace("[1m]", "")) {
  const path = box.write("t.jsonl", jsonl([modelRow(chosen), reply(70_000, { model: replied, version })]));
  return measured(box, path, { env }).reading.window;
}

test("CLAUDE_CODE_MAX_CONTEXT_TOKENS is the window of a model that is not Claude", (box) => {
  for (const version of [OLD, NEW]) assert.equal(windowFor(box, version, "glm-5", { ...GATEWAY, ...MAX }), 5e5);
  assert.equal(windowFor(box, OLD, "glm-5[1m]", { ...GATEWAY, ...MAX, CLAUDE_CODE_DISABLE_1M_CONTEXT: "1" }), 5e5);
  assert.equal(windowFor(box, OLD, "glm-5[1m]", { ...GATEWAY, ...MAX }), 1e6);
});

test("CLAUDE_CODE_MAX_CONTEXT_TOKENS is a Claude model's window only with DISABLE_COMPACT", (box) => {
  for (const chosen of ["claude-opus-5", "claude-opus-9", "anthropic/claude-opus-5"]) {
    assert.equal(windowFor(box, OLD, chosen, { ...GATEWAY, ...MAX }), 2e5, chosen);
  }
  assert.equal(windowFor(box, NEW, "claude-opus-5", { ...GATEWAY, ...MAX }), 1e6);
  assert.equal(windowFor(box, NEW, "claude-opus-5", { ...GATEWAY, ...MAX, DISABLE_COMPACT: "1" }), 5e5);
  assert.equal(windowFor(box, OLD, "claude-opus-5[1m]", { ...GATEWAY, ...MAX, DISABLE_COMPACT: "1" }), 5e5);
});

test("a CLAUDE_CODE_MAX_CONTEXT_TOKENS that is no size is ignored", (box) => {
  for (const value of ["", "0", "-5", "lots"]) {
    assert.equal(windowFor(box, OLD, "glm-5", { ...GATEWAY, CLAUDE_CODE_MAX_CONTEXT_TOKENS: value }), 2e5, value);
  }
});

test("on Bedrock, Vertex and Foundry, 2.1.276 gives 1M to Sonnet 5 and to a model chosen with [1m] alone", (box) => {
  for (const cloud of ["BEDROCK", "VERTEX", "FOUNDRY"]) {
    const env = { [`CLAUDE_CODE_USE_${cloud}`]: "1" };
    const prefix = cloud === "BEDROCK" ? "us.anthropic." : "";
    assert.equal(windowFor(box, OLD, `${prefix}claude-opus-5`, env, "claude-opus-5"), 2e5, cloud);
    assert.equal(windowFor(box, OLD, `${prefix}claude-opus-5[1m]`, env, "claude-opus-5"), 1e6, cloud);
    assert.equal(windowFor(box, OLD, "claude-sonnet-5", { ...GATEWAY, ...env }), 1e6, cloud);
    assert.equal(windowFor(box, NEW, `${prefix}claude-opus-5`, env, "claude-opus-5"), 1e6, cloud);
  }
});

test("2.1.276 gives a current model 1M on Anthropic's own API, and 200k behind a gateway", (box) => {
  assert.equal(windowFor(box, OLD, "claude-sonnet-5", {}), 1e6);
  assert.equal(windowFor(box, OLD, "claude-sonnet-5", { ANTHROPIC_BASE_URL: "https://api.anthropic.com/" }), 1e6);
  assert.equal(windowFor(box, OLD, "claude-sonnet-5", GATEWAY), 2e5);
});

test("a model that Claude Code does not know has 200k on 2.1.276, and 1M on 2.1.358", (box) => {
  assert.equal(windowFor(box, OLD, "glm-5", {}), 2e5);
  assert.equal(windowFor(box, NEW, "glm-5", GATEWAY), 1e6);
});

test("the window follows the chosen model when a gateway or a fallback answers as another", (box) => {
  assert.equal(windowFor(box, OLD, "claude-opus-5[1m]", GATEWAY, "claude-sonnet-4-5"), 1e6);
  assert.equal(windowFor(box, OLD, "my-model[1m]", GATEWAY, "other"), 1e6);
  assert.equal(windowFor(box, OLD, "claude-opus-5", GATEWAY, "other"), 2e5);
  assert.equal(windowFor(box, NEW, "claude-sonnet-4-5", GATEWAY, "claude-opus-5"), 2e5);
});

test("the variables in the env of settings.json count too", (box) => {
  box.write(box.settingsPath, { env: GATEWAY });
  assert.equal(windowFor(box, OLD, "claude-opus-5", {}), 2e5);
  box.write(box.settingsPath, { env: { ...GATEWAY, ...MAX } });
  assert.equal(windowFor(box, OLD, "glm-5", {}), 5e5);
});

test("with no model row, an alias stands for the model that is pinned to it", (box) => {
  const path = box.write("t.jsonl", jsonl([reply(70_000, { model: "claude-opus-4-6" })]));
  const windowWith = (pinned) => measured(box, path, { env: { ANTHROPIC_DEFAULT_OPUS_MODEL: pinned } }).reading.window;
  box.write(box.settingsPath, { model: "opus" });
  assert.equal(windowWith("claude-opus-4-6[1m]"), 1e6);
  assert.equal(windowWith("claude-opus-4-6"), 2e5);
  assert.equal(windowWith("claude-opus-5[1m]"), 2e5, "the reply shows that the setting was overruled");
  box.write(box.settingsPath, { model: "opusplan[1m]" });
  assert.equal(windowWith(undefined), 1e6);
});

test("a change of model is seen at the end of a long turn, and is remembered", (box) => {
  const answer = reply(70_000, { model: "other", version: OLD });
  const path = box.write("t.jsonl", jsonl([modelRow("claude-opus-5[1m]"), answer]));
  const first = measured(box, path, { env: GATEWAY });
  assert.equal(first.reading.window, 1e6);

  appendFileSync(path, jsonl([modelRow("claude-opus-5"), prompt("x".repeat(3 << 20)), answer]));
  const second = measured(box, path, { env: GATEWAY, ...first.memory });
  assert.equal(second.reading.window, 2e5);

  appendFileSync(path, jsonl([answer]));
  assert.equal(measured(box, path, { env: GATEWAY, ...second.memory }).reading.window, 2e5);
});
