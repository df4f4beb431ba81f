import { nextWake } from "../claude/cron.ts";
import type { Dirs } from "../base/paths.ts";
import { durationText, percentOf, thresholdText, tokensText } from "../base/format.ts";
import { limitOf, loadSettings, type Settings } from "../config/settings.ts";
import { messageOf, stat } from "../base/runtime.ts";
import { handoffPlaces } from "../state/handoffs.ts";
import { isPaused, type Lane } from "../lane/lane.ts";
import { isBusy, liveLanes, processInfo } from "../state/live.ts";
import { inScope } from "../lane/moves.ts";

/** One row of `status`. Lengths of time are in seconds, so that clocks need not agree between nodes. */
export interface LaneStatus {
  lane: string;
  project: string;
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
  stuck: boolean;
  waitingFor: string;
}

/** In plain words, what keeps a lane from its next clear. */
export function waitingFor(lane: Lane, settings: Settings, now: number): string {
  const { request, reading, pausedUntil = 0 } = lane;
  const reports = Object.values(lane.reports);
  if (settings.mode === "off") return "Nothing: mode is off.";
  if (isPaused(lane, now)) {
    return pausedUntil > now + 1e12
      ? "Paused until next-cycle resume."
      : `Paused for ${durationText(pausedUntil - now)} more.`;
  }
  if (reports.length > 0) return reports.join(" ");
  if (request?.marker) return `For your script to type /clear: ${request.marker} is created.`;
  if (request?.phase === "requested") return `To clear: ${lane.obstacle ?? "the turn has not ended"}.`;
  if (processInfo(lane.claudeDir, lane.pid).status === "waiting") return "For someone to answer a dialog.";
  if (lane.dueSince && isBusy(lane)) {
    return lane.askedAt > lane.promptAt
      ? "For the model to write the handoff."
      : "For this turn to end, then to clear.";
  }
  if (lane.dueSince && request) return "For the clear that was sent.";
  if (!reading || reading.tokens === null) {
    return lane.born ? "For the first round after the clear." : "For a first reply.";
  }
  const left = limitOf(settings.threshold, reading.window) - reading.tokens;
  const threshold = thresholdText(settings.threshold);
  const goal = left > 0
    ? `For ${tokensText(left)} more tokens, to reach ${threshold}.`
    : `For the next Stop: it is over ${threshold}.`;
  if (settings.mode === "observe") return `${goal} Observing only.`;
  return inScope(lane, settings) ? goal : `${goal} No loop is running.`;
}

/** The live lanes of this machine. */
export function status(dirs: Dirs): Promise<LaneStatus[]> {
  return Promise.all(
    liveLanes(dirs).map(async (lane) => {
      const now = Date.now();
      const settings = await loadSettings(dirs, lane.variables).catch(messageOf);
      const broken = typeof settings === "string";
      const { reading } = lane;
      const written = handoffPlaces(dirs, lane).flatMap((path) => stat(path)?.mtime ?? [])[0];
      const wake = nextWake(lane.crons, lane.promptAt || lane.stopAt);
      const inRound = wake !== undefined && wake < now && isBusy(lane);
      return {
        lane: lane.key,
        project: lane.project,
        tokens: reading?.tokens ?? null,
        window: reading?.window ?? null,
        windowSource: reading?.windowSource ?? null,
        percent: reading ? percentOf(reading) : null,
        threshold: reading && !broken ? limitOf(settings.threshold, reading.window) : null,
        history: lane.history,
        handoffAge: written === undefined ? null : Math.round((now - written) / 1000),
        nextWakeIn: wake === undefined || inRound ? null : Math.round((wake - now) / 1000),
        driver: lane.driver ?? null,
        clearsLastDay: lane.clears.filter((at) => now - at < 86_400_000).length,
        stuck: broken || Object.keys(lane.reports).length > 0,
        waitingFor: broken ? `For its settings to be mended: ${settings}` : waitingFor(lane, settings, now),
      };
    }),
  );
}
