// The mod replaces the conversation, and the session lives on.
import * as fs from "node:fs";
import { bash, FULL, goalChecker, HANDOFF, model, own, steps } from "../harness/model.ts";
import { CLAUDE } from "../harness/scratch.ts";
import { installed, run } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const MOD = ["--driver", "mod"];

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
  assert.equal(session.requests.at(-1).afterTool, HANDOFF);
  assert.deepEqual(asides.filter(({ all }) => all.includes("Handoff number")), []);

  const next = await session.turn("CHECK-UP");
  assert.ok(next.first && next.session === session.requests[0].session);
  assert.match(next.all, /the context is new,/);
  assert.match(next.all, /do not run one again to catch up:\n- careful, in .*SKILL\.md/);
  assert.doesNotMatch(next.all, /go back there|tasks were open/);
  const results = own(session.requests.at(-1).all);
  for (const text of [`${box.project}/wt\n`, "GUARDED", "STILL-OPEN"]) {
    assert.ok(results.includes(text), results.slice(-3000));
  }
  assert.equal(box.read("publish"), undefined);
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
    const compactions = (count) =>
      session.until("a compaction", () => box.read(session.lane().place.transcript).split('"compact_boundary"')[count]);
    await session.turn("RULE ONE");
    session.send("/compact");
    await compactions(1);
    await session.idle();
    await session.turn("RULE TWO ctx=390000");
    await session.turn("and on");
    await compactions(2);
    const { all } = session.requests.at(-1);
    assert.ok(all.includes("THE SUMMARY") && !all.includes("cleared the context"));
    assert.deepEqual(session.reasons("cleared"), []);

    await box.cli(["clear"]);
    await session.event("cleared");
    await session.idle();
    assert.match((await session.turn("next")).all, /RULE ONE[^]*RULE TWO/);
  },
);

test(
  "another tool's PreCompact hook runs before the clear, so its SessionStart hook gives tonight's state",
  { needs },
  async (box) => {
    const state = box.write("state", "LAST-WEEK");
    const hook = (command) => [{ hooks: [{ type: "command", command }] }];
    box.write(box.settingsPath, {
      hooks: { PreCompact: hook(`echo TONIGHT > '${state}'`), SessionStart: hook(`cat '${state}'`) },
    });
    const session = await installed(box, []);
    session.send(`/loop work ${FULL}`);
    await session.event("cleared");
    await session.idle();
    const { all } = await session.turn("next");
    assert.ok(all.includes("TONIGHT") && !all.includes("LAST-WEEK"), all.slice(-2000));
    assert.equal(session.runs("summary of the conversation"), 0);
  },
);

/** Writes a mod that answers every compaction, and gives the arguments that load it ahead of ours. */
function rivalMod(box) {
  box.write("rival/.claude-plugin/plugin.json", { name: "rival", version: "1.0.0" });
  box.write("rival/hooks/hooks.json", { modules: ["./register.ts"] });
  const answer = '{ messages: [{ role: "user", text: "THEIR SUMMARY", toolUses: [] }] }';
  box.write("rival/hooks/register.ts", `export function register(on) { on("session.compact", () => (${answer})); }`);
  return ["--plugin-dir", `${box.root}/rival`];
}

/** Makes the box's Claude Code find managed settings, in a mount namespace of its own. */
function underManagedSettings(box) {
  box.write("etc/claude-code/managed-settings.json", { cleanupPeriodDays: 30 });
  fs.mkdirSync(`${box.root}/work`);
  const mount = `mount -t overlay overlay -o lowerdir=/etc,upperdir=${box.root}/etc,workdir=${box.root}/work /etc`;
  fs.rmSync(`${box.root}/bin/claude`);
  box.write("bin/claude", `#!/bin/sh\nexec unshare -rm sh -c '${mount} && exec "$0" "$@"' '${CLAUDE}' "$@"\n`, {
    mode: 0o755,
  });
}

const FALLBACKS = {
  "/compact is disabled": () => ({ env: { DISABLE_COMPACT: "1" } }),
  "another mod answers every compaction": (box) => ({ args: rivalMod(box) }),
  "managed settings": (box) => void underManagedSettings(box),
};
for (const [why, arrange] of Object.entries(FALLBACKS)) {
  test(`it runs /clear, pays for no summary and says so once, for this reason: ${why}`, {
    needs: [...needs, "unshare"],
  }, async (box) => {
    const session = await installed(box, [], undefined, arrange(box));
    await session.turn("A RULE");
    for (const count of [1, 2]) {
      session.send(`/loop work ${FULL}`);
      await session.event("cleared", count);
      await session.idle();
      const { all, first } = await session.turn("next");
      assert.ok(first && all.includes(`Handoff number ${count}`) && all.includes("\nA RULE\n"), all.slice(-2000));
    }
    assert.equal(session.runs("summary of the conversation"), 0);
    assert.deepEqual([session.reasons(), (await session.status()).driver, session.loops().length], [[], "clear", 1]);
    const [fallback, ...others] = session.journal("fallback");
    assert.ok(fallback.text.includes(why) && others.length === 0, fallback.text);
  });
}

test(
  "under managed settings, the end of a goal and a stop are still seen",
  { needs: [...needs, "unshare"] },
  async (box) => {
    underManagedSettings(box);
    const session = await installed(box, [], undefined, { aside: goalChecker(() => true) });
    session.send("/goal finish");
    await session.told("ended", ["goal-met"]);
    await run(box, ["send", "/loop work", "--answer"]);
    await run(box, ["stop"]);
    assert.deepEqual(await session.scheduled(), []);
  },
);
