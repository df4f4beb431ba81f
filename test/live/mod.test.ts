import * as fs from "node:fs";
import { installed, pendingClear, typeDraft } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

test("the mod clears around a draft, and leaves it as it was", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft, { flags: ["--driver", "mod"] });
  await session.event("cleared");
  await session.until("the draft", () => session.draft() === "half typed");
});

test("the mod replaces the file that shows it, so that no hook can find it empty", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "mod"]);
  const path = `${box.dirs.state}/lanes/${session.pid}/mod`;
  const id = await session.until("the mod to show itself", () => box.read(path));
  const first = `${box.root}/first`;
  fs.linkSync(path, first);
  const writtenAt = fs.statSync(first).mtimeMs;
  await session.turn("hello");
  await session.until("the mod to show itself again", () => fs.statSync(path).mtimeMs > writtenAt);
  assert.equal(fs.statSync(first).mtimeMs, writtenAt, "it was written in place");
  assert.equal(box.read(path), id);
});
