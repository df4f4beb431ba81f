import * as fs from "node:fs";
import { archiveIds, trimArchive } from "../../lib/state/handoffs.ts";
import { piped, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { withMod } from "./with_mod.ts";

test("a new process with an old pid inherits nothing", async (box) => {
  const old = withMod(box);
  old.state.pause = { since: 0, until: Date.now() + 3_600_000 };
  assert.equal((await old.stop()).verdict.reason, "paused");
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(100_000));
  assert.equal((await lane.stop()).reason, "below");
});

test("a Stop has dead lanes swept with their unused handoff kept, and bounds the archive and the journal", async (box) => {
  const { child, done } = box.start(["true"]);
  await done;
  box.write(`${box.dirs.state}/lanes/${child.pid}/next-cycle.md`, "Never used.");
  for (let index = 0; index < 230; index++) {
    box.write(`${box.dirs.state}/archive/a${1000 + index}/next-cycle.md`, "Old.");
  }
  box.write(`${box.dirs.state}/journal.1.jsonl`, "oldest\n");
  box.write(`${box.dirs.state}/journal.jsonl`, "x".repeat(4_200_000) + "\n");
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(100_000));
  await lane.stop();
  await until("the archive to be trimmed", () => archiveIds(box.dirs).length === 200);
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes`), []);
  assert.equal(box.read(`${box.dirs.state}/archive/${archiveIds(box.dirs).at(-1)}/next-cycle.md`), "Never used.");
  assert.deepEqual(
    ["journal.1.jsonl", "journal.jsonl"].map((name) => box.read(`${box.dirs.state}/${name}`).length > 2000),
    [true, false],
  );
});

test("the last handoff of a live lane outlasts 200 newer entries of the archive", (box) => {
  const entry = (number) => `${box.dirs.state}/archive/a${1000 + number}/next-cycle.md`;
  for (let number = 0; number <= 201; number++) box.write(entry(number), "A handoff.");
  const { state, paths } = withMod(box);
  box.write(paths.lane, { ...state, handoff: { at: 0, archived: entry(0) } });
  trimArchive(box.dirs);
  assert.deepEqual([0, 1, 2].map((number) => fs.existsSync(entry(number))), [true, false, true]);
});

test("what the gate stores is readable by its owner alone, and holds no prompt, answer or handoff", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("PRIVATE", 0), reply(310_000, { text: "PRIVATE" }));
  lane.handoff("PRIVATE");
  const session_crons = [{ ...WAKE_UP, prompt: "/loop PRIVATE" }];
  assert.equal((await lane.stop({ session_crons, last_assistant_message: "PRIVATE" })).action, "clear");
  assert.doesNotMatch(JSON.stringify(box.journal()), /PRIVATE/);
  for (const name of ["", ...fs.readdirSync(box.dirs.state, { recursive: true })]) {
    assert.equal(fs.statSync(`${box.dirs.state}/${name}`).mode & 0o077, 0, name);
  }
});
