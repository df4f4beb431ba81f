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

test("prompts are carried across clears, without wake-ups, our own prompts or repeats", async (box) => {
  const lane = piped(box, { live: true });
  assert.deepEqual(askedIn(await cycle(lane, rowsOf(directives(1, 25)))), directives(1, 25));
  const wakeUp = { ...prompt("tick"), scheduledTaskId: "1" };
  const rows = [...rowsOf(["지시 25", "next-cycle: go on with the goal.", "지시 26", "지시 26", "지시 27"]), wakeUp];
  assert.deepEqual(askedIn(await cycle(lane, rows)), directives(1, 27));
});

test("a person's prompt that begins as one of ours or of Claude Code's does is carried", async (box) => {
  const texts = ["next-cycle: please explain it", "[Request interrupted] is what I saw"];
  assert.deepEqual(askedIn(await cycle(piped(box, { live: true }), rowsOf(texts))), texts);
});

test("a short rule outlasts long jobs, which are read once and after that only named", async (box) => {
  const lane = piped(box, { live: true });
  const rule = "main에는 절대 push하지 마세요.";
  const jobs = directives(1, 25).map((title) => `${title} ${"긴 작업입니다. ".repeat(222)}끝`);
  const first = await cycle(lane, rowsOf([rule, ...jobs]));
  const toRead = box.read(/Read them now: (.*)$/.exec(first)[1]);
  for (const text of [rule, ...jobs]) assert.ok(first.includes(text) || toRead.includes(text), text);
  await cycle(lane, []);
  const third = await cycle(lane, []);
  const shown = askedIn(third);
  assert.deepEqual([shown[0], shown.at(-1).slice(0, 6), shown.at(-1).at(-1)], [rule, "지시 25 ", "끝"]);
  assert.ok(third.length < 6000 && !third.includes("Read them now"));
  assert.deepEqual(askedIn(box.read(/is kept in (.*)\.$/m.exec(third)[1])), [rule, ...jobs]);
});

test("past the limit of what a lane keeps, old jobs go and a short rule stays", async (box) => {
  const lane = piped(box, { live: true });
  const jobs = directives(1, 30).map((title) => `${title} ${"x".repeat(10_000)}`);
  await cycle(lane, rowsOf(["Never push.", ...jobs]));
  const file = box.read(`${box.dirs.state}/lanes/${lane.key}/next-cycle-said.md`);
  assert.ok(file.length <= 200_000);
  assert.deepEqual([askedIn(file)[0], askedIn(file).at(-1)], ["Never push.", jobs.at(-1)]);
});

test("a rewind takes its prompts back, and a row that is missing from the chain takes none", async (box) => {
  const row = (uuid, parentUuid, base) => ({ ...base, uuid, parentUuid });
  const turn = (text, parent) => [row(text, parent, prompt(text)), row(`${text}!`, text, reply(30_000))];
  const rows = [...turn("one", null), ...turn("two", "one!"), ...turn("undone", "two!"), ...turn("too", "undone!")];
  const briefing = await cycle(piped(box, { live: true }), [
    ...rows,
    ...turn("three", "two!"),
    ...turn("four", "torn"),
  ]);
  assert.deepEqual(askedIn(briefing), ["one", "two", "three", "four"]);
});

test("carried prompts are bounded in size, and readable by their owner alone", async (box) => {
  const lane = piped(box, { live: true });
  const briefing = await cycle(lane, [prompt(`x${"😀".repeat(100_000)}`)]);
  const more = /now: (.*)$/.exec(briefing)[1];
  const [shown] = askedIn(box.read(more));
  assert.match(shown, /^x(😀){4000,5000} \[…\] (😀){4000,5000}$/u);
  for (const path of [more, `${box.dirs.state}/lanes/${lane.key}/next-cycle-said.md`]) {
    const { size, mode } = fs.statSync(path);
    assert.ok(size > 20_000 && size < 50_000, path);
    assert.equal(mode & 0o077, 0, path);
  }
});

test("a round that the mod has submitted is not carried, nor the instructions that it expands to", async (box) => {
  const origin = { kind: "plugin", name: "next-cycle" };
  const command = "<command-message>loop</command-message>\n<command-name>/loop</command-name>\n" +
    "<command-args>work</command-args>";
  const lane = piped(box, { live: true });
  await lane.hook("user_prompt_submit", { prompt: "/loop do the work" });
  const instructions = { ...prompt("# /loop: how to schedule"), isMeta: true, turnCompanion: true };
  const byAnotherMod = { ...instructions, origin: { ...origin, name: "another" } };
  const rows = [prompt("지시 1"), { ...prompt(command), origin }, { ...instructions, origin }, byAnotherMod];
  assert.deepEqual(askedIn(await cycle(lane, rows)), ["지시 1"]);
});
