/** The death of a process, and what a new one takes over: by resuming its session, or by starting the same work. */
import { type Cron, isSameCron, isStanding } from "../claude/cron.ts";
import type { Briefed, Change, EventOf, Resumed } from "./events.ts";
import { hasLoop, hasStopCome, isPaused, isWatched, type Lane, mayAct, type Outage } from "./lane.ts";
import { lastSeen } from "./progress.ts";
import { closeAt, dismiss, openReports, report } from "./reports.ts";
import { cancelPending } from "./request.ts";
import { cronsAfter, fateOfRound, isDeleted, isOfLoop, setCrons } from "./schedule.ts";
import { REPORTS } from "./sentences.ts";

/** Work that a crash stopped longer ago than this is not started again by a resume. */
const DAY_MS = 86_400_000;
/** A new start takes unfinished work over for this long. */
export const UNFINISHED_MS = 7 * DAY_MS;

const HOUR_MS = 3_600_000;
const MOST_RELAUNCHES = 3;

/** The lane's process is gone. If it said no goodbye and had work to do, that is a crash. */
export function onFoundDead(change: Change, { started, settings, abruptly }: EventOf<"found-dead">): void {
  const { lane, now } = change;
  if (lane.end || lane.started !== started) return;
  const crashed = lane.pid !== undefined && !lane.released && isWatched(lane);
  const wasMeant = !abruptly || lane.signalled || hasStopCome(lane, now);
  const isWanted = crashed && !wasMeant && settings?.relaunch && lane.pane && mayAct(lane, settings, now) &&
    now - lastSeen(lane) < DAY_MS;
  const isTooOften = recentRelaunches(lane, now).length >= MOST_RELAUNCHES;
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane).filter((code) => !crashed || code !== "needs-you"));
  lane.end = { at: now, crashed, next: isWanted && !isTooOften ? "relaunch" : undefined };
  if (!crashed || settings?.mode === "off") return;
  if (lane.end.next) report(change, "crashed", REPORTS.relaunching());
  else report(change, "crashed", REPORTS.crashed(lane, isWanted ? "too-often" : undefined));
}

function recentRelaunches({ relaunches = [] }: Lane, now: number): number[] {
  return relaunches.filter((at) => now - at < HOUR_MS);
}

/** Grants the relaunch to one process. */
export function onRelaunching({ lane, now, notes, effects }: Change, { started }: EventOf<"relaunching">): void {
  if (lane.end?.next !== "relaunch" || lane.started !== started) return;
  lane.end.next = "arrival";
  lane.relaunches = [...recentRelaunches(lane, now), now];
  notes.push({ event: "relaunched", reason: "crash", text: "Started Claude Code again, in a new tmux window." });
  effects.push({ type: "granted" });
}

/** The process that was to take the lane's work over has not. */
export function onNotBack(change: Change, { started, why }: EventOf<"not-back">): void {
  const { lane } = change;
  if (!lane.end?.next || lane.started !== started) return;
  lane.end = { at: lane.end.at, crashed: true };
  dismiss(change, "crashed");
  report(change, "crashed", REPORTS.crashed(lane, why));
}

/** The process lives, though it was taken for dead. */
export function onFoundAlive(change: Change): void {
  change.lane.end = undefined;
  closeAt(change, "alive");
}

/** Whether `prompt` starts the very loop or goal that a dead lane left unfinished, and not too long ago. */
export function startsWorkOf(dead: Lane, prompt: string, now: number): boolean {
  const words = (text = ""): string => text.trim().replace(/\s+/g, " ").normalize();
  const starts = hasLoop(dead) ? [dead.loopPrompt, dead.roundPrompt] : [];
  if (dead.goal !== undefined) starts.push(`/goal ${dead.goal}`);
  const isRecent = now - Math.max(dead.stopAt, dead.promptAt) < UNFINISHED_MS;
  return isRecent && !hasStopCome(dead, now) && starts.map(words).includes(words(prompt));
}

