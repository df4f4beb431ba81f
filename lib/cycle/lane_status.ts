/** The rows of `status`. Looking also makes up for a worker that has died. */
import { limitOf } from "../core/checks.ts";
import { messageOf, newId, remove, stat, write } from "../core/runtime.ts";
import { abridge, clockText, durationText, percentOf, thresholdText, tokensText } from "../base/format.ts";
import type { Dirs } from "../base/paths.ts";
import { hasExited, isRunning, OWN_ROOT } from "../base/processes.ts";
import { type Sentence, sentence } from "../base/remedy.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { nextWake } from "../claude/cron.ts";
import { processInfo } from "../claude/own_files.ts";
import type { Damage } from "../lane/events.ts";
import { inScope, isHalting, isPaused, isWatched, type Lane, type Phase, phaseOf, type Report } from "../lane/lane.ts";
import { type Health, healthOf, lastSeen } from "../lane/progress.ts";
import { OBSTACLES, PAUSED, REPORTS, STOPPED, timed } from "../lane/sentences.ts";
import { handoffPlaces, handoffToShow, needIn } from "../state/handoffs.ts";
import { hasDied, laneKeys, nameOf, readStored } from "../state/lane_files.ts";
import { ensureSender } from "../notify/outbox.ts";
import { isRecentCrash, noteDeath } from "./dead_lanes.ts";
import { ensureWorker, unwritable } from "./dispatch.ts";

/** One row of `status`. Lengths of time are in seconds, so that clocks need not agree between nodes. */
export interface LaneStatus {
  lane: string;
  project: string;
  name: string | null;
  mode: Settings["mode"] | null;
  phase: Phase | "damaged";
  tokens: number | null;
  window: number | null;
  windowSource: string | null;
  percent: number | null;
  /** The threshold in tokens. */
  threshold: number | null;
  /** Recent readings, as shares of the threshold. */
  history: number[];
  handoffAge: number | null;
  nextWakeIn: number | null;
  driver: string | null;
  clearsLastDay: number;
  health: Health;
  /** In a pause: since when, and what would be reported without it. */
  paused: { since: string | null; unsaid: string | null } | null;
  /** The start of each prompt that waits for the model. */
  queued: string[];
  stopIn: number | null;
  /** What the handoff says that it needs of the user, while that is reported. */
  needsYou: string | null;
  stuck: boolean;
  waitingFor: string;
  /** The same, with its remedies as data. */
  sentences: Report[];
}

/** The lanes of this machine that are live, or have crashed within a day. */
export function status(dirs: Dirs): LaneStatus[] {
  const keys = laneKeys(dirs);
  const cannotWrite = keys.length > 0 ? writingProblem(dirs) : undefined;
  ensureSender(dirs);
  return keys.flatMap((key) => rowOf(dirs, key, cannotWrite) ?? []);
}

/** A lane cannot record that nothing can be recorded, so this tries it. */
function writingProblem(dirs: Dirs): Sentence | undefined {
  const probe = `${dirs.state}/${newId()}.tmp`;
  try {
    write(probe, "probe");
  } catch (error) {
    return unwritable(dirs, error);
  } finally {
    if (stat(probe)) remove(probe);
  }
}

function rowOf(dirs: Dirs, key: string, cannotWrite?: Sentence): LaneStatus | undefined {
  const { lane: stored, damage } = readStored(dirs, key);
  if (!stored) return damage && isRunning(Number(key)) ? damagedRow(key, damage) : undefined;
  const lives = !hasDied(stored);
  let lane = stored;
  if (!cannotWrite) {
    const hasNoWorker = stored.workerProcess && hasExited(stored.workerProcess.pid);
    if (lives || stored.end) ensureWorker(dirs, stored, { root: OWN_ROOT, fresh: hasNoWorker });
    else lane = noteDeath(dirs, stored);
  }
  const now = Date.now();
  // Where nothing can be written, a death is not recorded.
  const isUnrecorded = !lives && !lane.end && isWatched(lane);
  if (!lives && !isUnrecorded && !isRecentCrash(lane, now)) return;
  const health = isUnrecorded ? "stopped" : healthOf(lane, now);

  const problems = [cannotWrite, damage && sentence(REPORTS.damaged(damage))].filter((text) => text !== undefined);
  if (isUnrecorded) problems.unshift(REPORTS.crashed(lane));
  if (health === "unwatched") problems.push(sentence(REPORTS.unwatched(now - lastSeen(lane))));
  let settings;
  try {
    settings = loadSettings(dirs, lane.variables);
  } catch (error) {
    problems.push(sentence(`For its settings to be mended: ${messageOf(error)}`));
  }
  const reports = problems.length > 0 ? problems : Object.values(lane.reports).map((report) => timed(report, now));
  const sentences = settings && reports.length === 0 ? [waitingFor(lane, settings, now)] : reports;
  const { reading } = lane;
  const written = handoffPlaces(dirs, lane).flatMap((path) => stat(path)?.mtime ?? [])[0];
  const wake = lives ? nextWake(lane.crons, lane.promptAt || lane.stopAt) : undefined;
  const isInRound = wake !== undefined && wake < now && lane.busy;
  const stopAt = lane.halt?.phase === "set" || lane.halt?.phase === "come" ? lane.halt.at : undefined;
  return {
    lane: key,
    project: lane.project,
    name: nameOf(lane) ?? null,
    mode: settings?.mode ?? null,
    phase: isUnrecorded ? "crashed" : phaseOf(lane, now),
    tokens: reading?.tokens ?? null,
    window: reading?.window ?? null,
    windowSource: reading?.windowSource ?? null,
    percent: reading ? percentOf(reading) : null,
    threshold: reading && settings ? limitOf(settings.threshold, reading.window) : null,
    history: [...lane.history],
    handoffAge: written === undefined ? null : Math.round((now - written) / 1000),
    nextWakeIn: wake === undefined || isInRound ? null : Math.round((wake - now) / 1000),
    driver: lane.driver ?? null,
    clearsLastDay: lane.clears.filter((at) => now - at < 86_400_000).length,
    health,
    paused: isPaused(lane, now) ? pauseOf(lane, now) : null,
    queued: lane.queue?.map(({ text }) => abridge(text.replace(/\s+/g, " "), 60)) ?? [],
    stopIn: stopAt === undefined ? null : Math.max(0, Math.round((stopAt - now) / 1000)),
    needsYou: lane.reports["needs-you"] ? needIn(handoffToShow(dirs, lane)?.text ?? "") ?? null : null,
    stuck: reports.length > 0,
    waitingFor: sentences.map(({ text }) => text).join(" "),
    sentences,
  };
}

