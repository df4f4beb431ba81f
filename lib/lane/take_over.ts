/** What a new process takes over from the dead lane whose session it has resumed. */
import type { Cron } from "../claude/cron.ts";
import type { Change, EventOf, Resumed } from "./events.ts";
import type { Outage } from "./lane.ts";
import { recover } from "./reports.ts";
import { setCrons } from "./schedule.ts";

/** Work that a crash stopped longer ago than this is not started again. */
const DAY_MS = 86_400_000;

/** A new process has resumed this dead lane's session. Only the first to say so may continue it. */
export function onTakenOver({ lane, now, effects }: Change, { started }: EventOf<"taken-over">): void {
  if (lane.end?.resumed || lane.started !== started) return;
  const end = lane.end ?? { at: now, crashed: lane.workerProcess !== undefined && !lane.released };
  lane.end = { ...end, resumed: true };
  effects.push({ type: "granted" });
}

/** Continues a dead lane. Its crons come back however it ended; its round and its goal only after a crash. */
export function takeOver(change: Change, resumed: Resumed): void {
  const { end } = resumed.lane;
  takeRecord(change, resumed);
  takeCrons(change, resumed);
  if (end && !(end.crashed && change.now - end.at < DAY_MS)) return;
  takeRound(change, resumed);
  takeGoal(change, resumed);
}

function takeRecord(change: Change, { lane: dead }: Resumed): void {
  const { lane, now } = change;
  lane.pausedUntil = dead.pausedUntil;
  lane.clears = [...dead.clears];
  lane.history = [...dead.history];
  lane.used = dead.used;
  lane.startedByClear = dead.startedByClear;
  lane.firstTokens = dead.firstTokens;
  lane.roundPrompt = dead.roundPrompt;
  // Until it is shown to go on, a loop that the dead lane had has ended, and gets no prompt after a clear.
  if (dead.loop === "running" || dead.loop === "ended") {
    lane.loop = "ended";
    lane.loopEnd = dead.loop === "ended" ? dead.loopEnd : { at: now, onPurpose: false };
    lane.directiveAt = dead.directiveAt;
  }
  lane.reports.crashed = dead.reports.crashed;
  recover(change, "crashed");
}

/** Claude Code restores the crons that were made in the resumed session. Those of earlier sessions are ours to. */
function takeCrons({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  const stands = (cron: Cron): boolean => {
    if (cron.wakeUp || cron.prompt === undefined || scheduling.deleted.includes(cron.id ?? "")) return false;
    return now < ((cron.recurring ? cron.expiresAt : cron.at) ?? Infinity);
  };
  const known = [...dead.crons, ...dead.lostCrons ?? []].filter(stands).map((cron) => ({ ...cron, id: undefined }));
  const madeInLastTurn = scheduling.made.filter(stands).map((cron) => ({ ...cron, session: lane.session }));
  const crons = [...known, ...madeInLastTurn];
  setCrons(lane, crons.filter((cron) => cron.session === lane.session), now);
  lane.lostCrons = crons.filter((cron) => cron.session !== lane.session);
  if (crons.length > 0) lane.loop = "running";
}

/** Claude Code never restores a wake-up, so a self-paced loop needs a round from us. */
function takeRound({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  const { made, fired, deleted, stopped, interrupted } = scheduling;
  const wakeUps = [...dead.crons, ...made].filter((cron) => cron.wakeUp);
  const wasWaiting = wakeUps.some((cron) => !fired.includes(cron.id ?? ""));
  // `/loop 5m X` that has made its cron goes on by that.
  const wasInRound = (dead.inRound || dead.outage?.stopped === "round") && !made.some((cron) => !cron.wakeUp);
  const hadRound = wasInRound || dead.crons.some((cron) => cron.wakeUp);
  const wasEnded = stopped || (deleted.length > 0 && !wasWaiting);
  if (wasEnded) return;
  if (!hadRound) {
    lane.vanishedAt = dead.vanishedAt;
    return;
  }
  lane.loop = "running";
  // Whoever interrupted the round may have meant to end the loop, so that is only reported.
  if ((interrupted || dead.leftInRound) && !wasWaiting) lane.vanishedAt = now;
  else lane.outage = restartOf("round", now);
}

/** Claude Code restores a goal, but starts no turn for it. */
function takeGoal({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  lane.goal = dead.goal;
  if (dead.goalState === "lost") lane.goalState = "lost";
  const wasAtWork = lane.goal !== undefined && !lane.goalState && (dead.busy || !scheduling.interrupted);
  if (wasAtWork) lane.outage ??= restartOf("goal", now);
}

function restartOf(stopped: Outage["stopped"], now: number): Outage {
  return { cause: "restart", error: "a restart", since: now, stopped, tries: 0, nextAt: now };
}
