import * as fs from "node:fs";
import process from "node:process";
import { FULL, own } from "../harness/model.ts";
import { released, RELEASES } from "../harness/release.ts";
import { pendingClear, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux", "git", "tar"];

/** The lane's files of format 1. */
const oldFiles = (box, { pid }) =>
  fs.readdirSync(`${box.dirs.state}/lanes/${pid}`).filter((name) => /^\d|prompts/.test(name));

/** Waits until the lane is in format 2 alone, with one watcher, which is the new copy's. */
async function movedOver(box, session) {
  const isNew = ({ args }) =>
    args.includes("current/hooks") || args.includes(fs.readlinkSync(`${box.dirs.data}/current`));
  await session.until("the old worker to leave", () => watchers(box).length === 1 && watchers(box).every(isNew));
  assert.deepEqual(oldFiles(box, session), []);
}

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

for (const [version, driver] of Object.keys(RELEASES).flatMap((v) => ["mod", "tmux", "marker"].map((d) => [v, d]))) {
  const options = { needs, everyRuntime: driver === "mod" };
  test(`a session cycles on ${version}, is upgraded, and cycles again, with ${driver}`, options, async (box) => {
    const current = () => fs.readlinkSync(`${box.dirs.data}/current`);
    const journalText = () => box.read(`${box.dirs.state}/journal.jsonl`);
    const flags = ["--driver", driver, "--threshold", "25%", "--max-clears-per-hour", "9"];
    await box.install(flags, { from: released(box, version) });
    const session = await startSession(box);
    await session.turn("A RULE");
    const first = await cycle(session, driver, 1);
    const before = { copy: current(), config: box.read(box.configPath), lane: session.lane(), journal: journalText() };

    assert.match((await box.install()).stdout, /is upgraded/);
    assert.notEqual(current(), before.copy);
    const second = await cycle(session, driver, 2);
    await movedOver(box, session);
    if (version === "0.2.0") assert.match(session.requests.at(-1).all, /<asked[^>]*>\nA RULE\n/);

    assert.equal(box.read(box.configPath), before.config);
    assert.equal(session.lane().clears.length, 2);
    assert.deepEqual(session.lane().clears[0], before.lane.clears[0]);
    assert.equal(session.loops().length, 1);
    assert.ok(journalText().startsWith(before.journal));
    assert.equal(box.journal().length, journalText().trimEnd().split("\n").length);
    assert.deepEqual(session.reasons("sent"), [driver, driver]);
    assert.deepEqual(session.journal("report"), []);
    assert.equal(box.read(first.handoff), "Handoff number 1.");
    assert.equal(box.read(second.handoff), "Handoff number 2.");
    assert.equal(box.read(box.marker), undefined);
  });
}

for (const version of Object.keys(RELEASES)) {
  for (const driver of ["mod", "clear"]) {
    test(`a clear that ${version} has requested comes after an upgrade, with ${driver}`, { needs }, async (box) => {
      await box.install(["--driver", "clear"], { from: released(box, version) });
      const session = await pendingClear(box, enterShellMode, { install: false });
      await session.event("waiting");
      await box.install(["--driver", driver]);
      if (driver === "tmux") session.paste(LEAVE_SHELL_MODE);
      assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");
      if (driver === "mod") session.paste(LEAVE_SHELL_MODE);
      await session.until("the input box", () => session.draft() === "");
      assert.equal((await session.turn("next")).all.match(/Handoff number/g).length, 1);
      await movedOver(box, session);
      // An order that comes while Claude Code reloads the mod is lost, and is given once more.
      const lost = driver === "mod" && session.journal("unsent")[0]?.reason === "lost" ? [driver] : [];
      assert.deepEqual(session.reasons("sent"), [...lost, driver]);
      assert.deepEqual([session.journal("cleared").length, session.journal("report")], [1, []]);
    });
  }

  test(
    `a clear that ${version} has sent is briefed after an upgrade, whatever its worker does`,
    { needs },
    async (box) => {
      await box.install(["--driver", "marker"], { from: released(box, version) });
      const session = await startSession(box);
      await session.turn(`/loop work ${FULL}`);
      await session.event("sent");
      const [old] = watchers(box);
      const [name] = oldFiles(box, session).filter((name) => /^\d+\.json$/.test(name));
      const path = `${box.dirs.state}/lanes/${session.pid}/${name}`;
      const stale = box.read(path);
      if (old) process.kill(old.pid, "SIGSTOP");
      await box.install();
      // What a hook of the old copy leaves, if it ends just after the upgrade.
      box.write(path, stale);
      if (old) process.kill(old.pid, "SIGCONT");
      session.send("/clear");
      await session.event("cleared");
      assert.match((await session.turn("next")).all, /<handoff>\nHandoff number 1/);
      await movedOver(box, session);
      assert.deepEqual([session.loops().length, box.read(box.marker)], [1, undefined]);
    },
  );
}

test("a command from a newer clone leaves the lanes to the installed copy", { needs }, async (box) => {
  await box.install([], { from: released(box, "0.2.0") });
  const session = await startSession(box);
  await session.turn("/loop work");
  for (const verb of ["pause", "status", "report"]) {
    const { code, stdout, stderr } = await box.cli([verb]);
    assert.equal(code, 1);
    assert.match(stdout + stderr, /too old.*install/s);
  }
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes/${session.pid}`).filter((name) => /^lane-/.test(name)), []);
});
