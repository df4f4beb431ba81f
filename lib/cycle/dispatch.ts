/** The one way from an event to its consequences: apply and store, journal, notify, and keep a worker going. */
import { messageOf, newId, readText, remove, stat, write } from "../core/runtime.ts";
import { type Dirs, pin } from "../base/paths.ts";
import { isRunning, OWN_ROOT, ownPid, startKept } from "../base/processes.ts";
import { ours, type Sentence, sentence } from "../base/remedy.ts";
import { hasHadPrompt } from "../claude/turn.ts";
import type { Effect, LaneEvent } from "../lane/events.ts";
import { type Lane, needsWorker } from "../lane/lane.ts";
import { entryOf, journal } from "../state/journal.ts";
import type { Stored } from "../state/lane_files.ts";
import { changeLane, type Outcome } from "../state/store.ts";
import { notify } from "../notify/outbox.ts";

/** A state folder that cannot be written is told of this often. */
const UNWRITABLE_MS = 6 * 3_600_000;

/** Applies an event to a lane, and does what follows from it, but for what only its caller can do. */
export function dispatch(dirs: Dirs, key: string, event: LaneEvent, known?: Stored): Outcome | undefined {
  const outcome = changeLane(dirs, key, event, known);
  if (!outcome) return;
  try {
    for (const effect of outcome.effects) if (effect.type === "remove-marker") removeMarker(effect.path, key);
  } finally {
    publish(dirs, outcome);
  }
  return outcome;
}

/** Writes an outcome's notes to the journal, and gives them to the notify targets. */
function publish(dirs: Dirs, outcome: Outcome): void {
  const { before, lane, notes } = outcome;
  // A clear's figures are those of the session that it ended.
  const entries = notes.map((note) => entryOf(note, note.event === "cleared" ? before : lane));
  try {
    journal(dirs, entries);
  } catch (error) {
    tellUnwritable(dirs, lane, error);
  }
  if (has(outcome, "heartbeat")) entries.push(entryOf({ event: "heartbeat", reason: "alive", text: "Alive." }, lane));
  notify(dirs, entries);
}

/** Whether an event's outcome has an effect of that type. */
export function has(outcome: Outcome | undefined, type: Effect["type"]): boolean {
  return outcome?.effects.some((effect) => effect.type === type) ?? false;
}

/** Takes a lane's first queued prompt off its queue, if the transcript shows that the model has had it. */
export function confirmGiven(dirs: Dirs, lane: Lane): Lane {
  const { id = "", text = "", seek } = lane.queue?.[0] ?? {};
  if (!seek || !hasHadPrompt(seek.path, seek.from, text)) return lane;
  return dispatch(dirs, lane.key, { type: "given", id })?.lane ?? lane;
}

/** The marker names its lane, since two lanes may share the path. */
function removeMarker(path: string, key: string): void {
  if (stat(path) && readText(path) === `${key}\n`) remove(path);
}

/** The sentence for a state folder that cannot be written. */
export function unwritable(dirs: Dirs, error: unknown): Sentence {
  const remedy = ours("Free some space, or mend its permissions; then run", "doctor");
  return sentence(`The state folder ${dirs.state} cannot be written (${messageOf(error)}).`, remedy);
}

/**
 * Tells the notify targets that the state folder cannot be written. No lane can remember that, so an empty file beside
 * config.json does. Where that cannot be made either, only a caller that `insists` tells them.
 */
export function tellUnwritable(
  dirs: Dirs,
  lane: Parameters<typeof entryOf>[1],
  error: unknown,
  { insists = false } = {},
): void {
  const stamp = `${dirs.config}/.unwritable`;
  try {
    if (Math.abs(Date.now() - (stat(stamp)?.mtime ?? 0)) < UNWRITABLE_MS) return;
    remove(stamp);
    write(stamp, "");
  } catch {
    if (!insists) return;
  }
  notify(dirs, [entryOf({ event: "report", reason: "unwritable", ...unwritable(dirs, error) }, lane)]);
}

/** Options of `ensureWorker`. */
interface WorkerOptions {
  /** Start a new one even if the old one lives: a new one looks at once, and has not grown. */
  fresh?: boolean;
  /** Do not ask whether the old one lives, which takes Deno milliseconds. */
  trusting?: boolean;
  /**
   * The copy to start it from, where a command starts it. Such a worker lacks the session's variables, so the next hook
   * replaces it.
   */
  root?: string;
}

/** Starts the lane's worker if it needs one, and its worker is dead or from before an upgrade. */
export function ensureWorker(dirs: Dirs, lane: Lane, options: WorkerOptions = {}): void {
  if (!lane.pid || !needsWorker(lane)) return;
  const script = `${options.root ?? OWN_ROOT}/hooks/worker.ts`;
  // Each installed copy has its own time of writing. The two runtimes round it differently.
  const copy = options.root ? 0 : stat(script)?.mtime ?? 0;
  const old = lane.worker === undefined ? undefined : lane.workerProcess;
  const isCurrent = old && (options.root || Math.abs(old.copy - copy) <= 1);
  if (isCurrent && !options.fresh && (options.trusting || isRunning(old.pid))) return;

  // This process stands for the worker until that has started, so that no other starts a second one.
  const id = newId();
  const named = dispatch(dirs, lane.key, { type: "worker-named", id, replaces: lane.worker, pid: ownPid, copy });
  if (!has(named, "granted")) return;
  const pid = startKept(script, [lane.key, id, ...pin(dirs)], lane.pid);
  dispatch(dirs, lane.key, { type: "worker-named", id, replaces: id, pid, copy });
}
