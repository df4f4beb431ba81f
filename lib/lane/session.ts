/** How a lane's sessions and its process begin and end, and what the command line does to it. */
import { durationText, readingText } from "../base/format.ts";
import type { Cron } from "../claude/cron.ts";
import type { Settings } from "../config/settings.ts";
import type { Change, EventOf, Resumed } from "./events.ts";
import { OWN_PROMPTS } from "./jobs.ts";
import { isPaused, isUnattended, type LaneState, newSession, type Place } from "./lane.ts";
import { dismiss, openReports, recover, report, STALLS } from "./reports.ts";
import { cancelPending } from "./request.ts";
import { setCrons } from "./schedule.ts";
import { REPORTS } from "./sentences.ts";

const DAY_MS = 86_400_000;

/** Brings a lane to the place of a hook's event. What belongs to the process outlives its sessions. */
export function enter(lane: LaneState, place: Place): void {
  if (lane.session !== place.session) {
    lane.previous = lane.session;
    lane.memory.searched = 0;
    Object.assign(lane, newSession());
  }
  Object.assign(lane, { ...place, started: place.started ?? lane.started } satisfies Place);
  lane.released = undefined;
}

/** A session has begun, and not by a clear that we requested. */
export function onSessionStart(change: Change, event: EventOf<"session-started">): void {
  const { lane, notes } = change;
  const { source, place, archived, resumes } = event;
  if (source === "clear" && lane.briefing !== undefined && lane.session !== place.session) {
    return passBriefingOn(change, place, lane.briefing);
  }
  cancelPending(change, "context");
  enter(lane, place);
  lane.reading = undefined;
  lane.end = undefined;
  // What an earlier process scheduled in this transcript is not this one's.
  if (source === "resume") lane.stopAt = change.now;
  if (event.chosen) lane.memory.chosen = event.chosen;
  const text = source === "clear" ? "A /clear with no request open: nothing injected." : `Session start (${source}).`;
  notes.push({ event: "start", reason: source, text, resumes: resumes?.lane.key });
  if (archived) notes.push({ event: "archived", reason: source, text: "Kept an unused handoff.", handoff: archived });
  if (resumes) takeOver(change, resumes);
}

/** Our new session was cleared again before its first turn, as by a clear script of the user's. */
function passBriefingOn({ lane, notes, effects }: Change, place: Place, briefing: string): void {
  const { pendingPrompt, goal } = lane;
  enter(lane, place);
  lane.startedByClear = true;
  lane.briefing = briefing;
  lane.pendingPrompt = pendingPrompt;
  lane.goal = goal;
  lane.goalState = goal === undefined ? undefined : "lost";
  notes.push({ event: "start", reason: "clear", text: "Cleared again before the first turn: passed the handoff on." });
  effects.push({ type: "brief-model", text: briefing });
}

/** SessionStart has reported the clear of the open request. */
export function onCleared(change: Change, { place, archived, briefing, goal }: EventOf<"cleared">): void {
  const { lane, now, notes, effects } = change;
  const handoff = lane.request?.handoff;
  if (!handoff) return;
  const size = lane.reading ? ` at ${readingText(lane.reading)}` : "";
  notes.push({ event: "cleared", reason: "confirmed", text: `Cleared${size}.`, handoff: archived });
  dismiss(change, "compaction", "idle-compaction", "fused", "damaged");
  recover(change, ...openReports(lane).filter((code) => !STALLS.includes(code)));

  enter(lane, place);
  Object.assign(lane, newSession());
  lane.startedByClear = true;
  lane.briefing = briefing;
  lane.used = { path: handoff.path, at: handoff.at };
  lane.clears = [...lane.clears.filter((at) => now - at < DAY_MS), now];
  effects.push({ type: "brief-model", text: briefing });

  // A loop starts the next turn by itself. Other work needs a prompt, unless the loop's end was the last of it.
  const directiveAfterLoop = lane.loop === "ended" && (lane.directiveAt ?? 0) > (lane.loopEnd?.at ?? Infinity);
  if (goal !== undefined) {
    lane.goal = goal;
    lane.goalState = "lost";
  } else if (lane.loop === "never" || directiveAfterLoop) {
    lane.pendingPrompt = { text: OWN_PROMPTS.nextStep, at: now };
  }
}

