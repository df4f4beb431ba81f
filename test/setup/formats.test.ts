// What a released version stored and wired, written out in full. A later version must open all of it.
import * as fs from "node:fs";
import process from "node:process";
import { parseWords } from "../../lib/lane/words.ts";
import { released } from "../harness/release.ts";
import { BUN } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { assertRefused } from "./helpers.ts";

const LANE = `${process.pid}`;
const laneFile = (box, name = "") => `${box.dirs.state}/lanes/${LANE}/${name}`;
const wordsIn = (box) => parseWords(box.read(laneFile(box, "next-cycle-said.md"))).map(({ text }) => text);

test("format 1 of the config, lane state, journal and archive opens", async (box) => {
  const { state } = box.dirs;
  const archived = box.write(`${state}/archive/my2vnwmlvoodj/next-cycle.md`, "Archived.");
  box.write(`${state}/archive/.format`, { version: 1 });
  box.write(box.configPath, {
    version: 1,
    threshold: "25%",
    notify: [{ type: "command", command: ["true"], events: ["reading"] }],
  });
  const entry = {
    v: 1,
    ts: "2026-12-25T10:58:45.000Z",
    lane: "7",
    session: "s",
    project: "/api",
    event: "cleared",
    reason: "confirmed",
    text: "Cleared.",
    handoff: archived,
    tokens: 304000,
    window: 1000000,
    percent: 30.4,
  };
  box.write(`${state}/journal.jsonl`, `${JSON.stringify(entry)}\n`);
  box.write(
    `${state}/lanes/${process.pid}/12.json`,
    `{"v":1,"key":"${process.pid}","pid":${process.pid},"session":"one-1","transcript":"/t.jsonl","project":"/api",
    "claudeDir":"${box.dirs.claude}","variables":{},"pane":{"socket":"/s","id":"%1"},"promptAt":1,"stopAt":3,"noticeAt":0,
    "failures":0,"history":[0.4,1.2],"crons":[],"tasks":["shell b1: Build"],"clears":[],"unsaid":[],"reports":{},
    "memory":{"learnt":{"model":"claude-opus-5","window":1000000}},"busy":false,"born":false,"forced":false,"asks":1,
    "askedAt":2,"loop":"ended","driver":"tmux","reading":{"tokens":304000,"window":1000000,"windowSource":"event"},
    "request":{"id":"r1","phase":"sent","at":3,"since":2,"sends":1,"handoff":{"path":"/h","at":2,"text":"In flight."}}}`,
  );
  box.write(laneFile(box, "prompts.json"), { prompts: [{ at: 1, text: "Never push." }] });
  assert.equal((await box.cli(["log", "--handoff"])).stdout, "Archived.\n");
  await box.install();
  assert.deepEqual([JSON.parse((await box.cli(["log", "--json"])).stdout), box.read(archived)], [entry, "Archived."]);
  const [{ tokens, threshold }] = JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0].lanes;
  assert.deepEqual([tokens, threshold], [304_000, 250_000]);
  assert.deepEqual([box.read(laneFile(box, "next-cycle.md")), wordsIn(box)], ["In flight.", ["Never push."]]);
  assert.deepEqual(box.lane(LANE).context.tasks, ["shell b1: Build"]);
});

const LATER = Date.now() + 3_600_000;
const CRON = { id: "c1", schedule: "7 3 * * *", prompt: "Check the build.", recurring: true };
const WAKE_UP = { id: "w1", schedule: "0 0 1 1 *", prompt: "/loop work", recurring: false, wakeUp: true, at: LATER };

/** Writes a lane of format 2, with an older state and the files that lay beside it. */
function writeFormat2(box, fields) {
  const state = {
    ...{ v: 2, key: LANE, pid: process.pid, session: "s", transcript: "/t.jsonl", project: "/api", variables: {} },
    ...{ claudeDir: box.dirs.claude, promptAt: 1, stopAt: 3, failures: 0, asks: 0, askedAt: 0, loop: "running" },
    ...{ history: [0.4], crons: [], tasks: [], clears: [2], named: [], pendingMessages: [], memory: {}, reports: {} },
  };
  box.write(laneFile(box, "lane-9.json"), state);
  box.write(laneFile(box, "lane-10.json"), { ...state, ...fields });
  box.write(laneFile(box, "job.taken"), "{}");
}