/** A new process wants this dead lane's work. Only the first to say so may continue it. */
export function onTakenOver({ lane, now, effects }: Change, { started }: EventOf<"taken-over">): void {
  if (lane.end?.resumed || lane.started !== started) return;
  lane.end = { ...lane.end ?? { at: now, crashed: !lane.released }, next: undefined, resumed: true };
  effects.push({ type: "granted" });
}

/** A dead lane's own handoff has gone to the archive, where whoever takes its work over will find it. */
export function onHandoffArchived({ lane, notes }: Change, { started, handoff }: EventOf<"handoff-archived">): void {
  if (lane.started === started) lane.lastHandoff = handoff;
  notes.push({ event: "archived", reason: "exit", text: "Kept an unused handoff.", handoff: handoff.archived });
}

/** Gives the lane's context its briefing, which stays with the lane until the context has had a turn. */
export function brief({ lane, effects }: Change, { briefing, handoff }: Briefed): void {
  lane.briefing = briefing;
  lane.lastHandoff = handoff;
  lane.named = handoff?.archived ? [handoff.archived] : [];
  effects.push({ type: "brief-model", text: briefing.text });
}

/** Someone has started a dead lane's loop or goal again in a new session. That prompt sets the work going. */
export function onStartedAnew(change: Change, { dead, briefed }: EventOf<"started-anew">): void {
  const text = `Took the unfinished work of lane ${dead.key} over, and briefed this session.`;
  change.notes.push({
    event: "start",
    reason: "take-over",
    text,
    resumes: dead.key,
    handoff: briefed.handoff?.archived,
  });
  takeRecord(change, dead);
  brief(change, briefed);
}

/** Continues a dead lane's session. Its crons come back however it ended; its round and its goal only after a crash. */
export function takeOver(change: Change, resumed: Resumed): void {
  const { lane, now } = change;
  const { end } = resumed.lane;
  takeRecord(change, resumed.lane);
  takeContext(change, resumed);
  if (resumed.moved) return takeRunningWork(change, resumed);
  takeCrons(change, resumed);
  takeDeletedCrons(change, resumed);
  const isRecentCrash = !end || (end.crashed && now - end.at < DAY_MS);
  // A stop must know of all the work, to end it.
  if (!isRecentCrash && !hasStopCome(lane, now)) return leaveWork(change, resumed.lane);
  takeRound(change, resumed);
  takeGoal(change, resumed);
  takeJob(change, resumed);
}

/** Starts nothing again. Whoever was told of the crash expects the work back, and is told that it is not. */
function leaveWork(change: Change, dead: Lane): void {
  const { lane, now } = change;
  if (dead.goalState !== "lost") lane.idleGoal ??= dead.goal;
  const work = hasLoop(dead) ? "round" : lane.idleGoal !== undefined && "goal";
  const isMissed = dead.reports.crashed && !hasLoop(lane) && !isPaused(lane, now);
  if (work && isMissed) report(change, "not-restarted", REPORTS.notRestarted(work, "too-old"));
}

/** A session that moves to the background goes on as it was. */
function takeRunningWork(change: Change, { lane: dead, scheduling }: Resumed): void {
  const { lane, now } = change;
  lane.loop = dead.loop;
  lane.goal = dead.goal;
  lane.outage = dead.outage;
  lane.vanishedAt = dead.vanishedAt;
  lane.stopAt = now;
  setCrons(lane, cronsAfter(dead, scheduling), now);
}

/** Claude Code restores the crons that the mod has deleted for a stop, so they are deleted again. */
function takeDeletedCrons({ lane, now }: Change, { lane: dead }: Resumed): void {
  const wanted = [...lane.crons, ...lane.lostCrons ?? []];
  const isBack = (cron: Cron): boolean => cron.session === lane.session && isStanding(cron, now);
  const crons = dead.deleted?.crons.filter(isBack) ?? [];
  const unwanted = crons.filter((cron) => !wanted.some((other) => isSameCron(cron, other)));
  if (crons.length > 0) lane.deleted = unwanted.length > 0 ? { crons: unwanted, areBack: true } : { crons };
}

