// What a clear would take, and the new session is told of all the same.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { FULL, isAsk, model, steps } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { enterShellMode, installed, LEAVE_SHELL_MODE, pendingClear } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const bash = (command) => ({ tool: "Bash", input: { command, description: "Work" } });
const askedIn = (text) =>
  [...text.matchAll(/<asked at="[\d\-T:.]+Z">\n([\s\S]*?)\n<\/asked>/g)].map(([, words]) => words);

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
    const session = await installed(box, ["--driver", "tmux"], script, { env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" } });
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
    assert.match(all, /A wake-up, at .*: \/loop carry on/);
    assert.match(all, /old context's own account.*cannot be undone[\s\S]*already delivered: do not run it again/);
    assert.deepEqual(askedIn(all), ["/loop work", directive, "a repeat", FULL]);

    session.send(`more ${FULL}`);
    await session.event("cleared", 2);
    const after = await session.turn("the one after");
    assert.deepEqual(askedIn(after.all), ["/loop work", directive, "a repeat", FULL, "small again", `more ${FULL}`]);
    assert.doesNotMatch(after.all, /old session worked in/);
    assert.doesNotMatch(JSON.stringify(box.journal()), /DIRECTIVE/);
  });
}

test("prompts that do not fit are read from a path with no dialog", { needs }, async (box) => {
  const long = (name) => `${name} ${"아주 긴 지시입니다. ".repeat(500)}끝`;
  const script = model(({ news }) => {
    const path = /Read them now: (.*\.md)/.exec(news)?.[1];
    return path && { tool: "Read", input: { file_path: path } };
  });
  const session = await installed(box, [], script, { args: ["--permission-mode", "default"] });
  for (const text of ["/loop work", long("ONE"), long("TWO")]) await session.turn(text);
  session.send(FULL);
  await session.event("cleared");
  assert.match((await session.turn("next")).all, /Handoff number 1/);
  assert.match(session.requests.find(({ afterTool }) => afterTool === "Read").news, /ONE 아주[\s\S]*TWO 아주/);
});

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

test("/rewind with a request open withdraws it, and its handoff no longer counts", { needs }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  await session.event("waiting");
  session.paste(`${LEAVE_SHELL_MODE}/rewind\r`);
  await session.until("the menu", () => session.screen().includes("(current)"));
  assert.equal((await session.event("withdrawn")).reason, "rewind");
  session.keys("Up");
  await session.until("the choice", () => /❯ \/loop work/.test(session.screen().split("Rewind").at(-1)));
  session.keys("Enter");
  session.keys(await session.until("the question", () => /(\d)\. Restore conversation/.exec(session.screen())?.[1]));
  await session.until("the undone prompt", () => session.draft()?.includes("/loop work"));
  assert.match((await box.cli(["clear"])).stdout, /moved on since the handoff/);
  assert.deepEqual(session.journal("sent"), []);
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
  assert.deepEqual([session.lane().loop, session.journal("report")], ["ended", []]);
});

test(
  "a handoff that a person's /clear or a new start leaves unused is archived, and in the log",
  { needs },
  async (box) => {
    const session = await installed(box, []);
    const own = `${box.dirs.state}/lanes/${session.pid}/next-cycle.md`;
    const newest = async () => (await box.cli(["log", "--handoff"])).stdout;
    await session.turn("hello");
    box.write(own, "Before the person's clear.");
    session.send("/clear");
    await session.event("archived");
    assert.deepEqual([await newest(), fs.existsSync(own)], ["Before the person's clear.\n", false]);

    box.write(own, "Before the new start.");
    await session.end();
    await installed(box, []);
    await session.until("the second", () => box.journal("archived")[1]).catch(() =>
      assert.fail("It was not archived.")
    );
    assert.equal(await newest(), "Before the new start.\n");
  },
);
