/** What happens to a lane between two Stops. */
import { isOver, limitOf } from "../core/checks.ts";
import type { Reading } from "../core/window.ts";
import { readingText, thresholdText } from "../base/format.ts";
import type { Sentence } from "../base/remedy.ts";
import type { Settings } from "../config/settings.ts";
import { isPromptOf } from "../claude/cron.ts";
import type { GoalStatus } from "../claude/turn.ts";
import { commandOf, gistOf, isTaskEvent } from "../claude/words.ts";
import { takeBack } from "./attempts.ts";
import type { Change, EventOf } from "./events.ts";
import { landJob } from "./jobs.ts";
import { beginTurn, endTurn, inScope, isHalting, type Lane, mayAct } from "./lane.ts";
import { OWN_PROMPTS } from "./wording.ts";
import { closeAt, dismiss, report } from "./reports.ts";
import { cancelPending, clearObstacle, withdraw } from "./request.ts";
import { goalEnding, REPORTS } from "./sentences.ts";

/** The mid-turn notice comes at this multiple of the threshold: by default 345k, ahead of compaction at 380k. */
const FAR_PAST = 1.15;
/** A round may grow this much more than the largest of the last few. */
const GROWTH_MARGIN = 1.5;
const RECENT_ROUNDS = 8;
/** A round's growth, as a share of the threshold, until the lane has shown its own. */
const GUESSED_GROWTH = 0.25;

/** A prompt was typed, or a wake-up fired. It runs at once, so nothing of ours may come before it. */
export function onPrompt(change: Change, { prompt, settings, reading }: EventOf<"prompted">): void {
  const { lane, now, effects } = change;
  // A goal of ours that is only queued may yet be taken back. It is set once its row is there.
  const isQueuedGoal = lane.goalState === "lost" && lane.busy;
  const isSent = lane.attempt?.job.kind === "send";
  const ours = settleAttempt(change, prompt);
  const { name, args } = commandOf(prompt);
  const isScheduled = lane.crons.some((cron) => isPromptOf(cron, prompt));
  const isEvent = isTaskEvent(prompt);

  withdraw(change, "prompt");
  clearObstacle(lane);
  lane.byEvent = (isEvent && (!lane.busy || lane.byEvent)) || undefined;
  lane.wrappingUp = (prompt === OWN_PROMPTS.writeNow && lane.continuedByOther) || undefined;
  beginTurn(lane, now);
  if (isSent || settings?.scope === "all") lane.inJob = true;
  lane.failedDrivers = lane.failedDrivers?.filter(({ failure }) => failure !== "mod-refused");
  // Whoever starts other work wants it to run. A wake-up that Claude Code has armed by itself is on no list.
  const startsWork = (name === "loop" && prompt !== lane.roundPrompt) || name === "goal";
  if (startsWork && !ours && !isScheduled && isHalting(lane, now)) {
    lane.halt = undefined;
    dismiss(change, "not-stopped");
  }
  lane.pendingPrompt = undefined;
  if (lane.goalState === "held") lane.goalState = undefined;
  if (name === "loop") {
    if (!ours && !isScheduled) lane.loopPrompt = prompt;
    lane.loop = "running";
    lane.inRound = true;
    lane.leftInRound = undefined;
    lane.roundPrompt = prompt;
    // A loop that someone starts after we gave up gets its tries anew.
    if (!ours && lane.outage && lane.reports["gave-up"]) {
      lane.outage = undefined;
      dismiss(change, "gave-up", "api-error");
    }
  } else if (name === "goal" && args) {
    lane.goal = args;
    lane.goalState = isQueuedGoal ? "lost" : undefined;
    lane.barrenStops = undefined;
  } else if (!ours && !isScheduled && !isEvent) lane.directiveAt = now;
  if (isScheduled) closeAt(change, "round");
  closeAt(change, "prompt");

  const isWork = !isEvent && prompt !== OWN_PROMPTS.endLoop;
  if (settings && reading && isWork && isTold(lane, settings, now) && wantsHandoff(lane, settings, reading)) {
    effects.push({ type: "tell-model", what: "round" });
  }
}

/** Follows the transcript's newest word on the goal. */
export function followGoal(change: Change, status?: GoalStatus): void {
  const { lane, notes } = change;
  // The removal that our own clear has made may be written in the new session.
  if (!status || (lane.goalState === "lost" && status.end === "removed")) return;
  const hadGoal = lane.goal !== undefined;
  if (lane.goalState === "lost" || status.end) lane.goalState = undefined;
  lane.goal = status.end ? undefined : status.condition;
  if (!status.end || !hadGoal) return;
  const [reason, text] = goalEnding(status.end, isHalting(lane, change.now));
  notes.push({ event: "ended", reason, text });
  if (status.end === "given-up") report(change, "gave-up", REPORTS.goalGivenUp());
}

