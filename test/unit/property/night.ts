// One night: what the user, the API and the machine do to a lane, in an order that a seed decides.
import { DEFAULTS } from "../../../lib/config/settings.ts";
import { obey } from "../../../lib/lane/commands.ts";
import { newLane } from "../../../lib/lane/lane.ts";
import { followProblems } from "../../../lib/lane/reports.ts";
import { crashProblem, hasCrashed, onResumed } from "../../../lib/lane/succession.ts";
import { seeded } from "../../soak/random.ts";
import { endTurn, MINUTE, newClaude, pass, tick } from "./claude.ts";
import { judgeOf } from "./judge.ts";
import { apply, look, onItsWay, submit } from "./mod.ts";

const PLACE = { pid: 1, session: "s", transcript: "t", project: "/p", claudeDir: "/c", cwd: "/p", variables: {} };
const MOVES = 60;

function type(world, text) {
  const { lane, claude } = world;
  if (lane.end) return;
  claude.isEscaped = lane.view.isEscaped = undefined;
  lane.tries = {};
  if (lane.turn) lane.turn.hasQueuedPrompt = true;
  submit(world, { by: "user", text });
}

function command(world, verb, ms) {
  const { lane, inbox, now } = world;
  const id = world.newId(verb === "send" ? "job" : "id");
  const order = { verb, id, at: now, ms, text: id };
  [inbox[id], inbox.at[id]] = [id, now];
  const way = onItsWay(world);
  apply(world, obey, order, way && { jobId: way.step === "finish" ? lane.job?.id : way.jobId });
  world.judge.commanded(order, lane.receipts.at(-1));
}

function fail(world, api) {
  Object.assign(world, { api, resetAt: world.now + 90 * MINUTE });
}

function escape(world) {
  if (!world.claude.turn || world.claude.waiting.length > 0) return;
  world.claude.isEscaped = true;
  endTurn(world, "interrupted");
}

/** Claude Code brings its crons back, but no wake-up. The watcher tells of the crash. */
function crash(world) {
  const { lane, claude: { tokens, schedule, goal } } = world;
  if (lane.end) return;
  lane.end = { at: world.now, how: "crash", isTold: true };
  const crons = schedule.filter(({ recurring }) => recurring).map((cron) => ({ ...cron, id: world.newId("id") }));
  world.claude = newClaude({ tokens, schedule: crons, goal: world.slips(0.5) ? goal : undefined });
  world.judge.crashed();
  const others = Object.entries(lane.reports).map(([code, told]) => ({ code, ...told }));
  apply(world, followProblems, hasCrashed(lane) ? [crashProblem(lane), ...others] : []);
}

function restart(world) {
  if (!world.lane.end) return;
  world.lane = JSON.parse(JSON.stringify(world.lane));
  world.waits.clear();
  apply(world, onResumed, PLACE);
  look(world);
}

/** Each thing that can happen, after its share of the moves. */
const HAPPENINGS = {
  ticks: [20, (world) => Array.from({ length: 1 + world.random() * 4 }, () => tick(world))],
  minutes: [8, (world) => pass(world, world.pick(2, 6, 25, 100) * MINUTE)],
  loop: [3, (world) => type(world, `/loop ${world.newId("loop")}`)],
  cron: [0.5, (world) => type(world, `/loop ${world.newId("cron")} every hour`)],
  goal: [1, (world) => type(world, `/goal ${world.newId("goal")}`)],
  type: [3, (world) => type(world, world.newId("typed"))],
  event: [3, (world) => world.lane.end || submit(world, { by: "event", text: world.newId("event") })],
  send: [4, (world) => command(world, "send")],
  stop: [2, (world) => command(world, "stop", world.pick(0, 0, 0, 10 * MINUTE))],
  resume: [2, (world) => command(world, "resume")],
  pause: [0.5, (world) => command(world, "pause", 30 * MINUTE)],
  other: [2, (world) => command(world, world.pick("cancel", "clear", "stop-never"))],
  fail: [2, (world) => fail(world, world.pick("down", "down", "limit", "account", "conversation"))],
  mend: [3, (world) => world.api = world.api === "limit" ? "limit" : "up"],
  block: [0.5, (world) => world.claude.blocksOurs = !world.claude.blocksOurs],
  escape: [1, escape],
  crash: [1, crash],
  restart: [6, restart],
};
const DECK = Object.entries(HAPPENINGS).flatMap(([name, [share]]) => Array(share * 2).fill(name));

/** Plays the night of a seed, and counts in `seen` what it came to. A broken promise throws, with the night's trace. */
export function playNight(seed, seen) {
  const random = seeded(Math.imul(seed, 0x9e3779b1));
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const chosen = {
    driver: pick("mod", "clear"),
    scope: pick("loops", "all"),
    revive: pick("on", "on", "on", "on", "off"),
    mode: pick(...Array(9).fill("on"), "observe"),
  };
  const trace = [];
  const start = Date.UTC(2026, 0, 1);
  let ids = 0;
  const world = {
    ...{ now: start, lookedAt: start, settings: { ...DEFAULTS, ...chosen }, api: "up", random, pick },
    ...{ lane: newLane("1", PLACE), claude: newClaude(), inbox: { at: {} }, words: [], waits: new Map() },
    newId: (kind) => `${kind}-${++ids}`,
    slips: (chance) => !world.isCalm && random() < chance,
    saw(kind, name, detail = "") {
      seen[`${kind}:${name}`] = (seen[`${kind}:${name}`] ?? 0) + 1;
      trace.push(`${(world.now - start) / 1000}s ${kind}:${name} ${detail.slice(0, 90).replaceAll("\n", " ")}`);
    },
  };
  world.judge = judgeOf(world);
  try {
    for (let move = 0; move < MOVES; move++) {
      const name = pick(...DECK);
      world.now++;
      if (name !== "ticks" && name !== "minutes") world.judge.changed();
      if (name !== "ticks" && (name !== "restart" || world.lane.end)) world.saw("move", name, world.api);
      HAPPENINGS[name][1](world);
      look(world);
    }
    world.saw("move", "calm");
    Object.assign(world, { isCalm: true, api: world.api === "limit" ? "limit" : "up" });
    world.claude.blocksOurs = false;
    restart(world);
    pass(world, 180 * MINUTE);
    world.judge.calm();
  } catch (error) {
    const state = JSON.stringify({ ...world.lane, place: 0, context: 0, history: 0, receipts: 0 });
    throw new Error([`Seed ${seed}: ${error.message}`, JSON.stringify(chosen), ...trace, state].join("\n"));
  }
}
