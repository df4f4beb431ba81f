/** What the command line and the installer can do to a lane. */
import { newId, sleep } from "../core/runtime.ts";
import { firstTokens, readUsage } from "../core/transcript.ts";
import type { Dirs } from "../base/paths.ts";
import { OWN_ROOT } from "../base/processes.ts";
import { ours, type Sentence, sentence } from "../base/remedy.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { observeActivity } from "../claude/activity.ts";
import { hasQueuedPrompt, readTurn } from "../claude/turn.ts";
import { canPrompt } from "../lane/attempts.ts";
import type { GateFacts, OtherEvent } from "../lane/events.ts";
import { isHalting, isUnattended, type Lane, phaseOf, START_UP_MS } from "../lane/lane.ts";
import { markerText, OBSTACLES, STOPPED } from "../lane/sentences.ts";
import { findHandoffs } from "../state/handoffs.ts";
import { laneKeys, liveLanes, readLane, readLanes } from "../state/lane_files.ts";
import { meansOf } from "../drivers/mod.ts";
import { carryOut } from "./carry_out.ts";
import { confirmGiven, dispatch, ensureWorker, has } from "./dispatch.ts";
import { measureLane } from "./run_hook.ts";

/** Whether a command was carried out, and a sentence about it. */
export interface LaneAnswer extends Sentence {
  ok: boolean;
  /** The model has not had the prompt yet. */
  queued?: boolean;
}

const GOAL_MS = 10_000;
/** How long `stop` waits to say that an idle lane has stopped. */
const STOPPING_MS = 15_000;
const MOST_QUEUED = 20;
const GONE = { ok: false, text: "The lane has just ended." };

function command(dirs: Dirs, lane: Lane, event: OtherEvent): LaneAnswer {
  const outcome = dispatch(dirs, lane.key, event);
  const note = outcome?.notes.at(-1);
  if (outcome) wakeWorker(dirs, outcome.lane);
  return note ? { ok: true, text: note.text, fix: note.fix } : GONE;
}

/** Sees to it that the lane has a worker. One that a hook has started stays, since it has the session's variables. */
function wakeWorker(dirs: Dirs, lane: Lane): void {
  ensureWorker(dirs, lane, { root: OWN_ROOT });
}

/** The refusal for a lane in which nothing can be submitted. Just after a start, the mod gets its time to load. */
async function withoutDriver(dirs: Dirs, lane: Lane): Promise<LaneAnswer | undefined> {
  const settings = loadSettings(dirs, lane.variables);
  const hasDriver = (): boolean => canPrompt({ ...lane, failedDrivers: undefined }, settings, meansOf(dirs, lane));
  const isYoung = (): boolean => Math.abs(Date.now() - (lane.started ?? 0)) < START_UP_MS;
  const remedy = ours("Start Claude Code again, in tmux, with", "config", "driver", "auto");
  while (!hasDriver()) {
    if (!isYoung()) return { ok: false, ...sentence("No driver can type there, so nothing was done.", remedy) };
    await sleep(100);
  }
}

/** Queues a prompt, and waits so many seconds for the model to have it. */
export async function sendToLane(dirs: Dirs, lane: Lane, { text = "", seconds = 0 }): Promise<LaneAnswer> {
  const refusal = await withoutDriver(dirs, lane);
  if (refusal) return refusal;
  if ((lane.queue?.length ?? 0) >= MOST_QUEUED) {
    return {
      ok: false,
      ...sentence(`${MOST_QUEUED} prompts wait there already, so this one was not queued.`, ours("See", "status")),
    };
  }
  const id = newId();
  if (!command(dirs, lane, { type: "queued", id, text }).ok) return GONE;
  // After a crash, the prompt goes on waiting in the lane that takes over.
  const holders = new Set([lane.key]);
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(100)) {
    for (const other of readLanes(dirs)) {
      const { queue = [] } = other.end ? other : confirmGiven(dirs, other);
      if (queue.some((queued) => queued.id === id)) holders.add(other.key);
      else if (holders.has(other.key)) return { ok: true, text: "The model has it." };
    }
  }
  const remedy = ours("Do not send it again. See", "status");
  return { ok: true, queued: true, ...sentence("It is queued, and is given when the session is free.", remedy) };
}

