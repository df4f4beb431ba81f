/** What is true of each lane now, for `status`, `show` and `report`. Nothing here writes a lane. */
import { messageOf } from "../core/json.ts";
import { limitOf } from "../core/values.ts";
import { durationText, percentOf, thresholdText, tokensText } from "../base/format.ts";
import type { Dirs } from "../base/paths.ts";
import { type Sentence, sentence } from "../base/remedy.ts";
import { loadSettings } from "../config/load.ts";
import type { Settings } from "../config/settings.ts";
import { beginningOf, PAUSED, STOPPED } from "../lane/commands.ts";
import { DAY_MS, inScope, isLimited, isPaused, isWatched, type Lane, nextRoundAt, SILENT_MS } from "../lane/lane.ts";
import { NO_MOD, obstacleOf } from "../lane/problems.ts";
import { kindOf, type Report, timed } from "../lane/reports.ts";
import { crashProblem } from "../lane/succession.ts";
import { handoffToShow } from "../state/handoffs.ts";
import { catchUp, isModless, presentLanes } from "../state/lanes.ts";
import { errorInWriting, unwritable } from "../state/outbox.ts";

/** A session that has only just started is still loading its mod. */
const LOADING_MS = 10_000;

/** One row of `status`. Lengths of time are in seconds, so that clocks need not agree between nodes. */
export type LaneStatus = ReturnType<typeof statusOf>;

function phaseOf(lane: Lane, now: number) {
  const { clear, turn, start, outage } = lane;
  if (lane.end) return "crashed";
  if (isPaused(lane, now)) return "paused";
  if (isLimited(lane, now) && !turn) return "limited";
  if (clear?.waitsFor === "script") return "marker";
  if (clear?.waitsFor === "us") return "requested";
  if (turn) return turn.stops.at(-1)?.reason === "not-fresh" ? "asking" : "working";
  if (outage && (start || outage.final)) return "stopped";
  return start || clear || lane.queue.length > 0 ? "prompting" : "resting";
}

/** What a lane is doing, in a sentence. */
function activityOf(lane: Lane, settings: Settings, now: number): Sentence {
  const { clear, turn, pause, view: { reading, calls } } = lane;
  const obstacle = obstacleOf(lane, now);
  if (settings.mode === "off") return sentence("Nothing is done, because mode is off.");
  if (pause && isPaused(lane, now)) {
    return pause.until === Number.MAX_SAFE_INTEGER
      ? PAUSED
      : sentence(`It is paused for ${durationText(pause.until - now)} more.`);
  }
  if (obstacle) return sentence(obstacle);
  if (clear?.waitsFor === "script") {
    return sentence(`It waits for your script to type /clear. ${settings.marker} is created.`);
  }
  if (turn) {
    const doing = calls[0] ? `, and ${calls[0].name} is running` : "";
    return sentence(`A turn has run for ${durationText(now - turn.since)}${doing}.`, clear && "A clear follows it.");
  }
  if (clear) return sentence("It is about to be cleared.");
  if (lane.stopped && !isWatched(lane)) return STOPPED;
  if (!reading?.tokens) return sentence("It is idle, and its context is new.");
  const left = limitOf(settings.threshold, reading.window) - reading.tokens;
  const threshold = thresholdText(settings.threshold);
  const size = left > 0
    ? `It is idle, ${tokensText(left)} tokens under ${threshold}.`
    : `It is idle, and over ${threshold}.`;
  if (settings.mode === "observe") return sentence(size, "next-cycle only observes it.");
  return sentence(size, inScope(lane, settings) ? "" : "No loop is running.");
}

function statusOf(dirs: Dirs, lane: Lane, cannotWrite?: Sentence) {
  const { key, place, view, handoff, pause, stopAt, turn, job, end } = lane;
  const now = Date.now();
  const problems: Report[] = cannotWrite ? [cannotWrite] : [];
  let settings;
  try {
    settings = loadSettings(dirs, place.variables);
  } catch (error) {
    problems.push(sentence(`The settings cannot be used: ${messageOf(error)}`));
  }
  const lacksMod = !end && (isModless(dirs, lane) || Math.abs(now - view.at) > SILENT_MS);
  if (lacksMod) problems.push({ ...NO_MOD, mending: !isWatched(lane) });
  const reports = { ...end && { crashed: crashProblem(lane) }, ...lane.reports };
  problems.push(...Object.values(reports).map(({ sign: _, ...report }) => timed(report, now)));
  const activity = settings && !lacksMod ? activityOf(lane, settings, now) : sentence("");
  const sentences = problems.length > 0 ? problems : [activity];

  const stalls = Object.keys(reports).map((code) => kindOf(code).work);
  const { reading } = view;
  const roundAt = end || turn?.isRound ? undefined : nextRoundAt(lane);
  const writtenAt = handoffToShow(dirs, lane)?.at;
  const seconds = (ms: number): number => Math.round(ms / 1000);
  const driver = settings?.driver === "auto" || settings?.driver === "mod"
    ? (view.fallback ? "clear" : "mod")
    : settings?.driver;
  return {
    lane: key,
    project: place.project,
    name: place.name ?? null,
    mode: settings?.mode ?? null,
    phase: phaseOf(lane, now),
    tokens: reading?.tokens ?? null,
    window: reading?.window ?? null,
    windowSource: reading?.windowSource ?? null,
    percent: reading ? percentOf(reading) : null,
    threshold: reading && settings ? limitOf(settings.threshold, reading.window) : null,
    history: lane.history,
    handoffAge: writtenAt === undefined ? null : Math.max(0, seconds(now - writtenAt)),
    nextWakeIn: roundAt === undefined ? null : seconds(roundAt - now),
    stopIn: stopAt === undefined ? null : Math.max(0, seconds(stopAt - now)),
    driver: lacksMod ? null : driver ?? null,
    clearsLastDay: lane.clears.filter(({ at }) => now - at < DAY_MS).length,
    cost: lane.cost,
    health: lacksMod ? "unwatched" : stalls.includes("stopped") ? "stopped" : stalls.includes("late") ? "late" : "well",
    /** In a pause: since when, and what would be reported without it. */
    paused: pause && isPaused(lane, now)
      ? { since: new Date(pause.since).toISOString(), unsaid: view.unsaid ?? null }
      : null,
    queued: [...job?.isCutOff ? [beginningOf(job.text)] : [], ...lane.queue.map(({ beginning }) => beginning)],
    needsYou: handoff?.needsYou ?? null,
    stuck: problems.length > 0,
    waitingFor: sentences.map(({ text }) => text).join(" "),
    /** The same with its remedies as data, and what the lane is doing whatever is wrong. */
    sentences: sentences as Report[],
    activity,
  };
}

/** The lanes of this machine that run or have crashed within a day, each with its row. */
export function lanesWithStatus(dirs: Dirs): { lane: Lane; row: LaneStatus }[] {
  const isLoading = ({ view, place }: Lane): boolean => !view.at && Date.now() - (place.started ?? 0) < LOADING_MS;
  const lanes = presentLanes(dirs).filter((lane) => !isLoading(lane) || isWatched(lane));
  // A lane cannot record that nothing can be recorded, so that is tried here.
  const error = lanes.length > 0 && errorInWriting(dirs.state);
  const cannotWrite = error ? unwritable(dirs, error) : undefined;
  catchUp(dirs, { asksPs: true });
  return lanes.map((lane) => ({ lane, row: statusOf(dirs, lane, cannotWrite) }));
}