/** Settles what a driver has sent, if this prompt is it. True if the prompt is ours. */
function settleAttempt(change: Change, prompt: string): boolean {
  const { lane } = change;
  const { attempt } = lane;
  if (!attempt) return false;
  const got = gistOf(prompt);
  const sent = gistOf(attempt.job.text);
  // What `send` gives is the user's, and counts as given only once the transcript has it.
  if (attempt.job.kind === "send") {
    if (attempt.driver === "tmux" && got !== sent && got.endsWith(sent)) report(change, "fused", REPORTS.fused());
    // The input box turns the path of an image into the image.
    if (!got.endsWith(sent) && !got.includes("[Image#")) attempt.overtaken = true;
    return false;
  }
  if (got === sent && attempt.job.kind !== "clear") {
    landJob(change);
    return true;
  }
  attempt.overtaken = true;
  const isFused = attempt.driver === "tmux" && sent !== "/clear" && got.includes(sent);
  if (isFused) {
    takeBack(change, attempt.job);
    report(change, "fused", REPORTS.fused());
  }
  return false;
}

/** Whether the model is told about handoffs at all. */
function isTold(lane: Lane, settings: Settings, now: number): boolean {
  return mayAct(lane, settings, now) && (lane.forced || inScope(lane, settings));
}

/** Whether this round is to write a handoff: always, or if it may reach the threshold by how the lane has grown. */
function wantsHandoff(lane: Lane, settings: Settings, reading: Reading): boolean {
  if (settings.handoffWhen === "always" || lane.forced || lane.dueSince !== undefined) return true;
  // Only a new handoff can show that the need is met.
  if (lane.reports["needs-you"]) return true;
  const recent = lane.history.slice(-RECENT_ROUNDS - 1);
  const steps = recent.slice(1).map((share, index) => share - (recent[index] ?? 0)).filter((step) => step >= 0);
  const growth = steps.length > 0 ? Math.max(...steps) : GUESSED_GROWTH;
  const share = (reading.tokens ?? 0) / limitOf(settings.threshold, reading.window);
  return share + growth * GROWTH_MARGIN >= 1;
}

/** A batch of tool calls has ended. A turn that has run far past the threshold is told to wrap up, once. */
export function onToolBatch(change: Change, { settings, reading, repliedAt }: EventOf<"tools-ran">): void {
  const { lane, now, notes, effects } = change;
  // This hook runs in the background, and may come after its turn's Stop.
  if (reading.tokens === null || (repliedAt > 0 && repliedAt < lane.stopAt)) return;
  lane.reading = reading;
  lane.briefing = undefined;
  const far = reading.tokens >= limitOf(settings.threshold, reading.window) * FAR_PAST;
  if (!far || lane.asks > 0 || lane.told?.includes("notice") || !isTold(lane, settings, now)) return;
  lane.told = [...lane.told ?? [], "notice"];
  notes.push({ event: "notice", reason: "long-turn", text: `${readingText(reading)} in mid-turn: asked to wrap up.` });
  effects.push({ type: "tell-model", what: "notice" });
}

/** Claude Code compacts by itself. Below the threshold, that means that the threshold can never fire. */
export function onCompacting(change: Change, { settings, reading, prompted }: EventOf<"compacting">): void {
  const { lane } = change;
  const { tokens } = reading;
  if (settings.mode === "off" || tokens === null || isOver(reading, settings.threshold)) return;
  if (!lane.busy && !prompted) {
    report(change, "idle-compaction", REPORTS.idleCompaction(readingText(reading)));
    return;
  }
  const lower = Math.max(1000, Math.floor(tokens * 0.8 / 1000) * 1000);
  report(change, "compaction", REPORTS.compaction(readingText(reading), thresholdText(settings.threshold), lower));
}

/** A hook or the worker could not do its work, and has decided nothing. */
export function onFault(change: Change, fault: Sentence, atStop: boolean): void {
  const { lane, now, notes } = change;
  cancelPending(change, "fault");
  if (atStop) {
    endTurn(lane);
    lane.inJob = undefined;
    lane.stopAt = now;
    // What this turn scheduled is unknown, so no round can be said to be late.
    lane.wakeAt = undefined;
  }
  const open = lane.reports.fault;
  if (atStop || (open && open.text !== fault.text)) {
    notes.push({ event: "fault", action: atStop ? "pass" : undefined, reason: "fault", ...fault });
  }
  if (open) lane.reports.fault = fault;
  report(change, "fault", fault);
}
