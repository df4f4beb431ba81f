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

test("a handoff that speaks of the tags arrives whole, and so does one that the reply speaks of afterwards", () => {
  for (
    const handoff of [
      "FIRST. Next: parse <handoff> tags. LAST",
      "FIRST. A stray </handoff> and then <handoff> and </handoff>. LAST",
      "`npm test` fails; run `make`",
    ]
  ) {
    for (
      const after of [
        "",
        "\nIt is between <handoff> and </handoff>.",
        " I closed it with `</handoff>`.",
        " See <handoff>.",
      ]
    ) {
      assert.equal(taggedHandoff(`Here: <handoff>${handoff}</handoff>${after}`), `${handoff}\n`);
    }
  }
});
