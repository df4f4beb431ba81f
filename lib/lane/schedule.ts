/** What is scheduled in a lane: how the lane follows Claude Code's list, and how it differs from that list. */
import { type Change, type Cron, hasLoop, type Lane, type Snapshot } from "./lane.ts";
import { forget } from "./reports.ts";

/** A wake-up leaves the list a moment before its round begins. */
const FIRING_MS = 5000;

/** Whether a scheduled prompt starts a round. `<<…>>` is Claude Code's stand-in for a `/loop` with no input. */
export function isRoundPrompt(prompt: string): boolean {
  return /^(\/loop(\s|$)|<<)/.test(prompt);
}

/** The `/loop` command that does what a wake-up with this prompt would do. */
export function roundCommand(prompt: string): string {
  if (/^\/loop(\s|$)/.test(prompt)) return prompt;
  return /^<<.*>>$/.test(prompt) ? "/loop" : `/loop ${prompt}`.trim();
}

/** Whether a `/loop` prompt says how often to run, so that the model makes a cron for it. */
export function namesInterval(prompt: string): boolean {
  return /\s\d+\s*(s|m|h|d|(sec|min|hour|day)\w*)\b|\b(every|each|hourly|daily)\b|마다|매[일시분]/i.test(prompt);
}

/** Claude Code's list does not say which entry is the wake-up. */
function isWakeUp({ round }: Lane, { recurring, prompt }: Cron): boolean {
  return !recurring && (isRoundPrompt(prompt) || prompt === round?.prompt);
}

/** Whether two crons do the same. A restart gives each a new id. */
function isAlike(one: Cron, other: Cron): boolean {
  return one.cron === other.cron && one.prompt === other.prompt;
}

/** A durable cron is listed in every session of the project. It is this lane's only if it was made or has fired here. */
function ownEntries(lane: Lane, schedule: Cron[]): Cron[] {
  const known = [...lane.crons, ...lane.stopped?.work.crons ?? []];
  return schedule.filter((cron) => !cron.durable || known.some(({ id }) => id === cron.id));
}

/** New work of the user's takes the place of what a stop has ended, so that `resume` cannot start a second loop. */
export function onNewWork(lane: Lane): void {
  lane.stopped = undefined;
  forget(lane, "not-restarted", "gave-up");
}

/** The model has scheduled a wake-up. Outside a loop, that is a reminder. */
export function onWakeUpMade({ lane }: Change, prompt: string, at: number): void {
  if (!lane.round && !isRoundPrompt(prompt)) return;
  lane.round = { prompt, began: lane.round?.began, at };
  onNewWork(lane);
}

/** The model has made a cron. `/loop 5m X` needs no wake-up once a cron runs X, perhaps in other words. */
export function onCronMade({ lane }: Change, cron: Cron): void {
  const { round, turn } = lane;
  lane.crons = [...lane.crons.filter(({ id }) => id !== cron.id), cron];
  if (!cron.recurring) return;
  onNewWork(lane);
  if (!round || (round.at !== undefined && !round.lapse)) return;
  const isNewLoop = turn?.by !== "schedule" && namesInterval(round.prompt);
  if (round.lapse || isNewLoop || round.prompt.includes(cron.prompt)) lane.round = undefined;
}

/** Notes that a loop has begun or has ended. It waits for a turn's end, since a model may swap one loop for another. */
export function followLoop({ lane, now, notes }: Change): void {
  if (hasLoop(lane)) lane.loop = {};
  else if (lane.loop && !lane.loop.endedAt && !lane.round) {
    lane.loop.endedAt = now;
    notes.push({ event: "ended", reason: "loop", text: "The model has ended the loop." });
  }
}

/** Brings the lane up to Claude Code's list. */
export function followSchedule({ lane, now }: Change, schedule: Cron[]): void {
  const { round, turn, start, outage } = lane;
  const own = ownEntries(lane, schedule);
  const wakeUp = own.find((cron) => isWakeUp(lane, cron));
  const listed = own.filter((cron) => cron !== wakeUp);
  // A cron that has gone with no word from the model stays until there is another loop, so that it is reported as late.
  const isReplaced = wakeUp !== undefined || listed.some(({ recurring }) => recurring);
  const expired = isReplaced ? [] : lane.crons.filter(({ recurring }) => recurring);
  lane.crons = [...listed, ...expired];

  // After an API error Claude Code arms a wake-up of its own, 20 minutes later. Our retry comes sooner.
  const isInDoubt = round?.at === undefined && Boolean(turn || start || outage);
  if (wakeUp && (!round || !isInDoubt)) {
    lane.round = { prompt: wakeUp.prompt, began: round?.began, at: wakeUp.nextFireAt };
  } else if (!wakeUp && round?.at) {
    const mayHaveFired = now > round.at - FIRING_MS && (turn !== undefined || now < round.at + FIRING_MS);
    if (turn?.isRound && !mayHaveFired) round.at = undefined;
    else if (!mayHaveFired) round.lapse ??= "cancelled";
  }
}

/** What must be done to Claude Code's schedule and goal, for them to be what the lane wants. */
export function differences(lane: Lane, seen: Pick<Snapshot, "schedule" | "goal">) {
  const remove = ownEntries(lane, seen.schedule).filter((cron) => !(lane.round && isWakeUp(lane, cron)));
  const make = lane.crons.filter((wanted) => {
    const same = remove.findIndex(({ id }) => id === wanted.id);
    const index = same >= 0 ? same : remove.findIndex((cron) => isAlike(cron, wanted));
    if (index >= 0) remove.splice(index, 1);
    return index < 0;
  });
  const endsGoal = seen.goal !== undefined && lane.goal === undefined;
  return { make, remove, endsGoal, isNone: make.length + remove.length === 0 && !endsGoal };
}
