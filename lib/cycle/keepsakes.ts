/** Gathers what an old context would take with it. */
import { messageOf } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { findProgram, output } from "../base/processes.ts";
import { type Happening, readConversation } from "../claude/conversation.ts";
import { openTasks } from "../claude/own_files.ts";
import { readGoal } from "../claude/turn.ts";
import type { Handoff, Lane } from "../lane/lane.ts";
import { readSaid, type Said, writeSaid } from "../state/lane_files.ts";
import type { Keepsakes, Sayings } from "./briefing.ts";
import { aftermathOf, chooseSaid, lastExchange, mergeSaid, saidIn, skillsIn } from "./recall.ts";

/** The most characters that a lane keeps of what was said in it. */
const SAID_LIMIT = 200_000;
const GIT_MS = 2000;

/** What a lane has kept of the user's words, with those of its newest context. */
export function sayingsOf(dirs: Dirs, lane: Lane, steps: Happening[] = readConversation(lane.transcript)): Sayings {
  // A round that we have submitted again is not the user's word, unless the user began the loop with it.
  const isRound = ({ text }: Said): boolean => text === lane.roundPrompt && text !== (lane.loopPrompt ?? text).trim();
  const recent = mergeSaid([], saidIn(steps).filter((said) => !isRound(said)));
  return { all: mergeSaid(readSaid(dirs, lane.key), recent), recent };
}

/** Keeps the user's words in the lane with that key, and gives their file's path; undefined if there are none. */
export function keepSayings(dirs: Dirs, key: string, { all }: Sayings): string | undefined {
  if (all.length > 0) return writeSaid(dirs, key, chooseSaid(all, SAID_LIMIT, () => true));
}

/** The keepsakes that are read from the old context. */
export type Gathered =
  & Pick<Keepsakes, "folder" | "goal" | "tasks" | "skills" | "aftermath" | "said" | "gaps">
  & { lastExchange: ReturnType<typeof lastExchange> };

/**
 * Reads each keepsake by itself, so that one that cannot be read costs no other. `startsIn` is the new session's folder,
 * and is absent if the old session lives on.
 */
export function gather(dirs: Dirs, lane: Lane, handoff: Handoff | undefined, startsIn?: string): Gathered {
  const gaps: string[] = [];
  const read = <T>(what: string, action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      gaps.push(`${what} could not be read: ${messageOf(error)}`);
    }
  };
  const status = lane.goalState === "lost" ? undefined : read("The goal", () => readGoal(lane.transcript));
  const steps = read("The conversation", () => readConversation(lane.transcript)) ?? [];
  const handoffAt = handoff?.at ?? 0;
  const hasMoved = startsIn && lane.cwd && lane.cwd !== startsIn;
  return {
    folder: hasMoved ? { path: lane.cwd, branch: branchOf(lane.cwd), startsIn } : undefined,
    goal: status?.end ? undefined : status?.condition ?? lane.goal,
    tasks: startsIn ? read("The task list", () => openTasks(lane.claudeDir, lane.session)) ?? [] : [],
    skills: skillsIn(steps),
    aftermath: aftermathOf(steps, handoffAt, lane.request?.since ?? handoffAt),
    lastExchange: lastExchange(steps),
    said: read("The earlier prompts", () => sayingsOf(dirs, lane, steps)) ?? { all: [], recent: [] },
    gaps,
  };
}

/** The branch that a folder is on; undefined outside a repository, on no branch, or if git takes too long. */
function branchOf(folder: string): string | undefined {
  const git = findProgram("git");
  const argv = ["-C", folder, "symbolic-ref", "--short", "--quiet", "HEAD"];
  return git && output(git, argv, { limitMs: GIT_MS })?.trim();
}
