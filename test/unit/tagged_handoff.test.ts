import { taggedHandoff } from "../../lib/state/handoffs.ts";
import { assert, test } from "../harness/test.ts";

test("a reply that only mentions the tags holds no handoff", () => {
  for (
    const text of [
      "between <handoff> and </handoff>",
      "`<handoff>` and `</handoff>`",
      "<handoff>…</handoff>",
      "<handoff>cut",
    ]
  ) {
    assert.equal(taggedHandoff(text), undefined, text);
  }
  assert.equal(taggedHandoff("In <handoff> and </handoff> tags:\n<handoff>\nGoal.\n</handoff>"), "Goal.\n");
});
