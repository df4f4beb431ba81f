import * as fs from "node:fs";
import { noteDeath } from "../../lib/cycle/dead_lanes.ts";
import { dispatch } from "../../lib/cycle/dispatch.ts";
import { piped, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

test("a new process with an old pid inherits nothing", async (box) => {
  const lane = piped(box, { live: true });
  const started = (startedAt) => box.write(`${box.dirs.claude}/sessions/${lane.key}.json`, { startedAt });
  started(1);
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await lane.loopStop();
  started(2);
  assert.equal((await lane.clear()).context, "");
  assert.deepEqual(box.lane(lane.key).crons, []);
});

test("late news of a process's death does not end the new process that has its pid", async (box) => {
  const lane = piped(box, { live: true });
  const started = (startedAt) => box.write(`${box.dirs.claude}/sessions/${lane.key}.json`, { startedAt });
  started(1);
  await lane.hook("session_start", { source: "startup" });
  const dead = box.lane(lane.key);
  started(2);
  await lane.hook("session_start", { source: "startup" });
  const successor = box.lane(lane.key);
  assert.deepEqual([dead.started, successor.started], [1, 2]);

  await noteDeath(box.dirs, dead);
  assert.deepEqual(box.lane(lane.key), successor);
  assert.deepEqual(dispatch(box.dirs, lane.key, { type: "taken-over", started: dead.started }).effects, []);
  assert.deepEqual(box.lane(lane.key), successor);
});

test("dead lanes are swept with their unused handoff kept, and the archive and the journal are bounded", async (box) => {
  const { child, done } = box.start(["sleep", "600"]);
  const dead = piped(box, { pid: child.pid, name: "dead" });
  await dead.hook("session_start", { source: "startup" });
  box.write(`${box.dirs.state}/lanes/${dead.key}/next-cycle.md`, "Never used.");
  child.kill();
  await done;
  for (let index = 0; index < 230; index++) {
    box.write(`${box.dirs.state}/archive/a${1000 + index}/next-cycle.md`, "Old.");
  }
  box.write(`${box.dirs.state}/journal.1.jsonl`, "oldest\n");
  box.write(`${box.dirs.state}/journal.jsonl`, "x".repeat(4_200_000) + "\n");
  const lane = piped(box, { live: true });
  await lane.hook("session_start", { source: "startup" });
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes`), [lane.key]);
  const archive = fs.readdirSync(`${box.dirs.state}/archive`).filter((name) => name !== ".format").sort();
  assert.equal(archive.length, 200);
  assert.equal(box.read(`${box.dirs.state}/archive/${archive.at(-1)}/next-cycle.md`), "Never used.");
  assert.deepEqual(
    ["journal.1.jsonl", "journal.jsonl"].map((name) => box.read(`${box.dirs.state}/${name}`).length > 1000),
    [true, false],
  );
});

test("state is readable by its owner alone, and the journal holds no prompt or handoff", async (box) => {
  const lane = piped(box, { live: true });
  await lane.hook("user_prompt_submit", { prompt: "/loop PRIVATE" });
  lane.say(prompt("PRIVATE", 0), reply(310_000, { text: "PRIVATE" }));
  lane.handoff("PRIVATE", -1);
  await lane.stop({ session_crons: [{ ...WAKE_UP, prompt: "PRIVATE" }] });
  assert.match((await lane.clear()).context, /PRIVATE/);
  assert.doesNotMatch(JSON.stringify(box.journal()), /PRIVATE/);
  for (const name of ["", ...fs.readdirSync(box.dirs.state, { recursive: true })]) {
    assert.equal((fs.statSync(`${box.dirs.state}/${name}`, { throwIfNoEntry: false })?.mode ?? 0) & 0o077, 0, name);
  }
});
