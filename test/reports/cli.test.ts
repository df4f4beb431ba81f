import * as fs from "node:fs";
import { VERBS } from "../../lib/cli/verbs.ts";
import { piped, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME, until } from "../harness/scratch.ts";
import { tmuxOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const CLI = [...RUN[RUNTIME], `${REPO}/cli.ts`];

/** One lane that has been cleared once and is asked again, and one in a project with a wide name. */
async function twoLanes(box) {
  const api = piped(box, { live: true, project: `${box.root}/api` });
  const wide = piped(box, {
    pid: box.start(["sleep", "600"]).child.pid,
    name: "two",
    project: `${box.root}/한글🚀\x1b[2J`,
  });
  const round = (lane, tokens) => {
    lane.say(prompt("work"), reply(tokens));
    return lane.stop({ session_crons: [{ ...WAKE_UP, next_fire_at: Date.now() + 1_210_000 }] });
  };
  for (const tokens of [50_000, 180_000]) await round(api, tokens);
  api.handoff("# 인계\nThe used handoff.");
  await round(api, 310_000);
  await api.clear();
  api.handoff("An old one.", 840);
  for (const tokens of [40_000, 370_000]) await round(api, tokens);
  await round(wide, 120_000);
  return { api, wide, round };
}

test("status gives each live lane's figures, and what it waits for", async (box) => {
  const { api, wide } = await twoLanes(box);
  const { stdout } = await box.cli(["status"]);
  assert.match(
    stdout,
    /api +██████ 37% \(370k of 1M\) +▂▅█▁█ +14 min +20 min +marker +1 +For the model to write the handoff\./,
  );
  assert.match(stdout, /██░░░░ 12% \(120k of 1M\) +▃ +- +20 min +marker +0 +For 180k more tokens, to reach 30%\./);
  assert.ok(!stdout.includes("\x1b"));
  await box.cli(["pause", "2h", "--lane", wide.key]);
  const { lanes } = JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0];
  const { tokens, window, percent, threshold, clearsLastDay } = lanes.find(({ lane }) => lane === api.key);
  assert.deepEqual([tokens, window, percent, threshold, clearsLastDay], [370_000, 1e6, 37, 300_000, 1]);
  assert.equal(lanes.find(({ lane }) => lane === wide.key).waitingFor, "Paused for 2 h more.");
});

test("log gives each decision as a sentence, filters, and leads to a used handoff", async (box) => {
  const { api, wide } = await twoLanes(box);
  const { stdout } = await box.cli(["log", "--lane", "api", "--since", "1h"]);
  assert.ok(stdout.includes("37% (370k of 1M) is over 30%, but the handoff is 14 min old: asked for a new one."));
  assert.ok(!stdout.includes("120k"));
  assert.equal(box.read(/Handoff: (.*)/.exec(stdout)[1]), "# 인계\nThe used handoff.");
  assert.equal((await box.cli(["log", "--handoff", "--lane", api.key])).stdout, "# 인계\nThe used handoff.\n");
  assert.equal((await box.cli(["log", "--handoff", "--lane", wide.key])).code, 1);
  assert.equal((await box.cli(["log", "--since", "2999-01-01", "--json"])).stdout, "");
  fs.appendFileSync(`${box.dirs.state}/journal.jsonl`, 'torn {"v"\n');
  assert.equal(JSON.parse((await box.cli(["log", "--json", "--lane", wide.key])).stdout).percent, 12);
});

test("log --follow and status --watch show what happens next, across the journal's rotation", async (box) => {
  const { wide, round } = await twoLanes(box);
  const runs = [box.start([...CLI, "log", "--follow"]), box.start([...CLI, "status", "--watch"])];
  const shown = (text) => until(text, () => runs.every(({ stdout }) => stdout.includes(text)));
  await shown("120k");
  fs.appendFileSync(`${box.dirs.state}/journal.jsonl`, `${"x".repeat(5 << 20)}\n`);
  await round(wide, 130_000);
  await shown("130k");
  assert.equal(runs[0].stdout.match(/120k/g).length, 1);
});

