/** What the hook scripts observe of the model's Claude Code, and the events that they make of it. */
import { unsettledSince } from "../../../lib/lane/schedule.ts";
import { count, dispatch, laneOf, newId } from "./world.ts";
import { ensureWorker } from "./workers.ts";
import { confirmGiven } from "./commands.ts";

/** Dispatches a hook's event. Each hook also sees to it that the lane has a worker. */
export function runHook(world, event, session = world.claude.session) {
  const { pid } = world.claude;
  confirmGiven(world);
  const place = {
    key: `${pid}`,
    pid,
    session,
    transcript: "",
    project: "",
    claudeDir: "",
    variables: {},
    pane: { socket: "", id: "%1" },
  };
  const before = laneOf(world);
  const outcome = dispatch(world, { ...event, place, canShow: event.type === "stopped" || event.type === "prompted" });
  if (!outcome) {
    world.blind = true;
    count(world, "dropped");
    return;
  }
  const { request } = outcome.lane;
  ensureWorker(world, { fresh: request?.phase === "requested" && request.id !== before?.request?.id });
  return outcome;
}

export function readingOf({ claude }) {
  return { tokens: claude.tokens, window: 1e6, windowSource: "event" };
}

/** Where the transcript ends. Here it goes by its session's id, and is measured in rows. */
export function positionOf({ claude }) {
  return { path: claude.session, offset: claude.rows.length };
}

/** What the transcript shows of wake-ups and crons that the lane has not settled. */
export function schedulingOf({ claude }, lane) {
  const { at, position } = lane ? unsettledSince(lane) : { at: 0 };
  const later = claude.rows.slice(position?.path === claude.session ? position.offset : 0);
  const rows = later.slice(later.findLastIndex((row) => row.at < at) + 1);
  const all = (kind) => rows.flatMap((row) => row[kind] ?? []);
  const deleted = all("deleted");
  const lastCall = rows.findLast((row) => row.wakeUp || row.stopped || row.isRound);
  const crons = all("cron").filter((cron) => !deleted.includes(cron.id));
  return {
    made: lastCall?.wakeUp ? [...crons, { ...lastCall.wakeUp, id: "" }] : crons,
    listed: all("listed"),
    deleted,
    deletedLast: rows.slice(rows.findLastIndex((row) => row.isRound) + 1).flatMap((row) => row.deleted ?? []),
    fired: all("fired"),
    stopped: Boolean(lastCall?.stopped),
    interrupted: Boolean(rows.findLast((row) => row.interrupted || row.fired || row.isRound)?.interrupted),
  };
}

function goalOf({ claude: { goal, goalAt, goalEnd = "met" } }) {
  if (goal !== undefined) return { condition: goal ?? "", end: goal === null ? goalEnd : undefined, at: goalAt };
}

export function gateFactsOf(world) {
  const { claude, handoff } = world;
  return {
    id: newId(world, "r"),
    settings: world.settings,
    reading: readingOf(world),
    memory: {},
    means: world.means,
    seenAt: claude.seenAt,
    queued: claude.queue.length > 0,
    handoffs: handoff ? [{ path: "handoff", at: handoff.at, text: handoff.text }] : [],
    firstTokens: 30_000,
    live: true,
  };
}

export function stopFactsOf(world) {
  const { claude } = world;
  return {
    ...gateFactsOf(world),
    cwd: "",
    continued: Boolean(claude.turn.continued),
    transcript: claude.tokens === null ? "no-usage" : "measured",
    position: positionOf(world),
    tasks: [],
    crons: [claude.wakeUp, claude.cron].filter(Boolean),
    scheduling: schedulingOf(world, laneOf(world)),
    goal: goalOf(world),
    otherStopHooks: world.settings.driver === "marker",
  };
}

/** The worker's look at Claude Code. */
export function activityOf(world) {
  const { claude, now } = world;
  const lane = laneOf(world);
  const hookAt = Math.max(lane.promptAt, lane.stopAt);
  const atRest = claude.turn ? "busy" : "idle";
  return {
    at: now,
    hookAt,
    session: lane.session,
    state: claude.dialog ? "dialog" : atRest,
    dialog: claude.dialog,
    since: claude.dialog ? claude.since : Math.max(claude.since, hookAt),
    certain: true,
    queued: claude.queue.length > 0,
    seenAt: claude.seenAt,
    repliedAt: claude.repliedAt,
    finished: !claude.turn && Boolean(claude.finished),
    busySince: claude.since,
    goal: claude.goalAt >= lane.promptAt || claude.goal === null ? goalOf(world) : undefined,
  };
}
