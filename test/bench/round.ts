/** What the hooks add to a live round of 20 tool calls: four sessions take turns, one with no hooks. */
import assert from "node:assert/strict";
import { RUNNING } from "../../lib/base/processes.ts";
import { hookCommands } from "../../lib/setup/hook_commands.ts";
import { wire } from "../../lib/setup/wiring.ts";
import { scheduleWakeup } from "../harness/model.ts";
import { sleep } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { closeBoxes, newBox } from "./boxes.ts";
import { inTurn, median, quantile, RUNTIMES, verdict } from "./figures.ts";

const ROUND = "/loop work";
const CALLS = 20;
const TOKENS = 120_000;
const WARM_UPS = 2;
/** One Claude Code process can be 100 ms a round quicker than its twin, so the runs are spread over several. */
const SETS = 7;
const MODELS = [
  { title: "with a model that takes 100 ms a reply", thinkMs: 100, runs: 5 },
  // The worst case: background hooks have no pause to run in, and compete with Claude Code for the cores.
  { title: "with a model that answers at once", thinkMs: 0, runs: 3 },
];
/** Long enough for the last background hook of a round to end, so that it is not charged to the next session. */
const REST_MS = 200;

/** Our entries in settings.json, each running nothing. These show what Claude Code itself spends on having them. */
function emptyHooks(box) {
  const commands = Object.entries(hookCommands(RUNNING, box.root, box.dirs))
    .map(([event, hook]) => [event, { ...hook, command: "/bin/true", args: [] }]);
  return wire("{}", { hooks: Object.fromEntries(commands) }).text;
}

/** The places in `SETUPS` of the two that the others are set against. */
const [ALONE, EMPTY_HOOKS] = [0, 1];
const SETUPS = [
  { name: "Claude Code alone" },
  { name: "added by empty hooks", hooks: emptyHooks },
  ...RUNTIMES.map((runtime) => ({ name: `added under ${runtime}`, runtime })),
];

/** A session whose model reads 19 files, schedules its wake-up and says "Done.". */
async function startLane({ name, runtime, hooks }) {
  const box = newBox();
  if (runtime) await box.install([], { runtime });
  if (hooks) box.write(box.settingsPath, hooks(box));
  const files = Array.from({ length: CALLS - 1 }, (_, index) => box.write(`${box.project}/${index}.txt`, "Text.\n"));
  const calls = [...files.map((path) => ({ tool: "Read", input: { file_path: path } })), scheduleWakeup(ROUND)];
  const lane = { name, runtime, box, rounds: 0 };
  lane.session = await startSession(box, async () => {
    const { calls: left, thinkMs, tokens, onLastReply } = lane.round;
    if (thinkMs > 0) await sleep(thinkMs);
    if (left.length > 0) return { tokens, ...left.shift() };
    onLastReply();
    return { tokens, text: "Done." };
  });
  return Object.assign(lane, { calls });
}

/** Runs one round; gives its requests, and the time from the prompt until Claude Code is idle, Stop hook included. */
async function runRound(lane, { thinkMs, tokens = TOKENS }) {
  const { session } = lane;
  const known = session.requests.length;
  let repliedAt;
  lane.round = { calls: [...lane.calls], thinkMs, tokens, onLastReply: () => repliedAt ??= Date.now() };
  lane.rounds++;

  const sentAt = Date.now();
  session.send(ROUND);
  // Claude Code stamps its own record, so the pace of this wait is not in the figure.
  const { statusUpdatedAt: idleAt } = await session.until("the round to end", () => {
    const info = repliedAt && session.info();
    return info?.status === "idle" && info.statusUpdatedAt >= repliedAt && info;
  });
  await sleep(REST_MS);
  return { ms: idleAt - sentAt, idleAt, requests: session.requests.splice(known) };
}

/** A round that had all its calls and, if next-cycle is installed, its line and a Stop that ended within the time. */
async function timeRound(lane, thinkMs) {
  const { ms, idleAt, requests } = await runRound(lane, { thinkMs });
  assert.equal(requests.length, CALLS + 1);
  assert.equal(requests[0].news.includes("next-cycle:"), Boolean(lane.runtime), "the round's line");
  if (!lane.runtime) return ms;
  const stops = lane.box.journal("stop");
  assert.equal(stops.length, lane.rounds);
  assert.equal(stops.at(-1).tokens, TOKENS);
  assert.ok(Date.parse(stops.at(-1).ts) <= idleAt, "the Stop hook ran after the round's end");
  return ms;
}

/** PostToolBatch is silent below the threshold. That it was running shows in a round far past it. */
async function checkNotice(lane) {
  const { requests } = await runRound(lane, { thinkMs: 100, tokens: 350_000 });
  const notices = requests.slice(1, CALLS + 1).filter(({ news }) => news.includes("next-cycle:"));
  assert.equal(notices.length, 1, `the notice under ${lane.runtime}`);
}

function spreadText(values) {
  const [least, lower, middle, upper, most] = [0, 0.25, 0.5, 0.75, 1].map((share) => quantile(values, share));
  return `${middle} ms (half of the runs ${lower} to ${upper}, all ${least} to ${most})`;
}

/** Starts a session for each set-up, and gives their runs: the model, and the time of one round in each session. */
async function runSet(set, quick) {
  const lanes = [];
  for (const setup of SETUPS) lanes.push(await startLane(setup));
  for (let count = 0; count < WARM_UPS; count++) {
    for (const lane of lanes) await timeRound(lane, 0);
  }
  const runs = [];
  for (const model of MODELS) {
    for (let count = 0; count < (quick ? 1 : model.runs); count++) {
      const times = [];
      for (const lane of inTurn(lanes, set + count)) times[lanes.indexOf(lane)] = await timeRound(lane, model.thinkMs);
      runs.push({ model, times });
    }
  }
  if (set === 0) await Promise.all(lanes.filter(({ runtime }) => runtime).map(checkNotice));
  await closeBoxes();
  return runs;
}

/** Each time is set against its neighbours in the same run, since every session slows as its conversation grows. */
function compare(title, runs) {
  console.log(`\nA round of ${CALLS} tool calls, ${title}: ${runs.length} runs each`);
  for (const [index, { name, runtime }] of SETUPS.entries()) {
    const beyond = (other) => runs.map(({ times }) => times[index] - times[other]);
    const shown = index === ALONE ? runs.map(({ times }) => times[ALONE]) : beyond(ALONE);
    console.log(`  ${name.padEnd(22)} ${spreadText(shown)}`);
    if (!runtime) continue;
    verdict(`${name}, beyond empty hooks`, median(beyond(EMPTY_HOOKS)), { atMost: 250, unit: " ms", digits: 0 });
  }
}

export async function round({ quick }) {
  const runs = [];
  for (let set = 0; set < (quick ? 1 : SETS); set++) runs.push(...await runSet(set, quick));
  for (const model of MODELS) compare(model.title, runs.filter((run) => run.model === model));
}