/** Continues a dead lane in the process that has resumed its session. */
function takeOver(change: Change, { lane: dead, scheduling }: Resumed): void {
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
  lane.reports = { ...lane.reports, ...dead.reports.crashed && { crashed: dead.reports.crashed } };
  recover(change, "crashed");

  // Claude Code restores the crons that were made in this session, and never a wake-up.
  const stands = (cron: Cron): boolean =>
    !cron.wakeUp && cron.prompt !== undefined && !scheduling.deleted.includes(cron.id ?? "") &&
    now < ((cron.recurring ? cron.expiresAt : cron.at) ?? Infinity);
  const crons = [...dead.crons, ...dead.lostCrons ?? []].filter(stands).map((cron) => ({ ...cron, id: undefined }));
  const madeHere = scheduling.made.filter(stands).map((cron) => ({ ...cron, session: lane.session }));
  setCrons(lane, [...crons.filter((cron) => cron.session === lane.session), ...madeHere], now);
  lane.lostCrons = crons.filter((cron) => cron.session !== lane.session);
  if (crons.length + madeHere.length > 0) lane.loop = "running";

  const crashed = dead.end === undefined || (dead.end.crashed && now - dead.end.at < DAY_MS);
  if (!crashed) return;
  const hadRound = dead.crons.some((cron) => cron.wakeUp) || (dead.inRound && madeHere.length === 0) ||
    dead.outage?.stopped === "round";
  const restart = { cause: "restart", error: "a restart", since: now, tries: 0, nextAt: now } as const;
  lane.goal = dead.goal;
  if (dead.goalState === "lost") lane.goalState = "lost";
  const wasWaiting = [...dead.crons, ...scheduling.made].some((cron) =>
    cron.wakeUp && !scheduling.fired.includes(cron.id ?? "")
  );
  const wantsRound = hadRound && !scheduling.stopped && (wasWaiting || scheduling.deleted.length === 0);
  if (wantsRound) lane.loop = "running";
  // Whoever interrupted the round may have meant to end the loop, so that is only reported.
  if (wantsRound && scheduling.interrupted && !wasWaiting) lane.vanishedAt = now;
  else if (wantsRound) lane.outage = { ...restart, stopped: "round" };
  const goalWasAtWork = lane.goal !== undefined && !lane.goalState && (dead.busy || !scheduling.interrupted);
  if (!lane.outage && goalWasAtWork) lane.outage = { ...restart, stopped: "goal" };
}

/** A session is being cleared, or someone has closed Claude Code. */
export function onSessionEnd(change: Change, reason: "clear" | "exit"): void {
  const { lane, now, notes } = change;
  if (reason === "clear") {
    lane.endingAt = now;
    return;
  }
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane));
  lane.end = { at: now, crashed: false };
  notes.push({ event: "exit", reason, text: "Claude Code was closed." });
}

/** The lane's process is gone. If it said no goodbye and had work to do, that is a crash. */
export function onFoundDead(change: Change, settings?: Settings): void {
  const { lane, now } = change;
  if (lane.end) return;
  // A lane that no worker of this version has watched may have had no SessionEnd hook to say goodbye with.
  const crashed = isUnattended(lane) && lane.workerProcess !== undefined && !lane.released;
  cancelPending(change, "exit");
  dismiss(change, ...openReports(lane));
  lane.end = { at: now, crashed };
  if (crashed && settings?.mode !== "off") report(change, "crashed", REPORTS.crashed(lane.session));
}

/** A new process has resumed this dead lane's session. Only the first to say so may continue it. */
export function onTakenOver({ lane, now, effects }: Change): void {
  if (lane.end?.resumed) return;
  lane.end = { ...lane.end ?? { at: now, crashed: lane.workerProcess !== undefined && !lane.released }, resumed: true };
  effects.push({ type: "granted" });
}

/** Names the lane's worker, unless another process has named one first. */
export function onWorkerNamed({ lane, effects }: Change, { id, replaces, pid, copy }: EventOf<"worker-named">): void {
  if (lane.worker !== replaces) return;
  lane.worker = id;
  lane.workerProcess = { pid, copy };
  effects.push({ type: "granted" });
}

/** `next-cycle pause`; with no `ms`, until `resume`. */
export function onPause(change: Change, ms?: number): void {
  const { lane, now, notes } = change;
  lane.pausedUntil = ms ? now + ms : Number.MAX_SAFE_INTEGER;
  lane.forced = false;
  cancelPending(change, "paused");
  dismiss(change, ...openReports(lane));
  const text = ms ? `Paused for ${durationText(ms)}.` : "Paused until `next-cycle resume`.";
  notes.push({ event: "paused", reason: "command", text });
}

/** `next-cycle resume`. */
export function onResume({ lane, now, notes }: Change): void {
  notes.push({ event: "resumed", reason: "command", text: isPaused(lane, now) ? "Resumed." : "It was not paused." });
  lane.pausedUntil = undefined;
}

/** next-cycle is being uninstalled. With the hooks gone, a clear would come with no handoff after it. */
export function onRelease(change: Change): void {
  const { lane } = change;
  cancelPending(change, "uninstall");
  lane.released = true;
  // The worker's last job is a goal that we have paused, or that our clear has removed.
  if (!lane.goalState) lane.worker = undefined;
}
