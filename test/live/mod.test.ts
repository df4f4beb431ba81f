import { pendingClear, typeDraft } from "../harness/session.ts";
import { test } from "../harness/test.ts";

const needs = ["tmux"];

test("the mod clears around a draft, and leaves it as it was", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft, { flags: ["--driver", "mod"] });
  await session.event("cleared");
  await session.until("the draft", () => session.draft() === "half typed");
});
