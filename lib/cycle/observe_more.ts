/** The facts that cost more than the transcript's tail: the turn, the handoffs, the goal and what was scheduled. */
import { replaceFile } from "../base/files.ts";
import { laneDir, ownHandoff } from "../base/paths.ts";
import { makeDir } from "../base/runtime.ts";
import { type Cron, isPromptOf } from "../claude/cron.ts";
import { readGoal } from "../claude/goal.ts";
import { readScheduling } from "../claude/scheduling.ts";
import { hasOtherStopHooks } from "../claude/our_hooks.ts";
import { hasQueuedPrompt, readTurn } from "../claude/turn.ts";
import { firstTokens } from "../claude/usage.ts";
import type { StopFacts } from "../lane/events.ts";
import { asksSince } from "../lane/lane.ts";
import { findHandoffs, taggedHandoff } from "../state/handoffs.ts";
import type { Hook } from "./run_hook.ts";

/** Adds the facts that a Stop `needs` when it is over the threshold, may have a goal, or its schedule is in doubt. */
export function observeMore(
  hook: Hook,
  basic: StopFacts,
  needs: { over: boolean; goal: boolean; schedule: boolean },
): StopFacts {
  const { dirs, place, lane } = hook;
  const facts = { ...basic };
  if (needs.goal) facts.goal = readGoal(place.transcript)?.condition;
  if (needs.schedule) {
    const scheduling = readScheduling(place.transcript, place.session, lane.stopAt);
    facts.scheduling = scheduling;
    facts.crons = facts.crons?.map((cron) => withWholePrompt(cron, scheduling.made));
  }
  if (!needs.over && !needs.schedule) return facts;

  const turn = readTurn(place.transcript);
  facts.seenAt = turn.seenAt;
  facts.queued = hasQueuedPrompt(turn);
  if (!needs.over) return facts;

  const wasAsked = facts.settings.mode === "on" && !facts.queued && asksSince(lane, turn.seenAt) > 0;
  if (wasAsked) keepTaggedHandoff(hook);
  facts.handoffs = findHandoffs(dirs, place, turn);
  facts.firstTokens = lane.startedByClear ? lane.firstTokens ?? firstTokens(place.transcript) : undefined;
  facts.otherStopHooks = hasOtherStopHooks(place.claudeDir, place.project);
  return facts;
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
