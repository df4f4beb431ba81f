// What the user reads: names, needs, remedies and figures.
import * as fs from "node:fs";
import { shellWord } from "../../lib/base/remedy.ts";
import { hanging } from "../../lib/cli/terminal.ts";
import { newLane } from "../../lib/lane/lane.ts";
import { attaching } from "../../lib/lane/problems.ts";
import { trouble } from "../../lib/lane/reports.ts";
import { crashProblem } from "../../lib/lane/succession.ts";
import { messageOfEntry } from "../../lib/notify/message.ts";
import { isRound, model, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { entry, json, output, standIn, writeJournal } from "./fixtures.ts";

/** A looping lane in the box's project, which Claude Code knows by that name. */
function named(box, name) {
  const lane = standIn(box, "project", { name });
  lane.handoff(`# 인수인계\n\n---\nNext for ${name}.`);
  lane.round(50_000);
  return lane;
}

test("two lanes in one project go by their names, and log --handoff gives each one's newest", async (box) => {
  const [, search] = [named(box, "billing"), named(box, "search")];
  assert.match(await output(box.cli(["status"])), /\d +billing .*\n.*\d +search /);
  assert.match(await output(box.cli(["report"])), /billing .* Next for billing\.\n.*search .* Next for search\.\n$/);
  assert.match(await output(box.cli(["pause", "--lane", "billing"])), /^billing \d+: It is paused/);
  assert.doesNotMatch(await output(box.cli(["log", "--lane", "search"])), /billing/);
  assert.match(
    await output(box.cli(["log", "--handoff"])),
    /^From billing[^]*for billing\.\nFrom search[^]*for search\.\n$/,
  );
  search.lane.place.name = "검색";
  search.save();
  assert.equal(await output(box.cli(["log", "--handoff", "--lane", "검색"])), "# 인수인계\n\n---\nNext for search.\n");
  assert.match(await output(box.cli(["pause", "--lane", "project"]), 2), /Which lane\?[^]*For billing:[^]*For 검색:/);
  assert.match(messageOfEntry(box.dirs, box.journal("stop")[0]).text, / · billing: /);
});

test("a need is told once in four rounds, leads the report, and is over when a handoff has none", {
  needs: ["tmux"],
}, async (box) => {
  let need = "PR 42";
  const script = model((view) => {
    if (isRound(view)) return writeHandoff({}, "Waiting.", need);
    if (view.afterTool?.endsWith("handoff")) return scheduleWakeup("/loop carry on");
  });
  const session = await installed(box, [], script);
  for (let round = 0; round < 4; round++) await session.turn("/loop work");
  await session.told("report", ["needs-you"]);
  assert.doesNotMatch(JSON.stringify(box.journal()), /PR 42/);
  const report = await output(box.cli(["report"]));
  assert.match(report, /1 lane needs you\.\n\S+ · project \d+ needs you: PR 42\n/);
  assert.match(report, / project +\d+ +4 +0 .* \$\d+\.\d\d +Waiting\.\n/);
  assert.doesNotMatch(report, /\$0\.00/);
  need = undefined;
  await session.turn("/loop work");
  await session.told("closed", ["needs-you"]);
  assert.match(await output(box.cli(["report"])), /nothing needs you/);
});

test("the project's handoff is in the report, one of 1 GB is not read, and observing is shown", async (box) => {
  box.write(box.configPath, { mode: "observe" });
  standIn(box, "project").round(340_000);
  const path = box.write(`${box.project}/next-cycle.md`, "Title\n=====\nIn the project.");
  assert.match(await output(box.cli(["report"])), /In the project\.\n +Mode is observe/);
  fs.truncateSync(path, 2 ** 30);
  assert.equal((await json(box.cli(["report", "--json"]))).nodes[0].lanes[0].handoff, null);
  assert.match(await output(box.cli(["log", "--handoff"]), 1), /: the handoff is above the limit of 1 MB\.$/m);
  box.write(path, Uint8Array.of(0xb9, 0xe8, 0xc6, 0xf7));
  assert.match(await output(box.cli(["log", "--handoff"]), 1), /: the handoff is not UTF-8\.$/m);
});

test("an open stall has one figure, one that is over has no remedy, and an outage has one line", async (box) => {
  const place = { project: "/w/api", session: "s", permissionMode: "plan", pane: { socket: "/t/s", id: "%3" } };
  const told = trouble("A permission dialog for Bash holds the work up.", attaching("Answer it in the session", place));
  const dialog = { reason: "dialog", ...told, since: Date.now() - 1_200_000 };
  const tries = [50, 49, 48, 47, 46, 45].flatMap((
    at,
  ) => [entry(at, "revived"), entry(at, "failure", { error: "overloaded" })]);
  writeJournal(box, [
    entry(90, "report", { reason: "crashed", ...crashProblem(newLane("7", place)) }),
    entry(80, "recovered", { reason: "crashed" }),
    entry(51, "failure", { error: "overloaded" }),
    ...tries,
    entry(44, "report", { reason: "api-error", mending: true }),
  ]);
  const [headline, , , ...lines] = (await output(box.cli(["report"]))).trimEnd().split("\n");
  assert.match(headline, /nothing needs you/);
  assert.deepEqual(lines.map((line) => line.replace(/[\d-]+ [\d:]+/, "T")), [
    "  T Claude Code has died. It was over after 10 min.",
    "  7 turns ended in an API error (7 overloaded). next-cycle tried again 6 times. 6 of those tries failed. " +
    "The API still fails, and the tries go on.",
  ]);
  writeJournal(box, [entry(15, "report", dialog)]);
  assert.match(
    await output(box.cli(["report"])),
    /stuck for 20 min, since .*\. A permission dialog for Bash holds the work up\. /,
  );
  box.write(`${box.dirs.data}/install.json`, { node: "gpu" });
  assert.equal(
    messageOfEntry(box.dirs, entry(0, "report", dialog)).text,
    "gpu · api: It began 20 min ago. A permission dialog for Bash holds the work up. Answer it in the session: " +
      "`ssh -t gpu 'tmux -S /t/s attach -t %3'`.",
  );
});

test("a path in a remedy pastes as it is, in each shell", { needs: ["zsh", "fish"] }, async (box) => {
  for (const path of ["/w/한글".normalize("NFD"), "/w/a\tb", "/w/`id` 100% \\ 'x'", "/w/two  spaces"]) {
    const [, printed] = /`(.*)`/.exec(hanging("", `Run \`printf %s ${shellWord(path)}\`.`));
    for (const shell of ["sh", "zsh", "fish"]) {
      assert.equal((await box.exec([shell, "-c", printed])).stdout, path, shell);
    }
  }
});

test("send and stop refuse what they cannot do, before any lane is asked", async (box) => {
  for (
    const [args, input, cause] of [
      [["send"], " \r\n", /the text is empty/],
      [["send"], "가".repeat(100_001), /limit of 100,000 characters/],
      [["send"], new Uint8Array([0xb0, 0xa1]), /not UTF-8/],
      [["send", "\x1b[31mred"], "", /control characters/],
      [["send", "/exit"], "", /only \/loop and \/goal/],
      [["send", "quit"], "", /would close Claude Code/],
      [["send", "/goal clear"], "", /use stop/],
      [["stop", "7"], "", /like 8h, 07:00 or never/],
      [["stop", "25:00"], "", /like 8h, 07:00 or never/],
    ]
  ) assert.match(await output(box.cli(args, { input }), 2), cause);
  assert.match(await output(box.cli(["send", "--", "--help me"]), 1), /No lane is live/);
});

test("relaunch comes from the file alone", async (box) => {
  const env = { NEXT_CYCLE_RELAUNCH: "evil" };
  const shown = async () => (await json(box.cli(["config", "relaunch", "--json"], { env }))).nodes[0].settings.relaunch;
  assert.equal((await shown()).value, "none");
  assert.match(await output(box.cli(["config", "relaunch", "on"]), 2), /one line that starts Claude Code/);
  await output(box.cli(["config", "relaunch", "Claude --model Opus"]));
  assert.equal((await shown()).parsed, "Claude --model Opus");
});
