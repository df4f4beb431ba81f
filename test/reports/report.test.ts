import * as fs from "node:fs";
import { ours, sentence } from "../../lib/base/remedy.ts";
import { sumUp } from "../../lib/cli/night/sum_up.ts";
import { trouble } from "../../lib/lane/reports.ts";
import { assert, test } from "../harness/test.ts";
import { entry, json, output, server, standIn, telegram, twoLanes, webhook, writeJournal } from "./fixtures.ts";

const round = (minutesAgo, tokens, fields) =>
  entry(minutesAgo, "stop", { round: true, tokens, window: 1e6, ...fields });
const ago = (minutes) => Date.parse(entry(minutes).ts);
const lanesOf = (entries) => sumUp(entries, ago(720), ago(0));
const minutesOf = ({ stalls }) => stalls.map(({ reason, seconds, until }) => [reason, seconds / 60, until !== null]);

/** One lane that has met every kind of trouble and gone on, and one that is still stuck. */
const NIGHT = [
  round(800, 900_000),
  entry(750, "report", { reason: "dialog", text: "A dialog waits." }),
  entry(700, "recovered", { reason: "dialog" }),
  round(600, 310_000),
  round(599, 312_000, { round: false }),
  entry(598, "cleared"),
  ...["rate_limit", "rate_limit", "server_error"].map((error) => entry(500, "failure", { error })),
  entry(490, "revived"),
  entry(400, "report", { reason: "crashed", text: "It crashed." }),
  entry(380, "start", { lane: "8", resumes: "7" }),
  round(370, 50_000, { lane: "8" }),
  round(300, 20_000, { lane: "9", project: "/w/web" }),
  entry(60, "report", { lane: "9", project: "/w/web", reason: "scope", ...sentence("", ours("Run", "clear")) }),
];

test("the night's figures are counted from the time asked for, and a resumed lane is one lane", () => {
  const [api, web, ...more] = lanesOf(NIGHT);
  const { lane, rounds, clears, peak, errors, errorKinds, revivals, resumes } = api;
  assert.deepEqual([lane, rounds, clears, peak.tokens, errors, revivals, resumes], ["8", 2, 1, 312_000, 3, 1, ["7"]]);
  assert.deepEqual(errorKinds, { rate_limit: 2, server_error: 1 });
  assert.deepEqual(minutesOf(api), [["dialog", 50, true], ["crashed", 20, true]]);
  assert.deepEqual([minutesOf(web), more], [[["scope", 60, false]], []]);
});

test("a stall ends with its own reason or an exit, and a reused pid is another lane", () => {
  const lanes = lanesOf([
    round(100, 1),
    entry(90, "report", { reason: "a" }),
    entry(90, "report", { reason: "b" }),
    entry(85, "cleared"),
    entry(80, "closed", { reason: "a" }),
    entry(70, "exit"),
    entry(60, "start"),
    round(50, 1),
  ]);
  assert.deepEqual(lanes.map(minutesOf), [[["a", 10, true], ["b", 20, true]], []]);
  assert.deepEqual(lanes.map(({ ending }) => ending), ["exited", null]);
});

test("in a released journal, a Stop after an ask is no round, and a clear ends a stall", () => {
  const stop = (minutesAgo, action, reason = "") => entry(minutesAgo, "stop", { action, reason });
  const [lane] = lanesOf([
    stop(100, "pass"),
    stop(90, "ask"),
    stop(89, "pass", "subagent"),
    stop(88, "clear"),
    entry(80, "report", { reason: "overdue" }),
    entry(70, "cleared"),
    stop(60, "pass", "not-interactive"),
    stop(50, "pass"),
  ]);
  assert.deepEqual([lane.rounds, minutesOf(lane)], [3, [["overdue", 10, true]]]);
});

