import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

/** Takes the lane through a session with these rows, and gives the next one's briefing. */
async function cycle(lane, rows) {
  lane.say(reply(30_000, { age: 3600 }), ...rows, reply(310_000));
  lane.handoff();
  await lane.loopStop();
  return (await lane.clear()).context;
}

const askedIn = (text) => [...text.matchAll(/<asked at="[^"]+">\n(.*)\n<\/asked>/g)].map(([, prompt]) => prompt);
const directives = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `지시 ${from + index}`);
const rowsOf = (texts) => texts.map((text) => prompt(text));

test("the newest 20 prompts are carried across clears, without wake-ups, our own prompts or repeats", async (box) => {
  const lane = piped(box, { live: true });
  assert.deepEqual(askedIn(await cycle(lane, rowsOf(directives(1, 25)))), directives(6, 25));
  const wakeUp = { ...prompt("tick"), scheduledTaskId: "1" };
  const rows = [...rowsOf(["지시 25", "next-cycle: go on with the goal.", "지시 26", "지시 26", "지시 27"]), wakeUp];
  assert.deepEqual(askedIn(await cycle(lane, rows)), directives(8, 27));
});

test("carried prompts are bounded in size, and readable by their owner alone", async (box) => {
  const lane = piped(box, { live: true });
  const briefing = await cycle(lane, [prompt(`x${"😀".repeat(100_000)}`)]);
  const more = /now: (.*)$/.exec(briefing)[1];
  const [shown] = askedIn(box.read(more));
  assert.match(shown, /^x(😀){5000,10000}… \(cut/u);
  for (const path of [more, `${box.dirs.state}/lanes/${lane.key}/prompts.json`]) {
    const { size, mode } = fs.statSync(path);
    assert.ok(size > 20_000 && size < 50_000, path);
    assert.equal(mode & 0o077, 0, path);
  }
});

test("a round that the mod has submitted is not carried, nor the instructions that it expands to", async (box) => {
  const origin = { kind: "plugin", name: "next-cycle" };
  const command = "<command-message>loop</command-message>\n<command-name>/loop</command-name>";
  const instructions = { ...prompt("# /loop: how to schedule"), isMeta: true, turnCompanion: true };
  const byAnotherMod = { ...instructions, origin: { ...origin, name: "another" } };
  const rows = [prompt("지시 1"), { ...prompt(command), origin }, { ...instructions, origin }, byAnotherMod];
  assert.deepEqual(askedIn(await cycle(piped(box, { live: true }), rows)), ["지시 1"]);
});
