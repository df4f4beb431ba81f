import * as fs from "node:fs";
import { FULL, own } from "../harness/model.ts";
import { released } from "../harness/release.ts";
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const options = { needs: ["tmux", "git", "tar"], everyRuntime: true };

/** Fills the context, sees the `count`th clear through, and checks that the new session has that handoff alone. */
async function cycle(session, driver, count) {
  await session.turn(`/loop OLD-WORK ${FULL}`);
  if (driver === "marker") {
    await session.event("sent", count);
    session.send("/clear");
  }
  const cleared = await session.event("cleared", count);
  await session.idle();
  const { all } = await session.turn("NEW-WORK");
  assert.deepEqual(all.match(/Handoff number \d+/g), [`Handoff number ${count}`]);
  assert.doesNotMatch(own(all), /OLD-WORK/);
  return cleared;
}

for (const driver of ["mod", "tmux", "marker"]) {
  test(`a session cycles on the release, is upgraded, and cycles again, with ${driver}`, options, async (box) => {
    const current = () => fs.readlinkSync(`${box.dirs.data}/current`);
    const journalText = () => box.read(`${box.dirs.state}/journal.jsonl`);
    const flags = ["--driver", driver, "--threshold", "25%", "--max-clears-per-hour", "9"];
    await box.install(flags, { from: released(box) });
    const session = await startSession(box);
    const first = await cycle(session, driver, 1);
    const before = { copy: current(), config: box.read(box.configPath), lane: session.lane(), journal: journalText() };

    assert.match((await box.install()).stdout, /is upgraded/);
    assert.notEqual(current(), before.copy);
    const second = await cycle(session, driver, 2);

    assert.equal(box.read(box.configPath), before.config);
    assert.equal(session.lane().clears.length, 2);
    assert.deepEqual(session.lane().clears[0], before.lane.clears[0]);
    assert.equal(session.lane().crons.length, 1);
    assert.ok(journalText().startsWith(before.journal));
    assert.equal(box.journal().length, journalText().trimEnd().split("\n").length);
    assert.deepEqual(session.journal("sent").map(({ reason }) => reason), [driver, driver]);
    assert.deepEqual(session.journal("report"), []);
    assert.equal(box.read(first.handoff), "Handoff number 1.");
    assert.equal(box.read(second.handoff), "Handoff number 2.");
    assert.equal(box.read(box.marker), undefined);
  });
}