test("report puts what needs the user first, and says where the journal begins too late", async (box) => {
  assert.match(await output(box.cli(["report"])), /nothing needs you\.\nOn \S+ no lane ran\.\n$/);
  writeJournal(box, NIGHT);
  const text = await output(box.cli(["report"]));
  assert.match(
    text,
    /^Since .*: 1 lane needs you\.\n.*\n.* web .*\n +This has lasted for 60 min, since .*clear --lane 9`/,
  );
  assert.match(text, /api +8 +2 +1 +312k of 1M +gone/);
  assert.match(
    text,
    /A dialog waits\. It was over after 50 min\..*3 turns .* \(2 rate_limit, 1 server_error\)\. .* again 1 time\./s,
  );
  assert.doesNotMatch(text, /reaches back/);
  assert.doesNotMatch(await output(box.cli(["report", "--since", "2d"])), /reaches back/);
  fs.renameSync(`${box.dirs.state}/journal.jsonl`, `${box.dirs.state}/journal.1.jsonl`);
  assert.match(await output(box.cli(["report", "--since", "2d"])), /the journal reaches back only to/);
  assert.deepEqual((await json(box.cli(["report", "--since", "30m", "--json"]))).nodes[0].lanes, []);
});

test("a stall whose end the journal missed needs nobody while its lane is well, and gets no length", async (box) => {
  const lane = standIn(box, "project");
  writeJournal(box, [entry(60, "report", { lane: lane.key, project: box.project, reason: "wake-late" })]);
  lane.round(1000);
  assert.match(await output(box.cli(["report"])), /nothing needs you.*It is over\./s);
});

test("a good night is a line a lane, and --notify sends it with no text of a handoff", async (box) => {
  twoLanes(box);
  assert.match(await output(box.cli(["report", "--notify"]), 1), /not sent, as no target takes/);
  const [bot, watchdog] = [await server(box, [200, { ok: true }], [401]), await server(box)];
  box.write(box.configPath, { notify: [telegram(bot.url), { ...webhook(watchdog.url), events: ["heartbeat"] }] });
  const text = await output(box.cli(["report", "--notify"]));
  assert.match(text, /api +\d+ +5 +1 +370k of 1M +370k of 1M +\$7\.50 +The used handoff\.\n/);
  assert.equal(text.match(/of 1M.*\n(?! )/g).length, 2);
  assert.match(bot.got[0].body.text, /api \d+: 5 rounds, 1 clear, peak 370k, \$7\.50, now 370k of 1M/);
  assert.doesNotMatch(bot.got[0].body.text, /인계/);
  assert.deepEqual([bot.got.length, watchdog.got.length], [1, 0]);
  assert.match(await output(box.cli(["report", "--notify"]), 1), /Target \w{6}: HTTP 401/);
});

test("a lane's cost is what it has spent in the time asked for, also across a crash", async (box) => {
  const lane = standIn(box, "api");
  const at = { lane: lane.key, project: lane.lane.place.project };
  const dead = { project: at.project };
  writeJournal(box, [
    round(800, 1000, { ...dead, cost: 40 }),
    round(600, 1000, { ...dead, cost: 41.5 }),
    entry(500, "start", { ...at, resumes: "7", cost: 41.5 }),
    round(400, 1000, { ...at, cost: 50 }),
  ]);
  lane.lane.cost = 52.34;
  lane.save();
  const costs = async (...flags) =>
    (await json(box.cli(["report", "--json", ...flags]))).nodes[0].lanes.map(({ cost }) => cost);
  assert.deepEqual([await costs(), await costs("--since", "1d")], [[12.34], [52.34]]);
});

test("one lane's night is told in the order in which it happened, a line for each thing", async (box) => {
  writeJournal(box, [
    round(700, 1000),
    entry(600, "ended", { reason: "goal-met", text: "First." }),
    entry(500, "report", { reason: "dialog", text: "Second." }),
    entry(490, "recovered", { reason: "dialog" }),
    entry(400, "ended", { reason: "stop", text: "Third." }),
    entry(300, "report", { reason: "crashed", text: "Fourth." }),
    entry(290, "recovered", { reason: "crashed" }),
    entry(200, "ended", { reason: "loop", text: "Fifth." }),
  ]);
  const lines = (await output(box.cli(["report"]))).trimEnd().split("\n").slice(3);
  assert.deepEqual(lines.map((line) => /\d\d:\d\d (\w+)/.exec(line)[1]), [
    "First",
    "Second",
    "Third",
    "Fourth",
    "Fifth",
  ]);
});

test("a trouble that was being seen to hides neither its own turn for the worse nor a crash", async (box) => {
  const lane = standIn(box, "api");
  const retried = { ...trouble("The API fails.", "It is tried again."), mending: true };
  const needs = async (report) => {
    lane.lane.reports["api-error"] = report;
    lane.save();
    return (await json(box.cli(["report", "--json"]))).nodes[0].lanes[0].needs.join("|");
  };
  lane.note({ event: "report", reason: "api-error", ...retried });
  assert.equal(await needs(retried), "");
  assert.equal(await needs(trouble("The key is refused.", "Log in.")), "The key is refused. Log in.");
  await lane.crash();
  assert.match(await needs(retried), /^Claude Code has died\.[^|]*$/);
});
