/** A node with one Claude Code: its clock, and the store through which every event reaches the real `apply`. */
import { DEFAULTS } from "../../../lib/config/settings.ts";
import { apply } from "../../../lib/lane/apply.ts";
import { newLane } from "../../../lib/lane/lane.ts";
import { decodeLane } from "../../../lib/state/lane_files.ts";
import { assert } from "../../harness/test.ts";
import { followStop } from "./commands.ts";
import { checkChange } from "./promises.ts";

export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const START = Date.UTC(2030, 0, 1);

/** A Claude Code process that has just started. */
export function newProcess(pid, session) {
  return { pid, session, alive: true, since: 0, seenAt: 0, repliedAt: 0, tokens: null, rows: [], queue: [], typed: [] };
}

/** `seen` counts what happens, and `trace` is printed when a promise is broken. */
export function newWorld({ settings = {}, means = { hasMod: true, hasPane: true }, seen = {} } = {}) {
  return {
    now: START,
    /** When the worker's earlier spans were, and when its present one began. */
    spans: [],
    awakeSince: START,
    settings: { ...DEFAULTS, ...settings },
    means,
    claude: newProcess(1, "s1"),
    lanes: new Map(),
    /** The ids of living workers, what they are in the middle of, and how each broken driver fails. */
    workers: new Set(),
    tasks: [],
    broken: {},
    /** What the people and the model mean: `none`, `self-paced`, `cron` or `ended`. */
    loop: "none",
    hasGoal: false,
    /** The lane has missed a hook's event, so it cannot know what the model did. */
    blind: false,
    /** The loop has stopped in a way that the user needs no further word of. */
    mayRest: false,
    rounds: 0,
    ids: 1,
    notes: [],
    effects: [],
    ledger: {
      reports: new Map(),
      requests: new Map(),
      sent: new Set(),
      used: new Set(),
      clears: [],
      queued: [],
      heard: [],
      takenBack: [],
      relaunches: [],
    },
    seen,
    trace: [],
  };
}

export function count(world, what) {
  world.seen[what] = (world.seen[what] ?? 0) + 1;
}

export function newId(world, prefix) {
  return `${prefix}${++world.ids}`;
}

export function laneOf(world, pid = world.claude.pid) {
  return world.lanes.get(pid);
}

export function has(outcome, type) {
  return outcome?.effects.some((effect) => effect.type === type) ?? false;
}

function deepFreeze(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const name in value) deepFreeze(value[name]);
  return Object.freeze(value);
}

/** Applies an event and stores the lane. While the disk is full the result is dropped, and nothing follows from it. */
export function dispatch(world, event, pid = world.claude.pid) {
  const before = laneOf(world, pid) ?? (event.place && deepFreeze(newLane(event.place)));
  if (!before) return;
  const outcome = apply(before, deepFreeze(event), world.now);
  const said = outcome.notes.map(({ event, reason }) => `${event}:${reason}`);
  world.trace.push(`    ${event.type} ${event.job?.kind ?? ""} ${world.diskIsFull ? "(dropped)" : said.join(" ")}`);
  if (world.diskIsFull) return;

  const lane = deepFreeze(decodeLane(JSON.stringify(outcome.lane)));
  assert.equal(typeof lane, "object", "what is stored can be read");
  world.lanes.set(pid, lane);
  world.notes.push(...outcome.notes.map((note) => ({ ...note, at: world.now })));
  world.effects.push(...outcome.effects.map((effect) => ({ ...effect, at: world.now })));
  if (has(outcome, "remove-marker")) world.marker = false;
  count(world, event.type);
  for (const what of said) count(world, what);
  checkChange(world, { ...outcome, before, lane, event });
  followStop(world, { ...outcome, before, lane });
  return { ...outcome, lane };
}
