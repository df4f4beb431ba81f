// Drives the rules of lib/lane through random nights. SEED is the first seed, and SEEDS says how many follow it.
import process from "node:process";
import { assert, test } from "../harness/test.ts";
import { playNight } from "./property/night.ts";

const FIRST = Number(process.env.SEED ?? 1);
const COUNT = Number(process.env.SEEDS ?? 200);

/** What the nights must come to, or a promise was not put to the test. Fewer than 200 nights may miss some. */
const OUTCOMES = {
  "step": ["sync", "probe", "clear", "ask", "send", "finish", "round", "goal", "go-on"],
  "gate": ["fresh", "not-fresh", "no-handoff", "no-wake-up", "queued", "paused"],
  "report": ["api-error", "usage-limit", "crashed", "loop-dropped", "not-restarted", "unprompted"],
  "recovered": ["api-error", "usage-limit", "crashed", "loop-dropped", "unprompted"],
  "revived": ["error", "limit", "crash", "job"],
  "ended": ["loop", "goal-met", "stop"],
  "cleared": ["confirmed"],
  "forced": ["command", "refused"],
  "resumed": ["stop"],
  "cancelled": ["command"],
  "turn": ["interrupted"],
  "kept back": ["event"],
  "scheduling": ["denied"],
  "typed over": ["job"],
  "queued in": ["an outage"],
};

test("the promises and the four rules for the user's word hold in any order of events", () => {
  const seen = {};
  for (let seed = FIRST; seed < FIRST + COUNT; seed++) playNight(seed, seen);
  const wanted = Object.entries(OUTCOMES).flatMap(([kind, names]) => names.map((name) => `${kind}:${name}`));
  if (COUNT >= 200) assert.deepEqual(wanted.filter((outcome) => !seen[outcome]), [], "The nights took every path.");
});

test("a stop that comes due while Claude Code is dead keeps the work for resume, also with revive off", () => {
  playNight(30681, {});
});
