import * as fc from "fast-check";
import { keysFor, keysToErase } from "../../lib/claude/keys.ts";
import { assert, test } from "../harness/test.ts";

const ESC = "\x1b";
const [CLEAR, SUBMIT] = [`${ESC}[107;8u`, `${ESC}[106;8u`];
const [PASTE, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];

const controls = fc.oneof(fc.nat(0x1f), fc.integer({ min: 0x7f, max: 0x9f })).map((code) => String.fromCharCode(code));
const pieces = fc.constantFrom(
  "/loop ",
  "/goal ",
  "1",
  " ",
  "지시",
  "😀",
  "@",
  "\r\n",
  "[201~",
  PASTE_END,
  `${ESC}[13u`,
);
const texts = fc.array(fc.oneof(controls, pieces), { maxLength: 12 }).map((parts) => parts.join(""));

test("all of a text goes inside pastes, with no control character but tabs and line ends", async () => {
  const holds = (text) => {
    const keys = keysFor(text);
    assert.ok(keys.endsWith(SUBMIT));
    const [outside, ...pastes] = keys.slice(0, -SUBMIT.length).split(PASTE);
    assert.equal(outside, "");
    for (const paste of pastes) {
      assert.ok(paste.endsWith(PASTE_END));
      assert.doesNotMatch(paste.slice(0, -PASTE_END.length).replace(/[\t\r]/g, ""), /\p{Cc}/u);
    }
  };
  await fc.assert(fc.property(texts, holds), { seed: 1, numRuns: 2000 });
});

test("a bare clear is one key, and a command's name is pasted apart from its text", () => {
  assert.equal(keysFor("/clear"), CLEAR);
  assert.equal(
    keysFor("/loop 첫째\n둘째\t😀"),
    `${PASTE}/loop ${PASTE_END}${PASTE}첫째\r둘째\t😀${PASTE_END}${SUBMIT}`,
  );
  assert.equal(keysFor("read @notes"), `${PASTE}read @notes${PASTE_END}${SUBMIT}`);
});

test("a draft that is not our text is never erased", () => {
  for (const draft of [[""], ["mine"], ["mine /loop work"], ["[Pasted text #1 +9 lines]"], ["/loop work", "mine"]]) {
    assert.equal(keysToErase(draft, "/loop work"), undefined, draft.join("\n"));
  }
});
