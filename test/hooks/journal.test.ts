import * as fs from "node:fs";
import { JOURNAL_BYTES, journalFiles } from "../../lib/state/journal.ts";
import { piped, prompt, reply } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const ROUNDS = 40;

/** Appends one entry to each of many full journals, at the same moment as the other writer. */
const WRITER = `
import * as fs from "node:fs";
import process from "node:process";
import { entryOf } from ${JSON.stringify(`${REPO}/lib/lane/entry.ts`)};
import { journal } from ${JSON.stringify(`${REPO}/lib/state/journal.ts`)};
const [root, me, other] = process.argv.slice(2);
for (let round = 0; round < ${ROUNDS}; round++) {
  const state = root + "/" + round;
  const entry = entryOf({ event: "stop", reason: "below", text: me }, { key: me, place: { session: "", project: "" } });
  fs.writeFileSync(state + "/" + me, "");
  for (const start = Date.now(); !fs.existsSync(state + "/" + other);) if (Date.now() - start > 30_000) process.exit(1);
  journal({ state }, [entry]);
}
`;

test("two writers that find the journal full lose neither its history nor an entry", async (box) => {
  const states = Array.from({ length: ROUNDS }, (_, round) => `${box.root}/${round}`);
  for (const state of states) fs.truncateSync(box.write(journalFiles({ state })[1], "history\n"), JOURNAL_BYTES + 1);
  const writer = box.write("writer.ts", WRITER);
  const runs = [["one", "two"], ["two", "one"]].map((names) => box.exec([...RUN[RUNTIME], writer, box.root, ...names]));
  await until("both writers to start", () => ["one", "two"].every((name) => fs.existsSync(`${states[0]}/${name}`)));
  for (const { code, stderr } of await Promise.all(runs)) assert.equal(code, 0, stderr);
  for (const state of states) {
    const [older, current] = journalFiles({ state }).map((path) => box.read(path) ?? "");
    assert.ok(older.startsWith("history\n"), state);
    assert.deepEqual((older.slice(-1000) + current).match(/"text":"\w+"/g).sort(), ['"text":"one"', '"text":"two"']);
  }
});

test("a torn line of the journal does not take the next entry with it", async (box) => {
  const lane = piped(box);
  const [, path] = journalFiles(box.dirs);
  lane.say(prompt("work"), reply(100_000));
  await lane.stop();
  fs.appendFileSync(path, '{"v":1,"ts":"20');
  lane.say(reply(120_000));
  await lane.stop();
  assert.deepEqual(box.journal("stop").map(({ tokens }) => tokens), [100_000, 120_000]);
});
