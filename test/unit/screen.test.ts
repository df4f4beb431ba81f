import { readFileSync } from "node:fs";
import { readBox } from "../../lib/claude/screen.ts";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const screens = JSON.parse(readFileSync(`${REPO}/test/screens.json`, "utf8"));

for (const { version, name, expected, cursor, capture } of screens) {
  test(`on ${version}, ${name} is read as ${expected}`, () => {
    assert.equal(readBox(capture, cursor), expected);
    if (name === "ghost text") assert.match(capture, /un the tests/);
  });
}

test("a screen that is not recognised has no box, and a colour's number is not a style", () => {
  const [rule, cursor] = ["─".repeat(20), { x: 2, y: 1 }];
  for (const capture of ["", "$ ", `${rule}\n❯ 1. Yes\n${rule}`, `${rule}\n❯\u00a0`]) {
    assert.equal(readBox(capture, cursor), "none");
  }
  assert.equal(readBox(`${rule}\n❯\u00a0\x1b[7md\x1b[0;38;5;2mraft\n${rule}`, cursor), "draft");
});
