/** What every hook script does around its own work, and the boundary that keeps its faults from the session. */
import { readHandoff } from "../core/checks.ts";
import { args, env, messageOf } from "../core/runtime.ts";
import type { Usage } from "../core/transcript.ts";
import { expandHome } from "../core/input.ts";
import { measure } from "../core/window.ts";
import { type Dirs, dirsOf, laneKey } from "../base/paths.ts";
import { RUN_DOCTOR, type Sentence, sentence } from "../base/remedy.ts";
import { type Settings, variablesIn } from "../config/settings.ts";
import { type HookInput, type HookOutput, printHookOutput, readHookInput } from "../claude/hook_input.ts";
import { claudeSettingsFiles, processInfo } from "../claude/own_files.ts";
import { writablePath } from "../claude/permissions.ts";
import type { HookEvent } from "../lane/events.ts";
import { hasLeft, type Lane, type Place } from "../lane/lane.ts";
import { entryOf, journal } from "../state/journal.ts";
import { hasDied, type Stored } from "../state/lane_files.ts";
import { laneAt, openLane, type Outcome } from "../state/store.ts";
import { confirmGiven, dispatch, ensureWorker, tellUnwritable } from "./dispatch.ts";
import { wordsFor } from "../lane/wording.ts";

/** One event in one lane. */
export interface Hook {
  name: string;
  input: HookInput;
  dirs: Dirs;
  place: Place;
  /** The lane as it was when the hook began, and as the hook has left it so far. */
  lane: Lane;
  latest: Lane;
  stored?: Stored;
  output: HookOutput;
}

/** The events whose messages Claude Code shows to the user. */
const SHOWN = ["SessionStart", "UserPromptSubmit", "Stop"];
/** The events that count for a session that the lane has left: it is resumed, or its last turn has failed. */
const OF_ANY_SESSION = ["SessionStart", "StopFailure"];

const OF_A_TURN = ["UserPromptSubmit", "Stop"];

const PASSED = {
  "subagent": "A subagent stopped: passed.",
  "not-interactive": "A session that is not interactive stopped: passed.",
};

/** Runs a hook script. Whatever goes wrong, it exits 0, says why, and decides nothing. */
export async function runHook(
  name: string,
  handle: (hook: Hook) => Promise<void> | void,
  given: Promise<HookInput> = readHookInput(),
): Promise<void> {
  const output: HookOutput = { messages: [] };
  let hook: Hook | undefined;
  try {
    const input = await given;
    const dirs = dirsOf(env, args);
    const place = placeOf(input, dirs);
    if (input.runner !== "session") {
      const note = { event: "stop", action: "pass", reason: input.runner, text: PASSED[input.runner] };
      if (name === "Stop") journal(dirs, [entryOf(note, place)]);
      return;
    }
    const stored = openLane(dirs, place.key);
    const lane = confirmGiven(dirs, laneAt(place, stored.lane, input.cause === "startup"));
    if (hasLeft(lane, place.session) && !OF_ANY_SESSION.includes(name)) return;
    hook = { name, input, dirs, place, lane, latest: lane, stored, output };
    // A hook can outlive its process, so that it runs proves nothing.
    const isAlive = lane.end && OF_A_TURN.includes(name) && !hasDied({ ...lane, end: undefined });
    if (isAlive) dispatch(dirs, place.key, { type: "found-alive" });
    await handle(hook);
    // The hooks of a turn's prompt and of its last tool call have just seen to the worker.
    ensureWorker(dirs, hook.latest, { fresh: hasNewWork(lane, hook.latest), trusting: name === "Stop" });
  } catch (error) {
    const fault = sentence(`The ${name} hook did nothing: ${messageOf(error).replace(/\.$/, "")}.`, RUN_DOCTOR);
    const { text } = fault;
    console.error(`next-cycle: ${text}`);
    if (hook) recordFault(hook, fault);
    if (SHOWN.includes(name) && !output.messages.includes(text)) output.messages.push(text);
  }
  printHookOutput(name, output);
}

function placeOf({ pid, session, transcript, project, pane, permissionMode }: HookInput, dirs: Dirs): Place {
  const { started, name, tmuxSession } = processInfo(dirs.claude, pid);
  return {
    key: laneKey(pid, session),
    pid,
    started,
    name,
    session,
    transcript: expandHome(transcript, dirs.home),
    project,
    claudeDir: dirs.claude,
    variables: variablesIn(env),
    pane: pane && { ...pane, session: tmuxSession },
    permissionMode: permissionMode || undefined,
  };
}

/** A new job gets a new worker, which looks at once; so does a new context, as typing has made the old one grow. */
function hasNewWork(before: Lane, after: Lane): boolean {
  const isRequested = after.request?.phase === "requested" && after.request.id !== before.request?.id;
  const isHeld = after.goalState === "held" && before.goalState !== "held";
  return isRequested || isHeld || after.session !== before.session || after.swap !== before.swap;
}

function recordFault(hook: Hook, fault: Sentence): void {
  const atStop = hook.name === "Stop";
  if (atStop) {
    hook.output.context = undefined;
    hook.output.endTurn = undefined;
  }
  try {
    send(hook, { type: "faulted", fault, atStop });
    ensureWorker(hook.dirs, hook.latest);
  } catch (error) {
    tellUnwritable(hook.dirs, hook.place, error, { insists: atStop });
  }
}

/** Dispatches the hook's event, and gathers what there is to show and to brief. */
export function send(hook: Hook, event: HookEvent): Outcome {
  const { dirs, place, stored, output } = hook;
  hook.stored = undefined;
  const outcome = dispatch(dirs, place.key, { ...event, place, canShow: SHOWN.includes(hook.name) }, stored)!;
  hook.latest = outcome.lane;
  for (const effect of outcome.effects) {
    if (effect.type === "show-user") output.messages.push(...effect.messages);
    if (effect.type === "brief-model") output.context = effect.text;
  }
  return outcome;
}

/** Gives the model the words for what an event has decided to tell it. Most Stops tell it nothing. */
export function tellModel(hook: Hook, { lane, effects }: Outcome, settings: Settings, reading = lane.reading) {
  const what = effects.find((effect) => effect.type === "tell-model")?.what;
  if (!what || !reading) return;
  const path = writablePath(hook.dirs, lane);
  const length = path ? readHandoff(path)?.text.length : undefined;
  const words = wordsFor(what, { lane, reading, settings, path, length });
  hook.output.context = hook.output.context ? `${hook.output.context}\n\n${words}` : words;
}

/** Measures a lane's transcript with all that is known of its window. */
export function measureLane(lane: Lane, place: Place, usage: Usage, settings: Settings, window?: number) {
  // After a clear in place, the transcript still ends in the old context's reply.
  const isOld = lane.briefing?.inPlace && (usage.reply?.at ?? 0) < lane.briefing.at;
  return measure(place.transcript, isOld ? { ...usage, tokens: null } : usage, {
    ...lane.memory,
    env,
    setting: settings.window,
    event: window,
    settingsFiles: claudeSettingsFiles(place.claudeDir, place.project),
  });
}
