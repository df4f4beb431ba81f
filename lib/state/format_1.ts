/** The migration from format 1 of a lane, which 0.1.0 and 0.2.0 wrote. No other code knows that format. */
import { array, type Json, object, peekJson, remove, string } from "../core/runtime.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import { isRunning } from "../base/processes.ts";

/** The name of a state file, with its number. */
export const STATE_FILE_1 = /^(\d+)\.json$/;
/** Every file that belongs to that format alone. Drafts and orders hold prompts too. */
export const FILE_OF_FORMAT_1 = /^(\d+\.json|\d+\.\w+\.tmp|prompts\.json|order\.\w+)$/;

/** The archived files that a briefing told its session to read. */
const NAMED = /(?:before anything else|Read them now): (\/.*\/archive\/[\w-]+\/next-cycle\.md)$/gm;

/** A state of format 1, in format 2. */
export function fromFormat1(
  { born, say, unsaid, noticeAt: _, heartbeatAt, used, briefing, obstacle, ...same }: Json,
): Json {
  const clearedAt = Number(array(same.clears).at(-1)) || 0;
  // 0.1.0 had no worker to find a crash with, and no hook to tell an exit by.
  const endedUnseen = typeof same.pid === "number" && !same.workerProcess && !isRunning(same.pid);
  const ownWords = string(briefing).replace(/<(handoff|asked|answer|prompt)\b[\s\S]*<\/\1>/g, "");
  return {
    ...same,
    v: 2,
    startedByClear: born === true,
    pendingPrompt: say,
    pendingMessages: unsaid,
    reports: Object.fromEntries(Object.entries(object(same.reports)).map(([code, text]) => [code, { text }])),
    lastHandoff: used,
    checkedAt: heartbeatAt,
    briefing: briefing === undefined ? undefined : { text: briefing, at: clearedAt, inPlace: false },
    named: [...ownWords.matchAll(NAMED)].map(([, path]) => path),
    // 0.1.0 stored an obstacle as a sentence.
    obstacle: string(obstacle).includes(" ") ? undefined : obstacle,
    end: same.end ?? (endedUnseen ? { at: same.stopAt, crashed: false } : undefined),
  };
}

/** The prompts that a lane of format 1 carried. */
export function promptsOfFormat1(dirs: Dirs, key: string): { at: number; text: string }[] {
  const prompts = array(peekJson(`${laneDir(dirs, key)}/prompts.json`).prompts).map(object);
  return prompts.map(({ at, text }) => ({ at: Number(at) || 0, text: string(text) }));
}

/** Removes files of format 1. An old worker then finds no lane, and leaves. */
export function removeOldFiles(dirs: Dirs, key: string, names: string[]): void {
  // The newest state goes last, so that an old reader never takes an earlier one for it.
  const oldestFirst = names.toSorted((a, b) => (parseInt(a) || 0) - (parseInt(b) || 0));
  for (const name of oldestFirst) remove(`${laneDir(dirs, key)}/${name}`);
}
