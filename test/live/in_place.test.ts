// The mod replaces the conversation, and the session lives on.
import * as fs from "node:fs";
import { FULL, latch, model, own, steps } from "../harness/model.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const MOD = ["--driver", "mod"];
const bash = (command) => ({ tool: "Bash", input: { command, description: "Work" } });
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);

/** Installs a copy whose mod has `to` in the place of `from`. */
async function installEditedMod(box, from, to) {
  const clone = box.clone();
  const path = `${clone}/hooks/mod/hooks/register.ts`;
  assert.ok(box.read(path).includes(from));
  box.write(path, box.read(path).replace(from, to));
  await box.install(MOD, { from: clone });
}

test("a clear in place keeps the session, its folder, its tasks and a skill's guard, with no request", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const guard = "grep -q publish && echo GUARDED >&2 && exit 2; exit 0";
  const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: guard }] }] };
  box.write(
    `${box.dirs.claude}/skills/careful/SKILL.md`,
    `---\ndescription: Guards\nhooks: ${JSON.stringify(hooks)}\n---\nCare.`,
  );
  box.write(box.settingsPath, { permissions: { allow: ["Bash", "Skill"] } });
  fs.mkdirSync(`${box.project}/wt`);
  const search = { tool: "ToolSearch", input: { query: "select:TaskCreate,TaskList" } };
  const task = { tool: "TaskCreate", input: { subject: "STILL-OPEN", description: "Ship it" } };
  const before = steps("SET-UP", [{ tool: "Skill", input: { skill: "careful" } }, bash("cd wt"), search, task]);
  const after = steps("CHECK-UP", [bash("pwd"), bash(`touch ${box.root}/publish`), search, {
    tool: "TaskList",
    input: {},
  }]);
  const asides = [];
  const session = await installed(box, MOD, model((view) => before(view) ?? after(view)), {
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
    aside: (view) => void asides.push(view),
  });
  await session.turn("SET-UP");
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.idle();
  assert.equal(session.requests.at(-1).afterTool, "Write");
  assert.deepEqual(asides.filter(({ all }) => all.includes("Handoff number")), []);

  const next = await session.turn("CHECK-UP");
  assert.ok(next.first && next.session === session.requests[0].session);
  assert.match(next.all, /the context is new;/);
  assert.match(next.all, /load these skills again: careful\./);
  assert.doesNotMatch(next.all, /go back there|tasks were open/);
  const results = own(session.requests.at(-1).all);
  for (const text of [`${box.project}/wt\n`, "GUARDED", "STILL-OPEN"]) {
    assert.ok(results.includes(text), results.slice(-3000));
  }
  assert.equal(box.read("publish"), undefined);
});

test("a prompt that comes between the order and the swap calls the clear off", { needs }, async (box) => {
  const compact = 'await $.command.run({ command: "compact"';
  const wait = `while (!await $.fs.exists("${box.root}/go")) await new Promise((go) => $.clock.after(20, go));\n`;
  await installEditedMod(box, compact, wait + compact);
  const held = latch();
  const session = await startSession(box, model(({ news }) => own(news).includes("SLIPPING") ? held : undefined));
  session.send(`/loop work ${FULL}`);
  await session.until("the order to be taken", () => session.lane()?.attempt?.sent);
  session.send("SLIPPING");
  await session.request("SLIPPING");
  box.write("go", "");
  held.open({ text: "Answered." });
  assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 2.");
  assert.deepEqual([reasons(session, "unsent"), reasons(session, "report")], [["refused"], []]);
  assert.doesNotMatch((await session.turn("next")).all, /<prompt>/);
});

test(
  "a person's /compact and Claude Code's own are left alone, and lose none of the user's words",
  { needs },
  async (box) => {
    const isSummary = ({ news }) => news.includes("summary of the conversation");
    const script = model((view) =>
      isSummary(view) ? { text: "<summary>THE SUMMARY</summary>", tokens: 20_000 } : undefined
    );
    const session = await installed(box, [...MOD, "--threshold", "60%"], script, {
      env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: "400000" },
    });
    await session.turn("/loop work");
    await session.turn("RULE ONE");
    session.send("/compact");
    await session.event("start", 2);
    await session.idle();
    await session.turn("RULE TWO ctx=390000");
    await session.turn("and on");
    await session.event("start", 3);
    const { all } = session.requests.at(-1);
    assert.ok(all.includes("THE SUMMARY") && !all.includes("cleared the context"));
    assert.deepEqual([reasons(session, "start"), reasons(session, "cleared")], [["startup", "compact", "compact"], []]);

    await box.cli(["clear"]);
    await session.event("cleared");
    await session.idle();
    assert.match((await session.turn("next")).all, /RULE ONE[^]*RULE TWO/);
  },
);

test(
  "if the mod fails to answer, Claude Code's summary is briefed, and the driver has failed",
  { needs },
  async (box) => {
    await installEditedMod(
      box,
      "  const isCalledOff =",
      '  if (order) throw new Error("Broken.");\n  const isCalledOff =',
    );
    const session = await startSession(box);
    await session.turn("A RULE");
    session.send(`/loop work ${FULL}`);
    await session.event("cleared");
    await session.idle();
    assert.deepEqual(reasons(session, "unsent"), ["mod-summarised"]);
    const { all } = await session.turn("next");
    assert.match(all, /continued from a previous conversation[^]*<handoff>\nHandoff number 1[^]*\nA RULE\n/);
  },
);

test("where there is no /compact, the mod runs /clear", { needs }, async (box) => {
  const session = await installed(box, MOD, undefined, { env: { DISABLE_COMPACT: "1" } });
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  const next = await session.turn("next");
  assert.ok(next.session !== session.requests[0].session && next.all.includes("Handoff number 1"));
  assert.deepEqual([reasons(session, "sent"), reasons(session, "unsent")], [["mod"], []]);
});