/** A watched job that the crash has cut off is to be finished. */
function takeJob({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  const wasCutOff = dead.inJob && dead.busy && !dead.inRound && dead.asks === 0 && !scheduling.interrupted;
  if (!(wasCutOff || dead.outage?.job) || lane.goal !== undefined) return;
  lane.inJob = true;
  lane.outage = { ...lane.outage ?? restartOf(undefined, now), job: true };
}

function takeRecord(change: Change, dead: Lane): void {
  const { lane } = change;
  lane.clears = [...dead.clears];
  lane.history = [...dead.history];
  lane.lastHandoff = dead.lastHandoff;
  lane.rescuedAt = dead.rescuedAt;
  lane.relaunches = dead.relaunches?.slice();
  lane.queue = [...dead.queue ?? [], ...lane.queue ?? []];
  lane.halt ??= dead.halt && { ...dead.halt, crons: [...dead.halt.crons] };
  lane.reports.crashed = dead.reports.crashed;
  if (dead.reports["needs-you"]) lane.reports["needs-you"] = dead.reports["needs-you"];
  closeAt(change, "alive");
}

function takeContext({ lane, now }: Change, { lane: dead }: Resumed): void {
  lane.name ??= dead.name;
  lane.pausedUntil = dead.pausedUntil;
  lane.pausedAt = dead.pausedAt;
  lane.startedByClear = dead.startedByClear;
  lane.firstTokens = dead.firstTokens;
  lane.named = [...dead.named];
  lane.idleGoal = dead.idleGoal;
  // It may not have reached the disk. The next prompt's hook gives it only if it has not.
  if (dead.session === lane.session) lane.briefing = dead.briefing;
  lane.loopPrompt = dead.loopPrompt;
  lane.roundPrompt = dead.roundPrompt;
  // Until it is shown to go on, a loop that the dead lane had has ended, and gets no prompt after a clear.
  if (dead.loop === "running" || dead.loop === "ended") {
    lane.loop = "ended";
    lane.loopEnd = dead.loop === "ended" ? dead.loopEnd : { at: now, onPurpose: false };
    lane.directiveAt = dead.directiveAt;
  }
}

/** Claude Code restores the crons that were made in the resumed session. Those of earlier sessions are ours to. */
function takeCrons({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  const stands = (cron: Cron): boolean => {
    if (cron.wakeUp || cron.prompt === undefined || isDeleted(cron, scheduling)) return false;
    return isStanding(cron, now);
  };
  const crons = [...cronsAfter(dead, scheduling), ...dead.lostCrons ?? []].filter(stands).map((cron) => {
    const comesBack = cron.durable || scheduling.made.includes(cron);
    return comesBack ? { ...cron, session: lane.session } : { ...cron, id: undefined };
  });
  setCrons(lane, crons.filter((cron) => cron.session === lane.session), now);
  lane.lostCrons = crons.filter((cron) => cron.session !== lane.session);
  if (crons.some((cron) => isOfLoop(lane, cron))) lane.loop = "running";
}

/** Claude Code never restores a wake-up, so a self-paced loop needs a round from us. */
function takeRound({ lane, now }: Change, { lane: dead, scheduling }: Resumed): void {
  const wasInRound = Boolean(dead.inRound || dead.leftInRound);
  // A round that a clear has cut off leaves its own wake-up on the list, so that it counts as late.
  const isSpent = (cron: Cron): boolean => wasInRound && Boolean(cron.wakeUp) && (cron.at ?? Infinity) <= dead.promptAt;
  const crons = cronsAfter(dead, scheduling).filter((cron) => !isSpent(cron));
  const fate = fateOfRound(dead, crons, scheduling, wasInRound || dead.outage?.stopped === "round");
  const wasWaiting = crons.some((cron) => cron.wakeUp && isOfLoop(dead, cron));
  if (fate === "ended") return;
  if (fate === "goes-on" && !wasWaiting) {
    lane.vanishedAt = dead.vanishedAt;
    return;
  }
  lane.loop = "running";
  // Whoever interrupted the round may have meant to end the loop, so that is only reported.
  if (fate === "interrupted" || (dead.leftInRound && !wasWaiting)) lane.vanishedAt = now;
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
