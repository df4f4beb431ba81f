/** Gathers the facts of a Stop. Most Stops need only the transcript's tail; the rest is loaded and read when needed. */
import { newId } from "../base/files.ts";
import { stat, unseen } from "../base/runtime.ts";
import { CERTAIN_CHARACTERS, type Cron, cronOf, isSameCron } from "../claude/cron.ts";
import { awaitUsage } from "../claude/measure.ts";
import type { Usage } from "../claude/usage.ts";
import { limitOf, type Settings } from "../config/settings.ts";
import type { StopFacts } from "../lane/events.ts";
import { meansOf } from "../state/means.ts";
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
    tasks: input.backgroundTasks,
    crons: listedCrons(hook),
    seenAt: 0,
    queued: false,
    handoffs: [],
    otherStopHooks: false,
  };

  const over = reading.tokens !== null &&
    (lane.forced || reading.tokens >= limitOf(settings.threshold, reading.window));
  const goal = over || input.continued || lane.goal !== undefined;
  const schedule = facts.crons !== undefined && isScheduleInDoubt(hook, facts.crons);
  if (!goal && !schedule) return facts;
  const { observeMore }: typeof import("./observe_more.ts") = await import(unseen("./observe_more.ts"));
  return observeMore(hook, facts, { over, goal, schedule });
}

function transcriptState(path: string, usage: Usage): StopFacts["transcript"] {
  if (usage.blank) return "no-usage";
  return usage.reply || stat(path) ? "measured" : "missing";
}

/** The Stop's wake-ups and crons, with what the lane already knows of each. */
function listedCrons({ input, lane, place }: Hook): Cron[] | undefined {
  return input.crons?.map((entry) => {
    const cron = cronOf(entry, place.session, lane.promptAt || Date.now());
    const known = lane.crons.find((known) => isSameCron(known, cron) && (known.id ?? cron.id) === cron.id);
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
