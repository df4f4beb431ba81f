import * as fs from "node:fs";
import { VERBS } from "../../lib/cli/verbs/mod.ts";
import { piped, reply } from "../harness/piped.ts";
import { REPO, snapshot, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { CLI, entry, output, standIn, twoLanes } from "./fixtures.ts";

test("status gives each live lane's figures, and what it waits for", async (box) => {
  const { api, wide } = twoLanes(box);
  const { stdout } = await box.cli(["status"]);
  assert.match(
    stdout,
    /api +██████ 37% \(370k of 1M\) +▂▅█▁█ +14 min +20 min +mod +1 +It is idle, and over 30%\./,
  );
  assert.match(stdout, /██░░░░ 12% \(120k of 1M\) +▃ +- +20 min +mod +0 +It is idle, 180k tokens under 30%\./);
  assert.ok(!stdout.includes("\x1b"));
  await box.cli(["pause", "2h", "--lane", wide.key]);
  const { lanes } = JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0];
  const { tokens, window, percent, threshold, clearsLastDay } = lanes.find(({ lane }) => lane === api.key);
  assert.deepEqual([tokens, window, percent, threshold, clearsLastDay], [370_000, 1e6, 37, 300_000, 1]);
  assert.equal(lanes.find(({ lane }) => lane === wide.key).waitingFor, "It is paused for 2 h more.");
});

test("status exits 1 for a crashed lane, and report puts it first", async (box) => {
  const lane = standIn(box, "api");
  lane.round(120_000);
  await output(box.cli(["status"]));
  await lane.crash();
  assert.equal((await box.cli(["status"])).code, 1);
  assert.match((await box.cli(["report"])).stdout, /1 lane needs you\..*crashed/s);
});

test("log gives each decision as a sentence, filters, and leads to a used handoff", async (box) => {
  const { api, wide } = twoLanes(box);
  const { stdout } = await box.cli(["log", "--lane", "api", "--since", "1h"]);
  assert.ok(stdout.includes("It is at 370k."));
  assert.ok(!stdout.includes("120k"));
  assert.equal(box.read(/Handoff: (.*)/.exec(stdout)[1]), "# 인계\nThe used handoff.");
  assert.equal((await box.cli(["log", "--handoff", "--lane", api.key])).stdout, "# 인계\nThe used handoff.\n");
  assert.equal((await box.cli(["log", "--handoff", "--lane", wide.key])).code, 1);
  assert.equal((await box.cli(["log", "--since", "2999-01-01", "--json"])).stdout, "");
  fs.appendFileSync(`${box.dirs.state}/journal.jsonl`, 'torn {"v"\n');
  assert.equal(JSON.parse((await box.cli(["log", "--json", "--lane", wide.key])).stdout).percent, 12);
});

test("log finds a handoff that no clear used, and an entry that follows a torn line", async (box) => {
  const handoff = box.write("archive/next-cycle.md", "Unused.");
  const line = JSON.stringify(entry(1, "archived", { handoff }));
  box.write(`${box.dirs.state}/journal.jsonl`, `{"v":1,"ts":"20${line}\n{"ts":"never","text":"By hand."}\n`);
  assert.equal((await box.cli(["log", "--json"])).stdout, `${line}\n`);
  assert.equal((await box.cli(["log", "--handoff"])).stdout, "Unused.\n");
});

test("log --follow and status --watch show what happens next, across the journal's rotation", async (box) => {
  const { wide } = twoLanes(box);
  const runs = [box.start([...CLI, "log", "--follow"]), box.start([...CLI, "status", "--watch"])];
  const shown = (text) => until(text, () => runs.every(({ stdout }) => stdout.includes(text)));
  await shown("120k");
  fs.appendFileSync(`${box.dirs.state}/journal.jsonl`, `${"x".repeat(5 << 20)}\n`);
  wide.round(130_000);
  await shown("130k");
  assert.equal(runs[0].stdout.match(/120k/g).length, 1);
});

test("with several lanes, a command needs to be told which", async (box) => {
  assert.equal((await box.cli(["pause"])).code, 1);
  const { api, wide } = twoLanes(box);
  const { code, stderr } = await box.cli(["pause"]);
  assert.ok(code === 2 && stderr.includes(api.key) && stderr.includes(wide.key));
  await box.cli(["pause", "--all"]);
  await box.cli(["resume"], { env: { CLAUDE_PID: wide.key } });
  assert.deepEqual([api, wide].map(({ key }) => Boolean(box.lane(key).pause)), [true, false]);
  await output(box.cli(["clear", "--lane", wide.key]));
  assert.deepEqual(box.journal("forced").map(({ lane }) => lane), [wide.key]);
});