function pauseOf({ pausedAt, unsaid }: Lane, now: number): LaneStatus["paused"] {
  return { since: pausedAt ? new Date(pausedAt).toISOString() : null, unsaid: unsaid ? timed(unsaid, now).text : null };
}

function damagedRow(key: string, damage: Damage): LaneStatus {
  const figures = { tokens: null, window: null, windowSource: null, percent: null, threshold: null, history: [] };
  const times = { handoffAge: null, nextWakeIn: null, driver: null, clearsLastDay: 0 };
  const waitingFor = REPORTS.damaged(damage);
  return {
    lane: key,
    project: "",
    name: null,
    mode: null,
    queued: [],
    stopIn: null,
    needsYou: null,
    phase: "damaged",
    ...figures,
    ...times,
    health: "unwatched",
    paused: null,
    stuck: true,
    waitingFor,
    sentences: [sentence(waitingFor)],
  };
}

/** In plain words, what a lane with no open report is waiting for. */
function waitingFor(lane: Lane, settings: Settings, now: number): Sentence {
  const hasNoEnd = lane.pausedUntil === Number.MAX_SAFE_INTEGER && settings.mode !== "off" && !lane.end;
  if (lane.halt?.phase === "done" && phaseOf(lane, now) === "resting") return STOPPED;
  return hasNoEnd ? PAUSED : sentence(phaseText(lane, settings, now));
}

function phaseText(lane: Lane, settings: Settings, now: number): string {
  const { outage, pausedUntil = 0 } = lane;
  const obstacle = OBSTACLES[lane.obstacle ?? "busy"].cause;
  if (settings.mode === "off") return "Nothing: mode is off.";
  switch (phaseOf(lane, now)) {
    case "crashed":
    case "closed":
      return "Nothing: Claude Code has ended.";
    case "paused":
      return `Paused for ${durationText(pausedUntil - now)} more.`;
    case "limited":
      return `For the usage limit to be reset, at ${clockText(outage?.since ?? now)}.`;
    case "marker":
      return `For your script to type /clear: ${lane.request?.marker} is created.`;
    case "requested":
      return `To clear: ${obstacle}.`;
    case "sent":
      return "For the clear that was sent.";
    case "prompting":
      return `To ${isHalting(lane, now) ? "stop the work" : "submit a prompt"}${lane.obstacle ? `: ${obstacle}` : ""}.`;
    case "stopped":
      return `To try again after ${outage?.error}, in ${durationText((outage?.nextAt ?? now) - now)}.`;
    case "asking":
      return dialogText(lane) ?? "For the model to write the handoff.";
    case "working":
      return dialogText(lane) ?? (lane.dueSince ? "For this turn to end, then to clear." : growthText(lane, settings));
    case "resting":
      return dialogText(lane) ?? growthText(lane, settings);
  }
}

function dialogText(lane: Lane): string | undefined {
  const { status } = processInfo(lane.claudeDir, lane.pid);
  return status === "waiting" ? "For someone to answer a dialog." : undefined;
}

function growthText(lane: Lane, settings: Settings): string {
  const { reading } = lane;
  if (!reading || reading.tokens === null) {
    return lane.startedByClear ? "For the first round after the clear." : "For a first reply.";
  }
  const left = limitOf(settings.threshold, reading.window) - reading.tokens;
  const threshold = thresholdText(settings.threshold);
  const text = left > 0
    ? `For ${tokensText(left)} more tokens, to reach ${threshold}.`
    : `For the next Stop: it is over ${threshold}.`;
  if (settings.mode === "observe") return `${text} Observing only.`;
  return inScope(lane, settings) ? text : `${text} No loop is running.`;
}
