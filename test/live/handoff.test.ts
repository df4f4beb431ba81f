import * as fs from "node:fs";
import { bash, FULL, isAsk, model, scheduleWakeup, steps, writeHandoff } from "../harness/model.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

test("a model that only promises a handoff is asked twice, then reported once", { needs }, async (box) => {
  const promise = { text: "I will write it." };
  const session = await installed(box, [], model((view) => isAsk(view) ? promise : undefined));
  await session.turn(`/loop work ${FULL}`);
  assert.equal(session.requests.filter(isAsk).length, 2);
  await session.until("the report on screen", () => session.screen().includes("two asks"));
  await session.turn("another round");
  assert.equal(session.requests.filter(isAsk).length, 4);
  await session.told("report", ["no-handoff"]);
  assert.deepEqual(session.journal("sent"), []);
});

test("a turn that runs far past the threshold is told once", { needs }, async (box) => {
  let calls = 0;
  const script = model((view) => {
    if (view.first) return scheduleWakeup("/loop carry on");
    if (++calls < 8) return { tool: "Bash", input: { command: "sleep 0.1", description: "Work" } };
  });
  const session = await installed(box, [], script);
  session.send("/loop work ctx=350000");
  await session.event("cleared");
  assert.equal(session.requests.filter(({ news }) => news.includes("Reach a stopping point")).length, 1);
});

const AWKWARD = "목표: “끝내기” 'a' \"b\" `c` $(d) \\n \x1b[31mred\x1b[0m \x07 😀\n\t다음 단계";

test("Korean, quotes and escapes arrive unaltered, in a home with such a name", {
  needs,
  everyRuntime: true,
  homeName: "내 집's [1] (x)",
}, async (box) => {
  const script = model(undefined, { handoff: () => AWKWARD });
  const session = await installed(box, [], script, { args: ["--permission-mode", "default"] });
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.ok((await session.turn("next")).all.includes(AWKWARD));
});

test("a state folder behind a link opens no dialog", { needs }, async (box) => {
  fs.mkdirSync(`${box.root}/disk`);
  fs.symlinkSync(`${box.root}/disk`, `${box.home}/.local`);
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.equal((await box.cli(["doctor"])).code, 0);
});

const LONG = `${"A line of the handoff, 한글.\n".repeat(1200)}THE END`;

for (const mode of ["default", "auto", "dontAsk", "plan"]) {
  test(
    `a handoff of 30,000 characters is written and given whole, with no dialog, in ${mode} mode`,
    { needs },
    async (box) => {
      box.write(box.settingsPath, {
        permissions: { allow: ["ScheduleWakeup"], deny: ["Edit(~/.local/**)"], ask: ["Write"] },
      });
      const session = await installed(box, [], model(undefined, { handoff: () => LONG }), {
        args: ["--permission-mode", mode],
      });
      session.send(`/loop work ${FULL}`);
      assert.equal(box.read((await session.event("cleared")).handoff), LONG);
      await session.idle();
      assert.ok((await session.turn("next")).all.includes(LONG));
      assert.deepEqual(session.loops(), ["/loop carry on"]);
    },
  );
}

test("a handoff that is blank, too long or a subagent's is refused with the cause", { needs }, async (box) => {
  const agent = { tool: "Agent", input: { description: "Dig", prompt: "SUBTASK", run_in_background: false } };
  const main = steps("TRY", [writeHandoff({}, " "), writeHandoff({}, "x".repeat(50_001)), agent]);
  const script = model((view) =>
    view.all.includes("TRY") ? main(view) : view.first ? writeHandoff({}, "Theirs.") : undefined
  );
  const session = await installed(box, [], script);
  session.send("TRY");
  await session.request("Only the main conversation has a handoff");
  assert.equal(session.runs("must have 1 to 50000 characters"), 2);
  assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), undefined);
});

test(
  "a write to the old path of any lane is this lane's handoff, and another lane's words stay its own",
  { needs },
  async (box) => {
    const other = `${box.dirs.state}/lanes/${box.start(["sleep", "600"]).child.pid}`;
    const calls = [
      { tool: "Read", input: { file_path: box.write(`${other}/next-cycle-said.md`, "SECRET") } },
      {
        tool: "Write",
        input: { file_path: box.write(`${other}/next-cycle.md`, "Theirs."), content: "By the old path." },
      },
    ];
    const session = await installed(box, [], model(steps("OLD-PATH", calls)), {
      args: ["--permission-mode", "default"],
    });
    await session.turn("/loop work");
    session.send(`OLD-PATH ${FULL}`);
    assert.equal(box.read((await session.event("cleared")).handoff), "By the old path.");
    assert.equal(box.read(`${other}/next-cycle.md`), "Theirs.");
    assert.ok(!session.requests.some((view) => isAsk(view) || view.all.includes("SECRET")));
  },
);

test("a next-cycle.md that the user's own prompt has written counts, with no ask", { needs }, async (box) => {
  const script = model(steps("NOTE IT", [bash("echo 'By my prompt.' > next-cycle.md")]));
  const session = await installed(box, [], script, { args: ["--allowedTools", "Bash"] });
  await session.turn("/loop work");
  session.send(`NOTE IT ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), "By my prompt.\n");
  assert.deepEqual([session.requests.filter(isAsk), box.read(`${box.project}/next-cycle.md`)], [[], "By my prompt.\n"]);
});

test("each question for the user is one alert, and a line in the handoff's text is none", { needs }, async (box) => {
  const handoffs = [["Needs you: nothing at the moment"], ["A.", "Approve PR 42?"], ["B.", "Approve PR 42?"], [
    "C.",
    "Which region?",
  ], ["D."]];
  const session = await installed(
    box,
    [],
    model((view) => view.afterTool === "ScheduleWakeup" ? writeHandoff(view, ...handoffs.shift()) : undefined),
  );
  const seen = [];
  while (handoffs.length > 0) {
    await session.turn("/loop work");
    await session.looked();
    seen.push([session.journal("report").length, (await session.status()).needsYou]);
  }
  assert.deepEqual(seen, [[0, null], [1, "Approve PR 42?"], [1, "Approve PR 42?"], [2, "Which region?"], [2, null]]);
  assert.doesNotMatch(JSON.stringify(box.journal()), /PR 42|region/);
});

test(
  "with handoffWhen near, only a round that may reach the threshold is told to write a handoff",
  { needs },
  async (box) => {
    const session = await installed(box, ["--handoff-when", "near"]);
    const told = [];
    for (const tokens of [100, 150, 200, 250, 290]) {
      told.push(
        (await session.turn(`/loop ctx=${tokens}000`)).news.includes("handoff tool"),
      );
    }
    assert.deepEqual(told, [false, false, false, false, true]);
  },
);
