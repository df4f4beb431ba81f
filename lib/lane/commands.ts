/** What the command line does to a lane: send, stop, pause and resume. */
import { clockText, durationText } from "../base/format.ts";
import { sentence } from "../base/remedy.ts";
import { isStanding } from "../claude/cron.ts";
import type { Change, EventOf } from "./events.ts";
import {
  type Halt,
  hasLoop,
  isHalting,
  isPaused,
  isUnattended,
  type LaneState,
  type Queued,
  wakeGoal,
} from "./lane.ts";
import { closeAt, dismiss, isStall, openReports, recover, report } from "./reports.ts";
import { cancelPending } from "./request.ts";
import { setCrons, settleLoop } from "./schedule.ts";
import { ENDINGS, PAUSED, REPORTS, STOPPED } from "./sentences.ts";

/** A model that has not ended the loop is asked again after this long. */
const ASK_AGAIN_MS = 1_800_000;

/** `next-cycle send`. */
export function onQueued({ lane, now, notes }: Change, { id, text }: Pick<Queued, "id" | "text">): void {
  lane.queue = [...lane.queue ?? [], { id, at: now, text }];
  notes.push({ event: "queued", reason: "send", text: "A prompt was queued." });
}

/** The model has had a prompt that was queued. */
export function onGiven(change: Change, id: string): void {
  const { lane, notes } = change;
  if (lane.queue?.[0]?.id !== id) return;
  lane.queue.shift();
  if (lane.attempt?.job.id === id) landed(change);
  notes.push({ event: "given", reason: "send", text: "The model has had the prompt that was queued." });
}

/** `next-cycle stop`, in `ms` from now. */
export function onStopCommanded(change: Change, { ms }: EventOf<"stop-commanded">): void {
  const { lane, now, notes } = change;
  const { halt } = lane;
  const tell = (text: string) => notes.push({ event: "halt", reason: "command", text });
  if (ms === "never") {
    if (halt?.phase !== "set") return void tell("No stop was still to come.");
    lane.halt = undefined;
    return void tell("The stop is taken back.");
  }
  if (halt?.phase === "done") return void tell("It is stopped already.");
  if (halt?.phase === "asked") {
    Object.assign(halt, { phase: "ending", tryAt: now });
    dismiss(change, "not-stopped");
  }
  const hasCome = halt && halt.phase !== "set";
  if (hasCome && (!lane.end || ms > 0)) return void tell("It is being stopped.");
  if (!hasCome) lane.halt = { at: now + ms, phase: "set", crons: [] };
  if (ms > 0) return void tell(`It stops in ${durationText(ms)}, at ${clockText(now + ms)}.`);
  if (!lane.end) return void tell("It stops once no turn is under way.");
  lane.end = { at: lane.end.at, crashed: false };
  dismiss(change, ...openReports(lane));
  notes.push({ event: "ended", reason: "stop", text: ENDINGS.crashStopped });
}

/** After every event: once a stop has come and no turn runs, nothing is started again, and what runs is ended. */
export function followHalt(change: Change): void {
  const { lane, now } = change;
  const { halt } = lane;
  // Other work has begun, beside which `resume` would start a second.
  if (halt?.phase === "done" && isUnattended(lane)) lane.halt = undefined;
  if (halt?.phase === "set" && now >= halt.at) halt.phase = "come";
  if (!halt || !isHalting(lane, now) || lane.busy || lane.end) return;
  // What a driver already has may still start work, as a turn may.
  if (halt.phase === "come" && lane.attempt) return;
  if (halt.phase === "come") beginHalt(lane, halt, now);
  forgetRevivals(lane);
  if (lane.attempt?.job.kind === "end-goal" && lane.goal === undefined) landed(change);
  if (halt.phase === "asked") {
    // Only the Stop of a turn lists what is scheduled.
    const isListed = lane.failures === 0 && lane.stopAt >= lane.promptAt;
    const hasComplied = isListed && lane.crons.length === 0;
    if (hasComplied) halt.tryAt = undefined;
    else report(change, "not-stopped", REPORTS.notStopped());
  }
  const isAnyLeft = halt.tryAt !== undefined || lane.goal !== undefined || lane.deleted?.areBack;
  if (!isAnyLeft) finishHalt(change, halt);
}

function landed(change: Change): void {
  change.lane.attempt = undefined;
  closeAt(change, "job-landed");
}

