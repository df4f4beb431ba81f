/** One rule: watched work never begins a context without its last handoff, whoever began that context. */
import { readHandoff } from "../core/checks.ts";
import { makeDir, newId, remove, replaceFile, sleep } from "../core/runtime.ts";
import { laneDir, ownHandoff, restOfBriefing } from "../base/paths.ts";
import { usableSettings } from "../config/settings.ts";
import { hasReached } from "../claude/conversation.ts";
import { commandOf } from "../claude/words.ts";
import type { Briefed, HookEvent } from "../lane/events.ts";
import { type Briefing, isPaused, isUnattended, type Lane } from "../lane/lane.ts";
import { archive, archiveUnused, lastHandoffOf } from "../state/handoffs.ts";
import { unconfirmedSwap } from "../drivers/mod.ts";
import { briefingOf, type Keepsakes } from "./briefing.ts";
import { claimUnfinishedWork } from "./dead_lanes.ts";
import { has, tellUnwritable, unwritable } from "./dispatch.ts";
import { gather, keepSayings } from "./keepsakes.ts";
import { type Hook, send } from "./run_hook.ts";

/** Claude Code has written a hook's output to the transcript by this long after it. */
const WRITING_MS = 2000;

/** How a context came to be new. */
type Origin = Pick<Keepsakes, "occasion" | "inPlace" | "saidIsDelivered">;

/** Whether a lane's work is briefed though next-cycle did not clear it. Settings that cannot be read lose nothing. */
function mayBrief({ dirs, place, lane }: Hook): boolean {
  const settings = usableSettings(dirs, place.variables);
  return (settings?.mode ?? "on") === "on" && !isPaused(lane, Date.now());
}

/** Briefs the session that a `/clear` has begun, if that is due. False if it is to start plain. */
export function briefAfterClear(hook: Hook): boolean {
  const { lane, place } = hook;
  // A session that is cleared again before its first turn passes its briefing on as it is.
  const hasBriefing = lane.briefing && !lane.briefing.inPlace;
  const isWatched = isUnattended(lane) || lane.briefing?.inPlace;
  const isDue = lane.request || (lane.session !== place.session && isWatched && !hasBriefing && mayBrief(hook));
  if (!isDue) return false;
  const origin = { occasion: lane.request ? "ours" : "by-hand", inPlace: false, saidIsDelivered: false } as const;
  briefFrom(hook, lane, origin, (briefed) => ({ type: "cleared", briefed }));
  return true;
}

/** Briefs the context that the mod has begun in place, if it has. `old` is the lane in which it did. */
export function briefAfterSwap(hook: Hook, old: Lane = hook.lane): boolean {
  const swap = unconfirmedSwap(hook.dirs, old);
  const isSummary = hook.name === "SessionStart" && hook.input.cause === "compact" && old.attempt?.summarised;
  if (!swap && !isSummary) return false;
  const origin = { occasion: "ours", inPlace: true, saidIsDelivered: !isSummary } as const;
  briefFrom(hook, old, origin, (briefed) => ({ type: "cleared", briefed, swap: swap ?? old.attempt?.job.id }));
  return true;
}

/** Briefs a session whose prompt starts the unfinished loop or goal of a dead lane, if it does. */
export function briefNewStart(hook: Hook): boolean {
  const startsWork = !isUnattended(hook.lane) && ["loop", "goal"].includes(commandOf(hook.input.prompt).name ?? "");
  const dead = startsWork && mayBrief(hook) && claimUnfinishedWork(hook.dirs, hook.place, hook.input.prompt);
  if (!dead) return false;
  // Its background tasks, its crons and its request died with it.
  const old = { ...dead, tasks: [], crons: [], request: undefined };
  const origin = { occasion: "new-start", inPlace: false, saidIsDelivered: false } as const;
  briefFrom(hook, old, origin, (briefed) => ({ type: "started-anew", dead, briefed }));
  return true;
}

/** At a prompt, makes up for a SessionStart hook that died: before it stored the clear, or before it had printed. */
export async function briefIfOwed(hook: Hook): Promise<void> {
  const { lane, place, output } = hook;
  const wasCleared = lane.session !== place.session && (lane.request?.sends || lane.endingAt);
  const isBriefed = wasCleared ? briefAfterClear(hook) : briefAfterSwap(hook);
  if (isBriefed) {
    // While nothing can be stored, the briefing is not repeated at every prompt.
    const isRepeat = hook.latest === lane && hasReached(place.transcript, "next-cycle cleared the context at");
    if (isRepeat && wasCleared) output.context = undefined;
    return;
  }
  const isOwed = lane.briefing && lane.session === place.session &&
    !await hasBeenGiven(place.transcript, lane.briefing);
  if (isOwed) output.context = lane.briefing.text;
}

async function hasBeenGiven(transcript: string, { text, at }: Briefing): Promise<boolean> {
  while (!hasReached(transcript, text)) {
    if (Math.abs(Date.now() - at) > WRITING_MS) return false;
    await sleep(25);
  }
  return true;
}

/** Briefs the hook's session from an old lane, and sends the event. The briefing goes out whatever cannot be written. */
function briefFrom(hook: Hook, old: Lane, origin: Origin, eventOf: (briefed: Briefed) => HookEvent): void {
  const { dirs, place, output } = hook;
  const tryTo = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      tellUnwritable(dirs, place, error, { insists: output.messages.length === 0 });
      output.messages = [unwritable(dirs, error).text];
    }
  };
  const keepRest = (text: string): string => {
    makeDir(laneDir(dirs, place.key));
    replaceFile(restOfBriefing(dirs, place.key), text);
    return restOfBriefing(dirs, place.key);
  };

  // The archive comes first: a crash after it loses nothing, and the next prompt's hook briefs instead.
  const handoff = old.request?.handoff ?? lastHandoffOf(dirs, old);
  const known = old.lastHandoff?.at === handoff?.at ? old.lastHandoff?.archived : undefined;
  const archived = known ?? (handoff && tryTo(() => archive(dirs, old.request?.id ?? newId(), handoff.text)));
  const gathered = gather(dirs, old, handoff, origin.inPlace ? undefined : hook.input.cwd || place.project);
  const saidPath = tryTo(() => keepSayings(dirs, place.key, gathered.said));
  // Whoever clears by hand removes the goal, unless it was we who had stopped it.
  const goal = origin.occasion === "by-hand" && !old.goalState ? undefined : gathered.goal;
  const at = Date.now();
  const keepsakes = { ...origin, ...gathered, at, lane: old, handoff, archived, saidPath, goal };
  const text = briefingOf(keepsakes, (rest) => tryTo(() => keepRest(rest)));

  const last = handoff && { path: handoff.path, at: handoff.at, foreign: handoff.foreign, length: handoff.text.length };
  const briefed = { briefing: { text, at, inPlace: origin.inPlace }, handoff: last && { ...last, archived }, goal };
  const outcome = tryTo(() => send(hook, eventOf(briefed)));
  if (!outcome) output.context = text;
  if (!has(outcome, "brief-model")) return;
  // The clear has taken the answer off the screen, perhaps a second after it appeared.
  const { answer, isLastTurn } = gathered.lastExchange ?? {};
  if (answer && isLastTurn && origin.occasion === "ours") {
    output.messages.push(`The answer to your last prompt was:\n${answer}`);
  }
  if (!archived || old.key !== place.key) return;
  tryTo(() => {
    const own = ownHandoff(dirs, place.key);
    if (readHandoff(own)?.text === handoff?.text) remove(own);
    else archiveUnused(dirs, place.key);
  });
}
