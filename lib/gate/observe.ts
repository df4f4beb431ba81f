/** What the gate finds at a Stop: the lane, the size of the context, and whether a handoff is fresh. */
import { readHandoff, whyStale } from "../core/checks.ts";
import { claudePid, statedWindow } from "../core/input.ts";
import { array, env, type Json, object, peekJson, stat, string } from "../core/runtime.ts";
import { awaitUsage } from "../core/transcript.ts";
import { expandHome, isOver } from "../core/values.ts";
import { measure } from "../core/window.ts";
import { durationText } from "../base/format.ts";
import { type Dirs, lanePaths, sharedHandoffs } from "../base/paths.ts";
import { abridge, cutText } from "../base/text.ts";
import { loadSettings } from "../config/load.ts";
import { type Settings, variablesIn } from "../config/settings.ts";
import { type Facts, timesTold, type Verdict } from "../lane/gate.ts";
import { type Lane, newLane } from "../lane/lane.ts";
import { isRoundPrompt } from "../lane/schedule.ts";
import { runningSessions, sessionFile } from "../claude/sessions.ts";
import { claudeSettingsFiles, hookEntries } from "../claude/settings_files.ts";
import { isModless, readLane } from "../state/lanes.ts";

/** One Stop. */
export interface Stop {
  lane: Lane;
  settings: Settings;
  facts: Facts;
  /** Whether it is the first of its turn. */
  isFirst: boolean;
  /** What the mod is told besides the decision. */
  news: Pick<Verdict, "reading" | "blind" | "foreign" | "answer" | "tasks" | "permissionMode">;
}

/** Why a handoff cannot be used, whatever its age. */
export const FLAWS = {
  "too-large": "the handoff is above the limit of 1 MB",
  "not-utf-8": "the handoff is not UTF-8",
};

/** As much of a lane as the event shows. */
export function laneInEvent(dirs: Dirs, event: Json): Lane {
  const [pid, session, cwd] = [claudePid(), string(event.session_id), string(event.cwd)];
  const key = pid ? `${pid}` : `s-${session.replace(/[^\w-]/g, "_").slice(0, 100)}`;
  const transcript = expandHome(string(event.transcript_path), dirs.home);
  const project = (env.CLAUDE_PROJECT_DIR || cwd).replace(/(?<=.)\/+$/, "");
  const place = { ...sessionFile(dirs.claude, pid ?? 0), session, transcript, project, cwd };
  const crons = array(event.session_crons).map(object);
  const hasLoop = crons.some(({ recurring, prompt }) => recurring || isRoundPrompt(string(prompt)));
  return { ...newLane(key, place), round: hasLoop ? { prompt: "", at: Infinity } : undefined };
}

/** The mod's lane for this process. Where there is none, what the event says stands in for it. */
export function laneOf(dirs: Dirs, event: Json): Lane {
  const shown = laneInEvent(dirs, event);
  const stored = readLane(dirs, shown.key);
  const isTheMods = stored && !stored.end && stored.place.session === shown.place.session && !isModless(dirs, stored);
  return isTheMods ? stored : { ...shown, goal: stored?.goal };
}

/** Why the file at `path` is no fresh handoff; undefined if it is one. It must have been written after `since`. */
function whyNotFresh(path: string, since: number, { handoffMaxAge }: Settings): string | undefined {
  const handoff = readHandoff(path);
  if (!handoff) return "there is no handoff";
  if (handoff.flaw) return FLAWS[handoff.flaw];
  const stale = whyStale(handoff, handoffMaxAge, Date.now());
  if (stale === "old") return `the handoff is ${durationText(Date.now() - handoff.at)} old`;
  if (stale) return stale === "blank" ? "the handoff is blank" : "the handoff is dated in the future";
  if (handoff.at < since) return "the handoff is older than the last prompt";
}