/** Stops a lane's work now, in so many seconds, or never. An idle lane's answer waits for Claude Code's own word. */
export async function stopLane(dirs: Dirs, lane: Lane, { seconds = 0, never = false }): Promise<LaneAnswer> {
  const refusal = !never && !lane.end && isUnattended(lane) && await withoutDriver(dirs, lane);
  if (refusal) return refusal;
  const isIdle = !lane.end && observeActivity(lane).state === "idle";
  const answer = command(dirs, lane, { type: "stop-commanded", ms: never ? "never" : seconds * 1000 });
  const halting = readLane(dirs, lane.key);
  if (!isIdle || !halting || !isHalting(halting, Date.now())) return answer;
  for (const deadline = Date.now() + STOPPING_MS; Date.now() < deadline; await sleep(100)) {
    const { halt, reports, obstacle } = readLane(dirs, lane.key) ?? lane;
    const trouble = (halt?.phase === "asked" && reports["not-stopped"]) || reports.driver;
    if (trouble) return { ok: false, text: trouble.text, fix: trouble.fix };
    if (halt?.phase === "done") return { ok: true, ...STOPPED };
    if (obstacle) return { ok: true, text: `It stops as soon as it can. For now ${OBSTACLES[obstacle].cause}.` };
  }
  return answer;
}

/** Pauses a lane; with no `seconds`, until it is resumed. */
export function pauseLane(dirs: Dirs, lane: Lane, { seconds }: { seconds?: number }): LaneAnswer {
  return command(dirs, lane, { type: "paused", ms: seconds && seconds * 1000 });
}

/** Ends a lane's pause, or starts again what `stop` has ended. */
export function resumeLane(dirs: Dirs, lane: Lane): LaneAnswer {
  return command(dirs, lane, { type: "resumed" });
}

/** Lets go of every lane, which ends their workers. */
export function releaseLanes(dirs: Dirs): void {
  for (const { key } of liveLanes(dirs)) dispatch(dirs, key, { type: "released" });
}

/** Waits until the workers of released lanes have set their goals going again. Gives the lanes in which they have not. */
export async function awaitGoals(dirs: Dirs): Promise<Lane[]> {
  const waiting = (): Lane[] => liveLanes(dirs).filter((lane) => lane.goalState && !lane.attempt?.sent);
  const deadline = Date.now() + GOAL_MS;
  while (waiting().length > 0 && Date.now() < deadline) await sleep(100);
  return waiting();
}

/** After an install, brings every lane to this format, and hands the live ones to workers of the copy at `root`. */
export function takeOverLanes(dirs: Dirs, root: string): void {
  for (const key of laneKeys(dirs)) dispatch(dirs, key, { type: "upgraded" });
  for (const lane of liveLanes(dirs)) ensureWorker(dirs, lane, { root, fresh: true });
}

function observeGate(dirs: Dirs, lane: Lane, settings: Settings): GateFacts {
  const turn = readTurn(lane.transcript);
  return {
    id: newId(),
    settings,
    // This process has not the session's variables, so the window is the one that its hooks found.
    ...measureLane(lane, lane, readUsage(lane.transcript), settings, lane.reading?.window),
    means: meansOf(dirs, lane),
    seenAt: turn.seenAt,
    queued: hasQueuedPrompt(turn),
    handoffs: findHandoffs(dirs, lane, turn),
    firstTokens: lane.startedByClear ? lane.firstTokens ?? firstTokens(lane.transcript) : undefined,
    live: lane.started !== undefined,
  };
}

/** Gates an idle lane now, and leaves a busy one to its next Stop. */
export async function clearLane(dirs: Dirs, found: Lane): Promise<LaneAnswer> {
  const settings = loadSettings(dirs, found.variables);
  const phase = phaseOf(found, Date.now());
  if (settings.mode !== "on") {
    return { ok: false, ...sentence(`Mode is ${settings.mode}.`, ours("Run", "config", "mode", "on")) };
  }
  if (phase === "paused") {
    return { ok: false, ...sentence("It is paused.", ours("First run", "resume")) };
  }
  if (phase === "limited") {
    return { ok: false, text: "It waits for a usage limit, and a clear would cancel that wait. Try again after it." };
  }

  const idle = observeActivity(found).state === "idle";
  const outcome = dispatch(dirs, found.key, {
    type: "clear-commanded",
    facts: observeGate(dirs, found, settings),
    idle,
  });
  if (!outcome) return GONE;
  if (!idle) return { ok: true, text: "It will be cleared when this turn ends, once it has a fresh handoff." };

  const lane = has(outcome, "act-now") ? await carryOut(dirs, outcome.lane, settings) : outcome.lane;
  wakeWorker(dirs, lane);
  const verdict = outcome.notes.find((note) => note.event === "stop");
  if (verdict?.action === "ask" && !lane.pendingPrompt) {
    return {
      ok: true,
      text: "It has no fresh handoff, and its driver cannot type: it is asked after its next prompt.",
    };
  }
  const marker = lane.request?.marker ? ` ${markerText(lane.request.marker)}` : "";
  return { ok: lane.forced, text: `${verdict?.text}${marker}`, fix: verdict?.fix };
}
