import { type Dirs, dirsOf } from "../base/paths.ts";
import { claudeSettingsFiles } from "../claude/settings_files.ts";
import { type Json, object } from "../base/files.ts";
import { exempt } from "../lane/gate.ts";
import { measure } from "../claude/measure.ts";
import type { Settings } from "../config/settings.ts";
import { args, env, messageOf } from "../base/runtime.ts";
import type { Usage } from "../claude/usage.ts";
import { entryOf, journal } from "../state/journal.ts";
import { beginSession, type Change, type Lane, newLane, type Place, report } from "../lane/lane.ts";
import { standDown } from "../lane/moves.ts";
import { type Outcome, readLane } from "../state/store.ts";
import { commit } from "../state/commit.ts";
import { placeOfEvent, readEvent } from "./event.ts";

/** One event in one lane. */
export interface Hook {
  event: Json;
  dirs: Dirs;
  place: Place;
  /** The lane as it was when the hook began. */
  lane: Lane;
  /** What to show the user; undefined for an event whose output Claude Code ignores. */
  messages?: string[];
}

/** The stored lane, unless it is that of an earlier process with the same pid. */
function laneFor({ event, place }: Pick<Hook, "event" | "place">, stored?: Lane): Lane {
  const reused = event.source === "startup" || (stored?.started && place.started && stored.started !== place.started);
  return stored && !reused ? stored : newLane(place);
}

/** Changes the hook's lane, after `enter` has brought it to the event's session. */
export function update<T>(hook: Hook, step: (change: Change) => T, { enter = true } = {}): Outcome<T> {
  const { dirs, place, messages } = hook;
  let said: string[] = [];
  const outcome = commit(dirs, place.key, (change) => {
    const { lane } = change;
    if (enter && lane.session !== place.session) beginSession(lane, place);
    if (enter) Object.assign(lane, place, { started: place.started ?? lane.started });
    const result = step(change);
    said = messages ? lane.unsaid.splice(0) : [];
    return result;
  }, (stored) => laneFor(hook, stored))!;
  messages?.push(...said);
  return outcome;
}

/** Measures the hook's transcript with all that its event and lane know of the window. */
export function measureIn({ event, place, lane }: Hook, usage: Usage, settings: Settings) {
  const size = object(event.context_window).context_window_size;
  return measure(place.transcript, usage, {
    ...lane.memory,
    env,
    setting: settings.window,
    event: typeof size === "number" && size > 0 ? size : undefined,
    settingsFiles: claudeSettingsFiles(place.claudeDir, place.project),
  });
}

/**
 * Runs a hook script: reads the event, gives it to `handle`, and prints the context that this returns for the model.
 * Whatever goes wrong, it exits 0, says why, and decides nothing.
 */
export async function runHook(
  name: string,
  handle: (hook: Hook) => Promise<string | void> | string | void,
): Promise<void> {
  const messages = name === "StopFailure" || name === "PreCompact" ? undefined : [] as string[];
  let hook: Hook | undefined;
  let context;
  try {
    const event = await readEvent();
    const dirs = dirsOf(env, args);
    const place = placeOfEvent(event, dirs);
    const interactive = !env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk");
    const verdict = exempt({ off: false, paused: false, subagent: Boolean(event.agent_id), interactive });
    if (verdict) {
      const text = `${interactive ? "A subagent" : "A session that is not interactive"} stopped: passed.`;
      if (name === "Stop") journal(dirs, [entryOf({ event: "stop", ...verdict, text }, place)]);
      return;
    }
    hook = { event, dirs, place, messages, lane: laneFor({ event, place }, readLane(dirs, place.key)) };
    if (name !== "SessionStart" && hook.lane.previous === place.session) return;
    context = await handle(hook);
  } catch (error) {
    const text = `The ${name} hook did nothing: ${messageOf(error).replace(/\.$/, "")}. Run \`next-cycle doctor\`.`;
    console.error(`next-cycle: ${text}`);
    try {
      if (hook) update(hook, (change) => fault(change, name, text), { enter: false });
    } catch { /* The state folder may be the fault. */ }
    if (name !== "PostToolBatch" && !messages?.includes(text)) messages?.push(text);
  }
  const output = {
    systemMessage: messages?.length ? messages.map((text) => `next-cycle: ${text}`).join("\n") : undefined,
    hookSpecificOutput: context ? { hookEventName: name, additionalContext: context } : undefined,
  };
  if (output.systemMessage || context) console.log(JSON.stringify(output));
}

function fault(change: Change, name: string, text: string): void {
  standDown(change, "fault", "a hook failed");
  if (name === "Stop") {
    change.lane.busy = false;
    change.notes.push({ event: "fault", action: "pass", reason: "fault", text });
  }
  report(change, "fault", text);
}
