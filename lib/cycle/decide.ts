import { type Cron, nextWake } from "../claude/cron.ts";
import { laneDir, ownHandoff } from "../base/paths.ts";
import { array, type Json, newId, object, replaceFile, string } from "../base/files.ts";
import type { Verdict } from "../lane/gate.ts";
import { type DriverName, limitOf, type Settings } from "../config/settings.ts";
import { makeDir, stat } from "../base/runtime.ts";
import { firstTokens, type Usage } from "../claude/usage.ts";
import { type Lane, report, resolve } from "../lane/lane.ts";
import { hasMod } from "../state/live.ts";
import { asksSince, type Stop, stopped } from "../lane/stopped.ts";
import { ensureWorker } from "../state/commit.ts";
import { type Hook, measureIn, update } from "./hook.ts";

function cronsOf({ session_crons: crons }: Json): Cron[] | undefined {
  if (!Array.isArray(crons)) return;
  return crons.map(object).map(({ schedule, recurring, next_fire_at: at }) => ({
    schedule: string(schedule),
    recurring: recurring === true,
    at: (typeof at === "string" ? Date.parse(at) : Number(at)) || undefined,
  }));
}

function tasksOf({ background_tasks: tasks }: Json): string[] {
  return array(tasks).map(object).filter(({ status }) => !/^(completed|failed|killed)$/.test(string(status)))
    .map((task) =>
      `${string(task.type)} ${string(task.id)}: ${string(task.description ?? task.command).slice(0, 200)}`
    );
}

function driverFor({ dirs, place }: Hook, { driver }: Settings): DriverName {
  if (driver !== "auto") return driver;
  return hasMod(dirs, place) ? "mod" : place.pane && place.pid ? "tmux" : "marker";
}

/** The facts that cost more than the transcript's tail, and matter only at or above the threshold. */
async function handoffFacts(hook: Hook, settings: Settings): Promise<Pick<Stop, "seenAt" | "queued" | "handoffs">> {
  const { dirs, place, lane, event } = hook;
  const { readTurn } = await import("../claude/turn.ts");
  const { findHandoffs, taggedHandoff } = await import("../state/handoffs.ts");
  const turn = readTurn(place.transcript);
  // A queued /clear is no prompt. While a mod is loaded, a queued command's row has no text.
  const queued = turn.queued.some((text) => !["/clear", ""].includes(text.trim()));
  const asked = settings.mode === "on" && !queued && asksSince(lane, turn.seenAt) > 0;
  const tagged = asked ? taggedHandoff(string(event.last_assistant_message)) : undefined;
  if (tagged) {
    makeDir(laneDir(dirs, place.key));
    replaceFile(ownHandoff(dirs, place.key), tagged);
  }
  return { seenAt: turn.seenAt, queued, handoffs: findHandoffs(dirs, place, turn) };
}

/** Gates a lane whose turn is over, and sets a driver going. `atStop` is false when the command line asks. */
export async function decide(
  hook: Hook,
  settings: Settings,
  usage: Usage,
  { atStop = true } = {},
): Promise<{ verdict?: Verdict; lane: Lane; text: string }> {
  const { dirs, place, event } = hook;
  const { reading, memory } = measureIn(hook, usage, settings);
  const over = reading.tokens !== null &&
    (hook.lane.forced || reading.tokens >= limitOf(settings.threshold, reading.window));
  const facts = over ? await handoffFacts(hook, settings) : { seenAt: 0, queued: false, handoffs: [] };
  const first = over && hook.lane.born ? hook.lane.firstTokens ?? firstTokens(place.transcript) : undefined;
  const driver = driverFor(hook, settings);
  const missing = !usage.reply && settings.mode !== "off" && !stat(place.transcript);

  const { lane, result: verdict, notes } = update(hook, (change) => {
    const { lane, now } = change;
    Object.assign(lane, { memory, driver }, atStop && { stopAt: now, tasks: tasksOf(event) });
    if (lane.born) lane.firstTokens ??= first;
    if (!missing) resolve(lane, "no-transcript");
    else report(change, "no-transcript", `The transcript ${place.transcript} is missing, so nothing can be measured.`);
    return stopped(change, { id: newId(), settings, reading, crons: cronsOf(event), byCommand: !atStop, ...facts });
  });
  if (missing) console.error(`next-cycle: the transcript ${place.transcript} is missing; nothing was cleared.`);

  if (lane.request?.phase === "requested") {
    // A round that is already due starts the moment Stop ends, so the clear has to be queued before that.
    const roundIsDue = atStop && (nextWake(lane.crons, lane.promptAt || facts.seenAt) ?? Infinity) < Date.now() + 1000;
    if (driver !== "marker") {
      if (roundIsDue) await (await import("../drivers/drive.ts")).clearAhead(dirs, lane.key, settings);
    } else if ((await import("../drivers/marker.ts")).placeMarker(dirs, lane.key, settings)) {
      hook.messages?.push(`The handoff is ready and ${settings.marker} is created. Type /clear, unless a script does.`);
    }
  }
  ensureWorker(dirs, lane);
  return { verdict, lane, text: notes.find((note) => note.event === "stop")?.text ?? "" };
}