test("with several lanes, a command needs to be told which", async (box) => {
  assert.equal((await box.cli(["pause"])).code, 1);
  const { api, wide } = await twoLanes(box);
  const { code, stderr } = await box.cli(["pause"]);
  assert.ok(code === 2 && stderr.includes(api.key) && stderr.includes(wide.key));
  await box.cli(["pause", "--all"]);
  await box.cli(["resume"], { env: { CLAUDE_PID: wide.key } });
  assert.deepEqual([api, wide].map(({ key }) => Boolean(box.lane(key).pausedUntil)), [true, false]);
  wide.handoff();
  assert.match((await box.cli(["clear", "--lane", wide.key])).stdout, /asked for at 12%.*is created/);
  fs.rmSync(box.marker);
  await box.cli(["clear", "--lane", wide.key]);
  assert.ok(box.read(box.marker), "asking again sends again");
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

for (const width of [45, 120]) {
  test(`on a terminal of ${width} columns, output fits and lines up; colour is there, but not under NO_COLOR`, {
    needs: ["tmux"],
  }, async (box) => {
    await twoLanes(box);
    const tmux = tmuxOf(box);
    const show = async (args, ...variables) => {
      const command = ["sh", "-c", '"$@"; echo END; exec cat', "sh", "env", ...variables, ...CLI, ...args];
      const pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "-x", `${width}`, "-y", "150", ...command)
        .trim();
      const capture = (...flags) => tmux("capture-pane", "-p", ...flags, "-t", pane);
      await until("the output", () => capture().includes("END"));
      // tmux joins the lines that it had to wrap, so any difference is a line that did not fit.
      const lines = (text) => text.trimEnd().split("\n").map((line) => line.trimEnd());
      assert.deepEqual(lines(capture("-J")), lines(capture()));
      return capture("-e");
    };
    for (const args of [["log", "--lane", "한글🚀\x1b[2J"], ["doctor"], ["--help"], ["install", "--help"]]) {
      await show(args);
    }
    assert.ok((await show(["status"])).includes("\x1b["));
    const plain = await show(["status"], "NO_COLOR=1");
    assert.ok(!plain.includes("\x1b"));
    const starts = plain.split("\n").map((line) => line.replace(/[가-힣]|🚀/gu, "..").search(/CONTEXT|[█░]{6} /))
      .filter((at) => at >= 0);
    assert.deepEqual([starts.length, new Set(starts).size], [width === 45 ? 2 : 3, 1]);
  });
}

test("every verb has help with examples, and mistakes get a suggestion and exit 2", async (box) => {
  for (const verb of Object.keys(VERBS)) {
    assert.match(
      (await box.cli([verb, "--help"])).stdout,
      new RegExp(`Usage: next-cycle ${verb}.*Examples:\n  next-cycle ${verb}`, "s"),
    );
  }
  assert.equal((await box.cli(["--version"])).stdout, `${box.json(`${REPO}/package.json`).version}\n`);
  for (
    const [args, cause] of [
      [["stauts"], /Did you mean status\?/],
      [["constructor"], /Unknown verb/],
      [["log", "--folow"], /Did you mean --follow\?/],
      [["log", "--since"], /--since needs a value/],
      [["log", "--since", "whenever"], /like 600s/],
      [["measure"], /FILE is missing/],
      [["resume", "now"], /Did not expect "now"/],
      [["pause", "a while"], /length of time/],
    ]
  ) {
    const { code, stderr } = await box.cli(args);
    assert.equal(code, 2, args.join(" "));
    assert.match(stderr, cause);
  }
});

test("a closed pipe ends a command quietly", async (box) => {
  const entry = JSON.stringify({ v: 1, ts: new Date().toISOString(), lane: "1", project: "p", text: "x".repeat(200) });
  box.write(`${box.dirs.state}/journal.jsonl`, `${entry}\n`.repeat(5000));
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
  assert.deepEqual([code, stdout, stderr], [0, `${entry}\n`, ""]);
});