/** Notes what `resume` is to start again. */
function beginHalt(lane: LaneState, halt: Halt, now: number): void {
  const scheduled = [...lane.crons, ...lane.lostCrons ?? []];
  const isSelfPaced = scheduled.some((cron) => cron.wakeUp) || !scheduled.some((cron) => cron.recurring);
  halt.phase = "ending";
  halt.round = hasLoop(lane) && isSelfPaced ? lane.roundPrompt ?? "/loop" : undefined;
  halt.crons = scheduled.filter((cron) => !cron.wakeUp && cron.prompt !== undefined);
  wakeGoal(lane);
  halt.goal = lane.goal;
  // A loop that has only fallen silent may yet be woken: late, or by a wake-up that Claude Code has armed itself.
  const mayWake = hasLoop(lane) || lane.loopEnd?.onPurpose === false;
  if (mayWake || lane.crons.length > 0) halt.tryAt = now;
}

function forgetRevivals(lane: LaneState): void {
  if (lane.outage?.job) lane.inJob = undefined;
  if (lane.outage) Object.assign(lane.outage, { stopped: undefined, job: undefined, nextAt: undefined });
  if (lane.goalState === "lost") lane.goal = undefined;
  if (lane.goal === undefined) lane.goalState = undefined;
  lane.lostCrons = undefined;
  lane.inRound = undefined;
  lane.vanishedAt = undefined;
  lane.pendingPrompt = undefined;
}

/** The mod has ended the loop and found nothing scheduled after that; or the model has been asked to end it. */
export function onLoopEndLanded({ lane, now }: Change, byMod: boolean): void {
  const { halt } = lane;
  if (!halt) return;
  halt.phase = byMod ? "ending" : "asked";
  halt.tryAt = byMod ? undefined : now + ASK_AGAIN_MS;
  if (!byMod) return;
  const crons = [...lane.deleted?.crons ?? [], ...lane.crons].filter(({ session, wakeUp }) =>
    session === lane.session && !wakeUp
  );
  lane.deleted = crons.length > 0 ? { crons } : undefined;
  setCrons(lane, [], now);
}

function finishHalt(change: Change, halt: Halt): void {
  const { lane, notes } = change;
  const hadWork = halt.round !== undefined || halt.goal !== undefined || halt.crons.length > 0;
  halt.phase = "done";
  if (!hadWork) lane.halt = undefined;
  if (lane.outage?.cause !== "limit") lane.outage = undefined;
  settleLoop(change, "ended");
  recover(change, "not-stopped");
  dismiss(change, ...openReports(lane).filter((code) => isStall(code) && code !== "hooks-gone"));
  const said = hadWork ? STOPPED : sentence("No loop or goal was running.");
  notes.push({ event: "halt", reason: "done", ...said });
}

/** Starts again what a stop has ended. */
function undoHalt(change: Change, { round, crons, goal }: Halt): void {
  const { lane, now, notes } = change;
  const prompts = [round, goal && `/goal ${goal}`].flatMap((text) => text || []);
  lane.halt = undefined;
  lane.queue = [...lane.queue ?? [], ...prompts.map((text, index) => ({ id: `${now}-${index}`, at: now, text }))];
  lane.lostCrons = crons.filter((cron) => isStanding(cron, now)).map((cron) => ({ ...cron, id: undefined }));
  settleLoop(change, "goes-on");
  notes.push({ event: "resumed", reason: "stop", text: "What was stopped is started again." });
}

/** `next-cycle pause`; with no `ms`, until `resume`. */
export function onPause(change: Change, ms?: number): void {
  const { lane, now, notes } = change;
  if (!isPaused(lane, now)) lane.pausedAt = now;
  lane.pausedUntil = ms ? now + ms : Number.MAX_SAFE_INTEGER;
  lane.forced = false;
  cancelPending(change, "paused");
  dismiss(change, ...openReports(lane));
  const said = ms ? sentence(`Paused for ${durationText(ms)}.`) : PAUSED;
  notes.push({ event: "paused", reason: "command", ...said });
}

/** `next-cycle resume` ends a pause, or else a stop. */
export function onResume(change: Change): void {
  const { lane, now, notes } = change;
  if (lane.halt?.phase === "done" && !isPaused(lane, now)) return undoHalt(change, lane.halt);
  notes.push({
    event: "resumed",
    reason: "command",
    text: isPaused(lane, now) ? "Resumed." : "It was neither paused nor stopped.",
  });
  if (isPaused(lane, now)) lane.pausedAt = now;
  lane.pausedUntil = undefined;
  lane.unsaid = undefined;
}

/** next-cycle is being uninstalled. With the hooks gone, a clear would come with no handoff after it. */
export function onRelease(change: Change): void {
  cancelPending(change, "uninstall");
  change.lane.released = true;
}
