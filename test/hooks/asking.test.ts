import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

test("the first ask names the path, the second accepts tags too, and a prompt starts the count again", async (box) => {
  const lane = piped(box, { live: true });
  lane.allow();
  lane.say(prompt("work"), reply(310_000));
  const [first, second, third] = [await lane.loopStop(), await lane.loopStop(), await lane.loopStop()];
  assert.match(first.context, /lanes\/\d+\/next-cycle\.md.*goal.*done.*next.*waiting on.*where to look/);
  assert.doesNotMatch(first.context, /<handoff>/);
  assert.match(second.context, /next-cycle\.md, or .*<handoff>/);
  assert.deepEqual([third.context, third.reason], ["", "no-handoff"]);
  await lane.hook("user_prompt_submit", { prompt: "again" });
  assert.doesNotMatch((await lane.loopStop({ permission_mode: "plan" })).context, /next-cycle\.md/);
  const text = "Here: <handoff>\n목표: finish.\n</handoff>";
  lane.say(reply(311_000, { text }));
  assert.equal((await lane.loopStop({ last_assistant_message: text })).action, "clear");
  assert.match((await lane.clear()).context, /<handoff>\n목표: finish\.\n/);
});

test("the path is not named where a write could open a dialog, or would be refused", async (box) => {
  const lane = piped(box, { project: `${box.project}/sub` });
  box.write(`${box.project}/.git/HEAD`, "");
  const namesPath = async (permissions, env) => {
    box.write(`${box.project}/.claude/settings.local.json`, { permissions });
    const { context } = await lane.hook("user_prompt_submit", { prompt: "/loop" }, env);
    assert.match(context, /it is cleared at 30%/);
    return context.includes("next-cycle.md");
  };
  assert.equal(await namesPath({}), false, "our hook is not wired");
  lane.allow();
  assert.equal(await namesPath({}, { XDG_STATE_HOME: `${box.dirs.claude}/state` }), false);
  for (
    const permissions of [
      { ask: ["Write"] },
      { ask: ["Edit(~/.*/**)"] },
      { ask: ["Edit(*.md)"] },
      { deny: ["Read(~/.local/)"] },
      { deny: [`Edit(/${box.dirs.state})`] },
      { deny: ["Write(//**/lanes/*/[m-o]ext-cycle.m?)"] },
      { blockWritesOutsideWorkingDirectories: true },
    ]
  ) assert.equal(await namesPath(permissions), false, JSON.stringify(permissions));
  const others = [
    "Bash",
    "Edit(~/.ssh/**)",
    "Edit(/docs/**)",
    "Edit(./*.md)",
    "Edit(.env)",
    "Edit(~/.loc)",
    "Edit(a(b+)",
  ];
  assert.equal(await namesPath({ ask: [...others, "Read"], deny: others }), true);
});

test("an ordinary chat is never asked and gets no line, but is told once", async (box) => {
  const lane = piped(box, { live: true });
  assert.equal((await lane.hook("user_prompt_submit", { prompt: "hello" })).stdout, "");
  lane.say(prompt("hello", 0), reply(310_000));
  const [first, second] = [await lane.stop({ session_crons: [] }), await lane.stop({ session_crons: [] })];
  assert.deepEqual([first.context, second.stdout], ["", ""]);
  assert.match(first.message, /no loop is running/);
});

test("a round's line gives the reading, the threshold, the path and the rule", async (box) => {
  const lane = piped(box, { live: true });
  lane.allow();
  lane.say(prompt("work"), reply(120_000));
  await lane.loopStop();
  assert.equal(
    (await lane.hook("user_prompt_submit", { prompt: "tick" })).context,
    `next-cycle: the context is at 12% (120k of 1M); it is cleared at 30%. Rewrite the handoff ${box.dirs.state}/lanes/${lane.key}/next-cycle.md with the Write tool, never a shell command, in the same step as this round's last tool call (such as ScheduleWakeup), not in a step of its own. Say what is done, next and awaited, and claim no result that you have not seen. If the work waits for the user, add a line that starts: Needs you:`,
  );
});

test("after a handoff that is too long to show, the next round is told to keep it short", async (box) => {
  const lane = piped(box, { live: true });
  const line = async () => (await lane.hook("user_prompt_submit", { prompt: "/loop" })).context;
  const write = (text) => box.write(`${box.dirs.state}/lanes/${lane.key}/next-cycle.md`, text);
  lane.allow();
  write("x".repeat(60_000));
  assert.match(await line(), /Keep the handoff under 7000 characters/);
  lane.say(prompt("work", 1), reply(310_000));
  write("y".repeat(60_000));
  await lane.loopStop();
  await lane.clear();
  assert.match(await line(), /Keep the handoff under 7000 characters/);
  lane.say(prompt("work", 1), reply(30_000), reply(310_000));
  write("z".repeat(6999));
  await lane.loopStop();
  assert.ok((await lane.clear()).context.includes("z".repeat(6999)));
  assert.doesNotMatch(await line(), /Keep the handoff/);
});
