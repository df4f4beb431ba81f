// What a clear would take, and the new session is told of all the same.
import { execFileSync } from "node:child_process";
import { bash, FULL, isAsk, model, own, steps, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, until, versionOf } from "../harness/scratch.ts";
import { installed, openDialog, run, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const askedIn = (text) =>
  [...text.matchAll(/<asked at="[\d\-T:.]+Z">\n([\s\S]*?)\n<\/asked>/g)]
    // Claude Code marks a long paste as such, and the mark is carried with it.
    .map(([, words]) => words.replace(/<\/?pasted_content[^>]*>/g, "").trim());

function git(box, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  execFileSync("git", [...identity, ...args], { cwd: box.project, env: box.env, stdio: "pipe" });
}

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);

  test(`the folder, the branch, open tasks and directives outlive a handoff that omits them, on ${version}`, {
    needs: [...needs, "git"],
    claude,
  }, async (box) => {
    git(box, "init", "-qb", "main");
    git(box, "commit", "-qm", "first", "--allow-empty");
    git(box, "worktree", "add", "-qb", "fix/결제", "wt");
    box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
    const directive = 'DIRECTIVE 배포하고\n"결과"를 보고해 주세요 😀';
    const script = model(steps("DIRECTIVE", [
      bash("cd wt"),
      { tool: "ToolSearch", input: { query: "select:TaskCreate,TaskUpdate" } },
      { tool: "TaskCreate", input: { subject: "FINISHED", description: "Done already" } },
      { tool: "TaskCreate", input: { subject: "STILL-OPEN", description: "Ship it" } },
      { tool: "TaskUpdate", input: { taskId: "1", status: "completed" } },
    ]));
    const session = await installed(box, ["--driver", "clear"], script, {
      env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
    });
    await session.turn("/loop work");
    await session.turn(directive);
    await session.turn("a repeat");
    await session.turn("a repeat");
    session.send(FULL);
    await session.event("cleared");

    const { all } = await session.turn("small again");
    const folder =
      `worked in ${box.project}/wt, on the git branch fix/결제. This one starts in ${box.project}: go back`;
    assert.ok(all.includes(folder) && all.indexOf(folder) < all.indexOf("<handoff>"), all.slice(-3000));
    assert.match(all, /tasks were open:\n- STILL-OPEN \(pending\): Ship it\n\n/);
    assert.match(all, /The loop goes on/);
    assert.match(all, /no order to do anything again[^]*Check it before any step that cannot be undone/);
    assert.deepEqual(askedIn(all), ["/loop work", directive, "a repeat", FULL]);

    session.send(`more ${FULL}`);
    await session.event("cleared", 2);
    const after = await session.turn("the one after");
    assert.deepEqual(askedIn(after.all), ["/loop work", directive, "a repeat", FULL, "small again", `more ${FULL}`]);
    assert.doesNotMatch(after.all, /old session worked in/);
    assert.doesNotMatch(JSON.stringify(box.journal()), /DIRECTIVE/);
  });
}

