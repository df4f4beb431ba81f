import * as fc from "fast-check";
import { keysFor } from "../../lib/claude/keys.ts";
import { assert, test } from "../harness/test.ts";

const ESC = "\x1b";
const [START, ENTER] = [`i${ESC}[127u`, `${ESC}[13u`];
const [PASTE, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];

const controls = fc.oneof(fc.nat(0x1f), fc.integer({ min: 0x7f, max: 0x9f })).map((code) => String.fromCharCode(code));
const pieces = fc.constantFrom("/loop ", "/goal ", "word", " ", "지시", "😀", "@", "\r\n", "[201~", PASTE_END, ENTER);
const texts = fc.array(fc.oneof(controls, pieces), { maxLength: 12 }).map((parts) => parts.join(""));

test("no control character of a text reaches the terminal, but tabs and line ends inside a paste", async () => {
  const holds = (text) => {
    const keys = keysFor(text);
    assert.ok(keys.startsWith(START) && keys.endsWith(ENTER));
    const [typed, paste = PASTE_END, ...more] = keys.slice(START.length, -ENTER.length).split(PASTE);
    assert.doesNotMatch(typed, /\p{Cc}/u);
    assert.ok(paste.endsWith(PASTE_END) && more.length === 0);
    assert.doesNotMatch(paste.slice(0, -PASTE_END.length).replace(/[\t\r]/g, ""), /\p{Cc}/u);
  };
  await fc.assert(fc.property(texts, holds), { seed: 1, numRuns: 2000 });
});

test("a short command is typed, and other text is pasted whole after its command", () => {
  assert.equal(keysFor("/clear"), `${START}/clear${ENTER}`);
  assert.equal(keysFor("/loop 첫째\n둘째\t😀"), `${START}/loop ${PASTE}첫째\r둘째\t😀${PASTE_END}${ENTER}`);
  assert.equal(keysFor("read @notes"), `${START}${PASTE}read @notes${PASTE_END}${ENTER}`);
});
