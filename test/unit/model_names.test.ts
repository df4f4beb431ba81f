import { windowOf } from "../../lib/core/window.ts";
import { assert, test } from "../harness/test.ts";

test("a model's name gives its window", () => {
  const of = (model) => Object.values(windowOf({ tokens: 1, model })).join(" ");
  for (
    const model of [
      "claude-3-7-sonnet-20250219",
      "claude-sonnet-4-20250514",
      "claude-opus-4-1",
      "claude-haiku-4-5",
      "us.anthropic.claude-opus-4-6-v1",
    ]
  ) {
    assert.equal(of(model), "200000 model", model);
  }
  for (const model of ["claude-opus-4-7", "claude-opus-5-6", "claude-sonnet-5"]) {
    assert.equal(of(model), "1000000 model", model);
  }
  for (const model of ["claude-opus-4-10", "claude-opus-9", ""]) assert.equal(of(model), "1000000 guess", model);
});
