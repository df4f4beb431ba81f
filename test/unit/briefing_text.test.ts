import * as fc from "fast-check";
import { briefingOf } from "../../lib/cycle/briefing.ts";
import { newLane } from "../../lib/lane/lane.ts";
import { assert, test } from "../harness/test.ts";

const AT = Date.UTC(2030, 0, 1);
const FAMILY = "👩‍👩‍👧";
const lane = newLane({ key: "1", session: "s", transcript: "/t.jsonl", project: "/p", claudeDir: "/c", variables: {} });
const NO_AFTERMATH = { calls: [], earlierCalls: 0, reply: "", prompts: [] };
const justSaid = (said) => ({ all: said, recent: said });
const BARE = {
  occasion: "ours",
  at: AT,
  lane,
  handoff: { path: "/h.md", at: AT, text: "The handoff." },
  tasks: [],
  skills: [],
  aftermath: NO_AFTERMATH,
  said: justSaid([]),
  gaps: [],
};

const repeated = (most) =>
  fc.tuple(fc.constantFrom("word ", "한글 지시 ", FAMILY, "😀", "e\u0301\n"), fc.nat(most))
    .map(([piece, times]) => piece.repeat(times));
const texts = fc.oneof(repeated(20), repeated(400), repeated(3000));
const paths = fc.nat(200).map((depth) => "/폴더".repeat(depth + 1));
const few = (item) => fc.array(item, { maxLength: 4 });

const keepsakes = fc.record({
  lane: fc.record({
    transcript: paths,
    loop: fc.constantFrom("never", "running", "ended"),
    tasks: few(texts),
    crons: few(fc.record({ schedule: fc.constant("* * * * *"), recurring: fc.boolean(), prompt: texts })),
  }).map((fields) => ({ ...lane, ...fields })),
  handoff: fc.record({ path: paths, at: fc.constant(AT), text: texts, foreign: fc.boolean() }),
  archived: fc.option(paths, { nil: undefined }),
  folder: fc.option(fc.record({ path: paths, branch: repeated(20), startsIn: paths }), { nil: undefined }),
  goal: texts,
  tasks: few(fc.record({ subject: texts, description: texts, status: fc.constant("pending") })),
  skills: few(texts),
  saidPath: paths,
  said: few(fc.record({ at: fc.constant(AT), text: texts })).map(justSaid),
  aftermath: fc.record({
    calls: few(fc.record({ name: fc.constant("Bash"), input: texts, result: texts })),
    reply: texts,
    prompts: few(fc.record({ prompt: texts, answer: texts })),
  }),
  gaps: few(texts),
}).map((fields) => ({ ...BARE, ...fields }));

test("a briefing is whole text of at most 10,000 characters, and gives the handoff or its path", async () => {
  const holds = (keepsakes, canKeep) => {
    const { handoff, archived } = keepsakes;
    const briefing = briefingOf(keepsakes, () => canKeep ? "/archive/more/next-cycle.md" : undefined);
    assert.ok(briefing.length <= 10_000 && briefing.isWellFormed());
    const byPath = `before anything else: ${archived ?? handoff.path}`;
    assert.ok(briefing.includes(`<handoff>\n${handoff.text}\n</handoff>`) || briefing.includes(byPath));
  };
  await fc.assert(fc.property(keepsakes, fc.boolean(), holds), { seed: 1, numRuns: 300 });
});

test("what has no room in a briefing is in the file that it names, word for word", async () => {
  const holds = (keepsakes) => {
    let kept = "";
    const briefing = briefingOf(keepsakes, (text) => {
      kept = text;
      return "/archive/more/next-cycle.md";
    });
    assert.equal(briefing.endsWith("/archive/more/next-cycle.md"), kept !== "");
    const { said, aftermath: { calls, prompts, reply }, tasks, goal } = keepsakes;
    const owed = [goal, reply, ...said.recent.map(({ text }) => text), ...prompts.map(({ prompt }) => prompt)];
    owed.push(...calls.map(({ result }) => result));
    for (const text of [...owed, ...tasks.map(({ subject }) => subject)]) {
      assert.ok(briefing.includes(text) || kept.includes(text));
    }
  };
  await fc.assert(fc.property(keepsakes, holds), { seed: 1, numRuns: 300 });
});

test("the folder comes first and the handoff next, however much else there is", () => {
  const folder = { path: "/p/worktree", branch: "fix", startsIn: "/p" };
  const asked = [{ at: AT, text: "A long directive. ".repeat(1000) }];
  const briefing = briefingOf({ ...BARE, folder, said: justSaid(asked), goal: "The tests pass." }, () => "/more");
  assert.match(briefing.split("\n")[0], /\/p\/worktree, on the git branch fix.*go back there/);
  assert.match(briefing, /cannot be undone[^]*The handoff\.\n<\/handoff>[^]*The tests pass\.[^]*\/more$/);
});

test("where the rest cannot be stored, Korean and emoji are cut between two characters", () => {
  for (const character of ["한", "한".normalize("NFD"), "😀", FAMILY]) {
    for (let shift = 0; shift < character.length; shift++) {
      const asked = [{ at: AT, text: `${"x".repeat(shift)}:${character.repeat(10_000)}` }];
      const [, shown] = /:([^:]*)…\nThe rest/.exec(briefingOf({ ...BARE, said: justSaid(asked) }, () => undefined));
      assert.ok(shown.length > 1000);
      assert.equal(shown.replaceAll(character, ""), "");
    }
  }
});