test("a next-cycle.md that a merge brings in is not taken for the loop's handoff", { needs }, async (box) => {
  box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
  const merge = box.write("merge.sh", "echo 'From a merge.' > next-cycle.md");
  let refuses = false;
  const merging = steps("MERGE", [bash(`sh ${merge}`)]);
  const session = await installed(box, [], model((view) => isAsk(view) && refuses ? { text: "No." } : merging(view)));
  await session.turn("/loop work");
  session.send(`MERGE ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");

  await session.turn("small again");
  refuses = true;
  session.send(`MERGE again ${FULL}`);
  await session.event("cleared", 2);
  assert.match(
    (await session.turn("next")).all,
    /is the file \S+project\/next-cycle\.md.*from a merge[\s\S]*From a merge\./,
  );
});

test("with scope all, a directive after the loop's end goes on, and the loop stays ended", { needs }, async (box) => {
  const script = model(steps("HALT", [{ tool: "ScheduleWakeup", input: { stop: true } }]));
  const session = await installed(box, ["--scope", "all"], script);
  await session.turn("/loop work");
  await session.turn("HALT");
  session.send(`a long directive ${FULL}`);
  const { all } = await session.request("next step, if it names one");
  assert.match(all, /a long directive[\s\S]*The loop has ended\. Do not start it again/);
  await session.idle();
  assert.deepEqual([session.loops(), session.journal("report")], [[], []]);
});

test(
  "prompts that do not fit are named where they were said, and can be read with no dialog",
  { needs },
  async (box) => {
    const long = (name) => `${name} ${"아주 긴 지시입니다. ".repeat(500)}끝`;
    const script = model(({ news, all }) => {
      const path = own(news).includes("LOOK IT UP") && /All of it is kept in (.*\.md)/.exec(all)[1];
      return path ? { tool: "Read", input: { file_path: path } } : undefined;
    });
    const session = await installed(box, [], script, { args: ["--permission-mode", "default"] });
    for (const text of ["/loop work", long("ONE"), long("TWO")]) await session.turn(text);
    const afterClear = async (count) => {
      session.send(`${count} ${FULL}`);
      await session.event("cleared", count);
      await session.idle();
      return (await session.turn(`next ${count}`)).all;
    };
    assert.deepEqual(askedIn(await afterClear(1)), ["/loop work", long("ONE"), long("TWO"), `1 ${FULL}`]);
    assert.match(
      await afterClear(2),
      /\/loop work\n<\/asked>\n\(This leaves out 1 prompt, which may change what is above.\)\n<asked.*\s*<pasted.*\s*TWO/,
    );
    await session.turn("LOOK IT UP");
    assert.match(session.requests.find(({ afterTool }) => afterTool === "Read").news, /ONE 아주[^]*TWO 아주/);
  },
);

test("/rewind takes its prompt out of the user's words, and the handoff no longer counts", { needs }, async (box) => {
  const session = await installed(box, [], model(steps("UNDONE", [writeHandoff({}, "Of the undone turn.")])));
  for (const text of ["/loop work", "UNDONE"]) await session.turn(text);
  session.send("/rewind");
  await session.until("the menu", () => session.screen().includes("(current)"));
  await openDialog(session);
  session.keys("Up");
  await session.until("the choice", () => /❯ UNDONE/.test(session.screen().split("Rewind").at(-1)));
  session.keys("Enter");
  session.keys(await session.until("the question", () => /(\d)\. Restore conversation/.exec(session.screen())?.[1]));
  await session.until("the undone prompt", () => session.draft()?.includes("UNDONE"));
  session.keys("C-u");
  assert.match(await run(box, ["clear"]), /no fresh handoff/);
  assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");
  await session.idle();
  assert.deepEqual(askedIn((await session.turn("next")).all), ["/loop work"]);
});

test(
  "the handoff of a session that has ended is archived when its lane goes, and is in the log",
  { needs },
  async (box) => {
    const dead = await installed(box, [], model(steps("NOTE", [writeHandoff({}, "Before the new start.")])));
    await dead.turn("NOTE");
    await dead.end();
    const lane = dead.lane();
    box.write(`${box.dirs.state}/lanes/${dead.pid}/lane.json`, {
      ...lane,
      end: { ...lane.end, at: Date.now() - 86_400_000 },
    });
    await (await startSession(box)).turn("hello");
    await until("the archive", () => box.journal("archived")[0] && !dead.lane());
    assert.equal(box.read(box.journal("archived")[0].handoff), "Before the new start.");
  },
);

test("a rule of the user's that denies reading their earlier words is obeyed", { needs }, async (box) => {
  box.write(box.settingsPath, { permissions: { deny: [`Read(/${box.dirs.state}/**)`] } });
  const reading = () => ({
    tool: "Read",
    input: { file_path: `${box.dirs.state}/lanes/${session.pid}/next-cycle-said.md` },
  });
  const session = await installed(
    box,
    [],
    model(({ news }) => own(news).includes("LOOK IT UP") ? reading() : undefined),
  );
  session.send(`/loop MY-WORDS ${FULL}`);
  await session.event("cleared");
  await session.turn("LOOK IT UP");
  const { news } = session.requests.find(({ afterTool }) => afterTool === "Read");
  assert.ok(/denied/.test(news) && !news.includes("MY-WORDS"), news);
});
