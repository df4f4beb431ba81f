/** What the command line and the installer can do to a lane. */
import type { Dirs } from "../base/paths.ts";
import { readUsage } from "../claude/usage.ts";
import { loadSettings } from "../config/settings.ts";
import { canPrompt } from "../drivers/drive.ts";
import { isPaused, type Lane, placeOf } from "../lane/lane.ts";
import { paused, resumed, standDown, WRITE_NOW } from "../lane/moves.ts";
import { commit, ensureWorker } from "../state/commit.ts";
import { isBusy, liveLanes } from "../state/live.ts";
import { decide } from "./decide.ts";

/** Whether a command was carried out, and a sentence about it. */
export interface Answer {
  ok: boolean;
  text: string;
}

/** Pauses a lane; with no `ms`, until it is resumed. */
export function pauseLane(dirs: Dirs, lane: Lane, ms?: number): Answer {
  return {
    ok: true,
    text: commit(dirs, lane.key, (change) => paused(change, ms))?.notes.at(-1)?.text ?? "It has gone.",
  };
}

/** Ends a lane's pause. */
export function resumeLane(dirs: Dirs, lane: Lane): Answer {
  return { ok: true, text: commit(dirs, lane.key, resumed)?.notes.at(-1)?.text ?? "It has gone." };
}

/** Lets go of every lane, and ends their workers. With the hooks gone, a clear would come with no handoff after it. */
export function releaseLanes(dirs: Dirs): void {
  for (const { key } of liveLanes(dirs)) {
    commit(dirs, key, (change) => {
      standDown(change, "uninstall", "next-cycle was uninstalled");
      change.lane.worker = undefined;
    });
  }
}

/** Gates an idle lane now, and leaves a busy one to its next Stop. */
export async function clearLane(dirs: Dirs, lane: Lane): Promise<Answer> {
  const [ok, text] = await force(dirs, lane);
  return { ok, text };
}

async function force(dirs: Dirs, found: Lane): Promise<[boolean, string]> {
  const settings = await loadSettings(dirs, found.variables);
  if (settings.mode !== "on") return [false, `Mode is ${settings.mode}. Run next-cycle install --mode on.`];
  if (isPaused(found, Date.now())) return [false, "It is paused. Run next-cycle resume first."];
  const lane = commit(dirs, found.key, ({ lane, notes }) => {
    Object.assign(lane, { forced: true, asks: 0 });
    notes.push({ event: "forced", reason: "command", text: "next-cycle clear was run." });
  })?.lane ?? found;
  if (isBusy(lane)) return [true, "It will be cleared when this turn ends, once it has a fresh handoff."];

  const hook = { event: {}, dirs, place: placeOf(lane), lane, messages: [] };
  const { verdict, text, lane: gated } = await decide(hook, settings, readUsage(lane.transcript), { atStop: false });
  if (verdict?.action !== "ask") return [gated.forced, [...new Set([text, ...hook.messages])].join(" ")];
  const able = canPrompt(dirs, gated);
  const asked = commit(dirs, lane.key, ({ lane, now }) => {
    Object.assign(lane, { busy: false, asks: 0 }, able && { say: { text: WRITE_NOW, at: now } });
  });
  if (asked) ensureWorker(dirs, asked.lane);
  return [
    true,
    able ? text : "It has no fresh handoff, and its driver cannot type: it is asked after its next prompt.",
  ];
}