/** The lane's own handoff comes first. A shared one does not count while another session could have written it. */
function findHandoff(dirs: Dirs, lane: Lane, settings: Settings, since: number): Pick<Facts, "stale" | "foreign"> {
  const { handoff, place } = lane;
  const isCurrent = handoff?.isCurrent && handoff.at >= since;
  const own = whyNotFresh(lanePaths(dirs, lane.key).handoff, isCurrent ? 0 : Infinity, settings);
  if (!own) return {};
  const others = runningSessions(place.claudeDir).filter(({ pid }) => pid !== place.pid).flatMap(sharedHandoffs);
  const reasons = [own];
  for (const path of sharedHandoffs(place).filter(stat)) {
    const stale = whyNotFresh(path, Math.max(since, lane.context.promptAt), settings);
    if (!stale && !others.includes(path)) return { foreign: path };
    reasons.push(stale ?? "the handoff is in a shared place, and this session did not write it");
  }
  return { stale: handoff && !handoff.archived ? own : reasons[1] ?? own };
}

function taskText({ type, id, description, command }: Json): string {
  const title = `${string(type)} ${string(id)}: ${cutText(string(description ?? command), 200)}`;
  // A Monitor runs out, and only its command can arm it again.
  return type === "monitor" && command ? `${title}\nIts command: ${abridge(string(command), 4000)}` : title;
}

/** Finds all that the rule goes by. */
export async function observe(dirs: Dirs, event: Json): Promise<Stop> {
  const settings = loadSettings(dirs, variablesIn(env));
  const { place, turn, context } = laneOf(dirs, event);
  const answer = string(event.last_assistant_message);
  // A turn that was continued may end in the same words as it did at its last Stop.
  const last = turn?.stops.at(-1);
  const usage = await awaitUsage(place.transcript, answer, Math.min(Date.now(), last?.at ?? context.promptAt) - 5);

  // The lane is read again, since a prompt may have been typed during that wait.
  const lane = laneOf(dirs, event);
  const window = statedWindow(event) ?? lane.view.reading?.window;
  const settingsFiles = claudeSettingsFiles(place.claudeDir, place.project);
  const { reading } = measure(place.transcript, usage, { env, setting: settings.window, event: window, settingsFiles });
  lane.view.reading = reading;

  // Work that a goal or another Stop hook has added since the last Stop outdates a handoff from before it.
  const isContinued = last !== undefined && last.action !== "ask";
  const since = lane.turn?.stops.findLast(({ action }) => action !== "ask")?.at ?? 0;
  const isDue = isOver(reading, settings.threshold) || lane.clear?.isForced;
  const handoff = isDue ? findHandoff(dirs, lane, settings, since) : {};
  const hasWakeUp = array(event.session_crons).map(object)
    .some(({ recurring, id }) => !recurring && !lane.crons.some((reminder) => reminder.id === id));
  const facts = { reading, ...handoff, hasMod: lane.view.at > 0, hasWakeUp, isContinued };

  const isRunning = ({ status }: Json): boolean => !["completed", "failed", "killed"].includes(string(status));
  const tasks = array(event.background_tasks).map(object).filter(isRunning).map(taskText);
  const blind = usage.blank ? "unmeasured" : stat(place.transcript) ? undefined : "no-transcript";
  const permissionMode = string(event.permission_mode) || undefined;
  const news = { reading, blind, foreign: handoff.foreign, answer, tasks, permissionMode } as const;
  return { lane, settings, facts, isFirst: event.stop_hook_active !== true, news };
}

/** Whether a clear script may be another Stop hook, and has not had a second Stop yet. All of them run at once. */
export function hasLateScript({ lane, settings, facts }: Stop): boolean {
  const entries = claudeSettingsFiles(lane.place.claudeDir, lane.place.project)
    .flatMap((path) => hookEntries(peekJson(path).hooks));
  const hasOthers = entries.filter(({ event }) => event === "Stop").length > 1;
  return hasOthers && facts.hasMod && timesTold(lane, "marker", settings, Date.now()) === 0;
}