test("a lane of format 2 opens with its handoff, words, queue, pause, stop and work", async (box) => {
  writeFormat2(box, {
    crons: [WAKE_UP, CRON],
    loopPrompt: "/loop begin",
    goal: "The tests pass.",
    queue: [{ id: "j1", at: 5, text: "First job." }, { id: "j2", at: 6, text: "Second job." }],
    pausedAt: 4,
    pausedUntil: LATER,
    halt: { at: LATER + 1, phase: "set", crons: [] },
  });
  box.write(laneFile(box, "next-cycle.md"), "The handoff.");
  const asked = (text, note = "") => `<asked at="2026-12-25T10:58:45.000Z"${note}>\n${text}\n</asked>\n`;
  box.write(laneFile(box, "next-cycle-said.md"), asked("Never push.") + asked("Push.", ' note="relayed"'));
  const { stdout } = await box.install();
  assert.match(stdout, /\/api is not cleared until it loads the mod.*2 jobs.*\/reload-plugins/s);

  const { round, crons, goal, queue, pause, stopAt, handoff } = box.lane(LANE);
  assert.deepEqual({ round, crons, goal, pause, stopAt }, {
    round: { prompt: "/loop work", began: "/loop begin", at: LATER },
    crons: [{ id: "c1", cron: CRON.schedule, prompt: CRON.prompt, recurring: true }],
    goal: "The tests pass.",
    pause: { since: 4, until: LATER },
    stopAt: LATER + 1,
  });
  assert.deepEqual(queue.map(({ id }) => box.json(laneFile(box, `inbox/${id}.taken`)).text), [
    "First job.",
    "Second job.",
  ]);
  assert.ok(handoff.at > 0);
  assert.deepEqual([box.read(laneFile(box, "next-cycle.md")), wordsIn(box)], ["The handoff.", ["Never push."]]);
  assert.deepEqual(fs.readdirSync(laneFile(box)).filter((name) => /^(lane-|job)/.test(name)), []);
});

test("a stopped lane of format 2 stays stopped, with the work that resume starts again", async (box) => {
  writeFormat2(box, {
    loop: "ended",
    halt: { at: 4, phase: "done", round: "/loop work", crons: [CRON], goal: "Green." },
  });
  await box.install();
  const { round, crons, stopped: { work, holds } } = box.lane(LANE);
  assert.deepEqual([round, crons, holds], [undefined, [], { missed: 0 }]);
  assert.deepEqual([work.round.prompt, work.crons[0].prompt, work.goal], ["/loop work", CRON.prompt, "Green."]);
});

test("an upgrade that fails after the migration gives the old release its lane back", async (box) => {
  await box.install([], { from: released(box, "0.3.0") });
  writeFormat2(box, { queue: [{ id: "j1", at: 5, text: "A job." }] });
  const state = box.read(laneFile(box, "lane-10.json"));
  // The mod's files are written last, and this link leads them into a folder that cannot be made.
  fs.symlinkSync(`${box.root}/missing/lib`, `${box.dirs.claude}/skills/next-cycle/lib`);
  const { code, stderr } = await box.script("install.ts");
  assert.ok(code === 1 && /Cannot write .*Nothing was\s+changed/s.test(stderr), stderr);
  assert.deepEqual([box.read(laneFile(box, "lane-10.json")), box.lane(LANE)], [state, undefined]);
  assert.ok(box.json(box.settingsPath).hooks.SessionStart);
});

test("format 1 of the install record and the node list opens", async (box) => {
  const { config, state, data, claude } = box.dirs;
  const args = (
    root,
  ) => [
    "--no-env-file",
    "--no-install",
    "--config=/dev/null",
    "--cwd=/",
    `--preload=${root}/hooks/bun_cache.ts`,
    `${root}/hooks/stop.ts`,
    `--config-dir=${config}`,
    `--state-dir=${state}`,
  ];
  const backup = box.write(`${state}/backups/settings.a.json`, '{"model":"opus"}');
  box.write(box.settingsPath, {
    model: "opus",
    hooks: { Stop: [{ hooks: [{ type: "command", command: BUN, args: args(`${data}/current`), timeout: 30 }] }] },
  });
  box.write(`${data}/install.json`, {
    version: 1,
    build: "0.1.0+0000000",
    runtime: { name: "bun", path: BUN },
    node: "mac",
    claude: { [claude]: backup },
  });
  box.write(`${config}/nodes.json`, { version: 1, nodes: ["local"] });
  const [{ before }] = JSON.parse((await box.cli(["uninstall", "--nodes", "all", "--json"])).stdout).nodes;
  assert.deepEqual([before, box.json(box.settingsPath)], ["0.1.0+0000000", { model: "opus" }]);
});

test("a config.json in UTF-16 is named by the installer before it changes anything", async (box) => {
  const saved = Buffer.from('\uFEFF{ "threshold": "20%" }', "utf16le");
  box.write(box.configPath, saved);
  await assertRefused(box, [], /config\.json is not UTF-8\. Save it as UTF-8/);
});