test("statusline prints one segment with the distance to the next clear", async (box) => {
  const lane = piped(box);
  lane.say(reply(120_000));
  const input = JSON.stringify({
    session_id: "a",
    transcript_path: lane.transcript(),
    context_window: { context_window_size: 1e6, used_percentage: 30 },
  });
  const segment = async (env) => (await box.cli(["statusline"], { input, env })).stdout;
  assert.equal(await segment(), "↻ 12% (120k of 1M) · 180k to clear\n");
  assert.match(await segment({ NEXT_CYCLE_THRESHOLD: "10%" }), /clear due\n$/);
  assert.match(await segment({ NEXT_CYCLE_THRESHOLD: "0.1" }), /^↻ next-cycle: .*could mean.*\n$/);
});

test("every verb has help with examples, and mistakes get a suggestion and exit 2", async (box) => {
  for (const verb of VERBS.keys()) {
    assert.match(
      (await box.cli([verb, "--help"])).stdout,
      new RegExp(`Usage: next-cycle ${verb}.*Examples:\n  next-cycle ${verb}`, "s"),
    );
  }
  assert.equal((await box.cli(["--version"])).stdout, `${box.json(`${REPO}/package.json`).version}\n`);
  for (
    const [args, cause] of [
      [["stauts"], /Did you mean status\?/],
      [["constructor"], /no verb/],
      [["log", "--folow"], /Did you mean --follow\?/],
      [["log", "--since"], /--since needs a value/],
      [["log", "--since", "whenever"], /like 600s/],
      [["measure"], /FILE is missing/],
      [["send", "작업", "배포", "확인"], /"배포".* Put the whole text in quotes\./],
      [["resume", "now"], /does not take "now"/],
      [["pause", "a while"], /length of time/],
      [["report", "--since", "dusk"], /like 600s/],
      [["notify", "ad"], /Did you mean add/],
      [["notify", "remove"], /N is missing/],
    ]
  ) {
    const { code, stderr } = await box.cli(args);
    assert.equal(code, 2, args.join(" "));
    assert.match(stderr, cause);
  }
});

test("a closed pipe ends a command quietly", async (box) => {
  const line = JSON.stringify({ v: 1, ts: new Date().toISOString(), lane: "1", project: "p", text: "x".repeat(200) });
  box.write(`${box.dirs.state}/journal.jsonl`, `${line}\n`.repeat(5000));
  const { code, stdout, stderr } = await box.exec([
    "bash",
    "-o",
    "pipefail",
    "-c",
    '"$@" | head -n 1',
    "bash",
    ...CLI,
    "log",
    "--json",
    "--follow",
  ]);
  assert.deepEqual([code, stdout, stderr], [0, `${line}\n`, ""]);
});

test("status says that the state folder is full, and no verb that only reads changes a lane", async (box) => {
  const { key, round } = standIn(box, "api");
  round(120_000);
  // Deno needs room to fill its cache.
  await output(box.cli(["status"]));
  const full = box.exec(["sh", "-c", 'trap "" XFSZ; ulimit -f 32; exec "$@"', "sh", ...CLI, "status"]);
  assert.match(await output(full), /The state folder \S+ cannot be written/);

  const other = `${box.dirs.state}/lanes/${key}0`;
  box.write(`${other}/lane.json`, { ...box.lane(key), end: { at: Date.now(), how: "crash", isTold: true } });
  const before = snapshot(other);
  for (const args of [["status"], ["show"], ["report"], ["log"], ["config"], ["doctor"]]) await box.cli(args);
  assert.deepEqual(snapshot(other), before);
});

test("the report of a crash counts the jobs that wait now, and is not told again for one more", async (box) => {
  const lane = standIn(box, "api");
  await lane.crash();
  for (const job of ["one", "two"]) await output(box.cli(["send", job, "--wait", "0"]), 3);
  assert.match(await output(box.cli(["status"]), 1), /Claude Code has died\. 2 jobs that you sent are waiting\./);
  assert.equal(box.journal("report").length, 1);
});
