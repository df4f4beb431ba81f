/** What next-cycle adds to a live round. Three sessions take turns, one with each set-up. */
import assert from "node:assert/strict";
import { scheduleWakeup } from "../harness/model.ts";
import { sleep } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { boxWith, closeBoxes, SETUPS } from "./boxes.ts";
import { inTurn, median, quantile, spreadText, verdict } from "./figures.ts";

const ROUND = "/loop work";
const TOKENS = 120_000;
/** One Claude Code process can be 100 ms a round quicker than its twin, so the runs are spread over several. */
const SETS = 4;
const RUNS_A_SET = 3;
/** The background hooks of 0.3.0 ran while the model paused, so a model with no pause would be unfair to them. */
const USUAL = { calls: 20, thinkMs: 100, setups: SETUPS };
/** With no pause, nothing that is done at each call can hide. */
const SHORT = { calls: 2, thinkMs: 0, setups: ["alone", "now"] };
const LONG = { ...SHORT, calls: 50 };
const WARM_UP = { ...USUAL, thinkMs: 0 };
/** Long enough for the last work of a round to end, so that it is not charged to the next session. */
const REST_MS = 150;

async function startLane(setup, runtime) {
  const lane = { setup, box: await boxWith(setup, runtime), rounds: 0 };
  lane.session = await startSession(lane.box, async () => {
    const { left, thinkMs, onLastReply } = lane.round;
    if (thinkMs > 0) await sleep(thinkMs);
    if (left.length > 0) return { tokens: TOKENS, ...left.shift() };
    onLastReply();
    return { tokens: TOKENS, text: "Done." };
  });
  return lane;
}

/** The round had all its calls and, if next-cycle is installed, its line and a Stop that ended within the time. */
function checkRound({ setup, box, session, rounds }, calls, idleAt) {
  const requests = session.requests.splice(0);
  assert.equal(requests.length, calls + 1);
  assert.equal(requests[0].news.includes("next-cycle:"), setup !== "alone", "the round's line");
  if (setup === "alone") return;
  const stops = box.journal("stop");
  assert.deepEqual([stops.length, stops.at(-1).tokens, box.journal("report")], [rounds, TOKENS, []]);
  assert.ok(Date.parse(stops.at(-1).ts) <= idleAt, "the Stop hook ran after the round's end");
}

/** The model reads files and schedules its wake-up. Gives the time from the prompt until Claude Code is idle. */
async function timeRound(lane, { calls, thinkMs }) {
  const { box, session } = lane;
  const read = (_, index) => ({ tool: "Read", input: { file_path: box.write(`project/${index}.txt`, "Text.\n") } });
  const left = [...Array.from({ length: calls - 1 }, read), scheduleWakeup(ROUND)];
  let repliedAt;
  lane.round = { left, thinkMs, onLastReply: () => repliedAt ??= Date.now() };
  lane.rounds++;

  const sentAt = Date.now();
  session.send(ROUND);
  // Claude Code stamps its own record, so the pace of this wait is not in the figure.
  const { statusUpdatedAt: idleAt } = await session.until("the round to end", () => {
    const info = repliedAt && session.info();
    return info?.status === "idle" && info.statusUpdatedAt >= repliedAt && info;
  }, 120);
  await sleep(REST_MS);
  checkRound(lane, calls, idleAt);
  return idleAt - sentAt;
}

/** Starts a session for each set-up, and gives their runs: a kind of round, with its time in each session. */
async function runSet(set, count, runtime) {
  const lanes = await Promise.all(SETUPS.map((setup) => startLane(setup, runtime)));
  await Promise.all(lanes.map((lane) => timeRound(lane, WARM_UP)));
  const runs = [];
  // The usual rounds come first, while all three conversations have the same length.
  for (const kind of [...Array(count).fill(USUAL), ...Array(count).fill([SHORT, LONG]).flat()]) {
    const run = { kind };
    const turn = set + runs.filter((other) => other.kind === kind).length;
    for (const lane of inTurn(lanes.filter(({ setup }) => kind.setups.includes(setup)), turn)) {
      run[lane.setup] = await timeRound(lane, kind);
    }
    runs.push(run);
  }
  await closeBoxes();
  return runs;
}

export async function round({ quick, runtime }) {
  const runs = [];
  for (let set = 0; set < (quick ? 1 : SETS); set++) runs.push(...await runSet(set, quick ? 1 : RUNS_A_SET, runtime));
  const runsOf = (kind) => runs.filter((run) => run.kind === kind);
  // Each time is set against its neighbour in the same run, since every session slows as its conversation grows.
  const added = (kind, setup) => runsOf(kind).map((run) => run[setup] - run.alone);

  for (const kind of [USUAL, SHORT, LONG]) {
    console.log(`\nA round of ${kind.calls} tool calls, with a model that takes ${kind.thinkMs} ms a reply`);
    console.log(`  Claude Code alone  ${spreadText(runsOf(kind).map(({ alone }) => alone))}`);
    if (kind === USUAL) console.log(`  added by 0.3.0     ${spreadText(added(kind, "old"))}`);
    console.log(`  added now          ${spreadText(added(kind, "now"))}`);
  }
  console.log();
  verdict("added at 20 calls, against 0.3.0", median(added(USUAL, "now")) / median(added(USUAL, "old")), 0.5);
  const [short, long] = [added(SHORT, "now"), added(LONG, "now")];
  const spread = quantile(long, 0.75) - quantile(long, 0.25);
  const title = "added at 50 calls beyond that at 2, against the spread at 50";
  verdict(title, median(long) - median(short), spread, { unit: " ms", digits: 0 });
}
