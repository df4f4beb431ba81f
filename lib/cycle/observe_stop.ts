/** Gathers the facts of a Stop. Most Stops need only the transcript's tail; the rest is read when needed. */
import { isOver, readHandoff } from "../core/checks.ts";
import { type Json, makeDir, newId, replaceFile, stat } from "../core/runtime.ts";
import { awaitUsage, firstTokens, type Usage } from "../core/transcript.ts";
import { laneDir, ownHandoff } from "../base/paths.ts";
import type { Settings } from "../config/settings.ts";
import { CERTAIN_CHARACTERS, type Cron, cronOf, isListedAs, isPromptOf } from "../claude/cron.ts";
import { durableCrons, hasOtherStopHooks } from "../claude/own_files.ts";
import { endOf, hasQueuedPrompt, hasToolSucceeded, readGoal, readScheduling, readTurn } from "../claude/turn.ts";
import type { StopFacts } from "../lane/events.ts";
import { asksSince, inScope } from "../lane/lane.ts";
import { unsettledSince } from "../lane/schedule.ts";
import { findHandoffs, handoffPlaces, needIn, taggedHandoff } from "../state/handoffs.ts";
import { meansOf } from "../drivers/mod.ts";
import { type Hook, measureLane } from "./run_hook.ts";

/** The facts of a Stop. */
export async function observeStop(hook: Hook, settings: Settings): Promise<StopFacts> {
  const { dirs, input, place, lane } = hook;
  // A turn that was continued may end in the same words as it did at its last Stop.
  const notBefore = Math.max(lane.promptAt, lane.askedAt, input.continued ? lane.stopAt : 0);
  const usage = await awaitUsage(place.transcript, input.lastMessage, notBefore);
  const { reading, memory } = measureLane(lane, place, usage, settings, input.window);
  const facts: StopFacts = {
    id: newId(),
    settings,
    reading,
    memory,
    means: meansOf(dirs, { ...lane, ...place }),
    live: place.started !== undefined,
    cwd: input.cwd,
    continued: input.continued,
    transcript: transcriptState(place.transcript, usage),
    position: endOf(place.transcript),
    tasks: input.backgroundTasks,
    crons: listedCrons(hook),
    seenAt: 0,
    queued: false,
    handoffs: [],
    otherStopHooks: false,
  };

  const over = isOver(reading, settings.threshold) || (lane.forced && reading.tokens !== null);
  const inDoubt = facts.crons !== undefined && isScheduleInDoubt(hook, facts.crons);
  if (over || input.continued || lane.goal !== undefined) facts.goal = readGoal(place.transcript);
  if (facts.goal && !facts.goal.end) facts.toolSucceeded = hasToolSucceeded(place.transcript, lane.stopAt);
  if (inDoubt) {
    const scheduling = readScheduling(place.transcript, place.session, unsettledSince(lane));
    facts.scheduling = scheduling;
    facts.crons = facts.crons?.map((cron) => withWholePrompt(cron, scheduling.made));
  }
  if (inScope(lane, settings) || lane.inJob) facts.needsYou = readNeed(hook);
  if (!over && !inDoubt) return facts;

  const turn = readTurn(place.transcript);
  facts.seenAt = turn.seenAt;
  facts.queued = hasQueuedPrompt(turn);
  if (!over) return facts;

  const wasAsked = settings.mode === "on" && !facts.queued && asksSince(lane, turn.seenAt) > 0;
  if (wasAsked) keepTaggedHandoff(hook);
  if (wasAsked) facts.needsYou = readNeed(hook);
  facts.handoffs = findHandoffs(dirs, place, turn);
  facts.firstTokens = lane.startedByClear ? lane.firstTokens ?? firstTokens(place.transcript) : undefined;
  facts.otherStopHooks = hasOtherStopHooks(place.claudeDir, place.project);
  return facts;
}

/** Whether the handoff that this turn has written says that it needs the user; undefined if it has written none. */
function readNeed({ dirs, place, lane }: Hook): boolean | undefined {
  const places = handoffPlaces(dirs, place);
  const path = places.find((path) => (stat(path)?.mtime ?? -1) >= lane.promptAt);
  if (!path) return;
  const handoff = path === places[0]
    ? readHandoff(path)
    : findHandoffs(dirs, place, readTurn(place.transcript)).find((found) => found.path === path && !found.foreign);
  if (handoff && !handoff.flaw) return needIn(handoff.text) !== undefined;
}

function transcriptState(path: string, usage: Usage): StopFacts["transcript"] {
  if (usage.blank) return "no-usage";
  return usage.reply || stat(path) ? "measured" : "missing";
}

/** The Stop's wake-ups and crons, with what the lane already knows of each. */
function listedCrons({ input, lane, place }: Hook): Cron[] | undefined {
  if (!input.crons) return;
  const since = lane.promptAt || Date.now();
  const isOwn = ({ id, createdByPid }: Json): boolean =>
    createdByPid === place.pid || lane.crons.some((known) => known.durable && known.id === id);
  const durable = durableCrons(place.project).filter(isOwn)
    .map((task) => ({ ...cronOf({ ...task, schedule: task.cron }, place.session, since), durable: true }));
  return [...input.crons.map((entry) => cronOf(entry, place.session, since)), ...durable].map((cron) => {
    const known = lane.crons.find((known) => isListedAs(known, cron));
    if (!known) return cron;
    return { ...known, id: cron.id, at: cron.recurring ? cron.at : known.at ?? cron.at };
  });
}

/** Whether the list leaves open what the model did: something has gone from it, or a new entry is not whole. */
function isScheduleInDoubt({ lane }: Hook, crons: Cron[]): boolean {
  const hasWakeUp = crons.some((cron) => cron.wakeUp);
  const expectedWakeUp = lane.inRound || lane.outage || lane.told?.includes("schedule");
  const hasGone = lane.crons.some((known) => known.wakeUp ? !hasWakeUp : !crons.some((cron) => cron.id === known.id));
  const isUnclear = (cron: Cron): boolean =>
    !lane.crons.some((known) => known.id === cron.id) &&
    ((cron.prompt?.length ?? 0) > CERTAIN_CHARACTERS || (!cron.recurring && !cron.wakeUp));
  return Boolean(expectedWakeUp && !hasWakeUp) || hasGone || crons.some(isUnclear);
}

/** A listed entry, with what only the call that made it shows. */
function withWholePrompt(cron: Cron, made: Cron[]): Cron {
  const call = made.find((call) => call.id ? call.id === cron.id : isPromptOf(call, cron.prompt) && !cron.recurring);
  return call ? { ...cron, prompt: call.prompt, wakeUp: cron.wakeUp || call.wakeUp } : cron;
}

/** A handoff that the model gave in its reply becomes the lane's own file, like any other. */
function keepTaggedHandoff({ dirs, place, input }: Hook): void {
  const text = taggedHandoff(input.lastMessage);
  if (!text) return;
  makeDir(laneDir(dirs, place.key));
  replaceFile(ownHandoff(dirs, place.key), text);
}
