/** Counts a clear as ours, gathers what it takes from the session, and briefs the new one. */
import { cutText } from "../base/format.ts";
import { replaceFile } from "../base/files.ts";
import { type Dirs, ownHandoff, restOfBriefing } from "../base/paths.ts";
import { findProgram, output } from "../base/programs.ts";
import { messageOf, remove } from "../base/runtime.ts";
import { type Asked, askedPrompts } from "../claude/asked_prompts.ts";
import { readGoal } from "../claude/goal.ts";
import { openTasks } from "../claude/open_tasks.ts";
import { promptsSince } from "../claude/turn.ts";
import { OWN_PROMPTS } from "../lane/jobs.ts";
import type { Lane, Request } from "../lane/lane.ts";
import { archive, archiveUnused } from "../state/archive.ts";
import { readCarried, writeCarried } from "../state/carried_prompts.ts";
import { readHandoff } from "../state/handoffs.ts";
import { briefingOf, type Keepsakes } from "./briefing.ts";
import { has, tellUnwritable, unwritableText } from "./dispatch.ts";
import { type Hook, send } from "./run_hook.ts";

const CARRIED_PROMPTS = 20;
/** A longer prompt is cut. The old transcript has all of it. */
const PROMPT_CHARACTERS = 20_000;
const GIT_MS = 2000;

/** Briefs the session that the lane's open request has begun. The briefing goes out whatever cannot be written. */
export function confirmClear(hook: Hook, request: Request): void {
  const { dirs, place, lane } = hook;
  const tryTo = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      tellUnwritable(dirs, place, error, { insists: hook.output.messages.length === 0 });
      hook.output.messages = [unwritableText(dirs, error)];
    }
  };

  // The archive comes first: a crash after it loses nothing, and the next prompt's hook confirms instead.
  const archived = tryTo(() => archive(dirs, request.id, request.handoff.text));
  const keepsakes = { ...gather(dirs, lane, request, hook.input.cwd || place.project), archived };
  const briefing = briefingOf(keepsakes, (text) => tryTo(() => keepRest(dirs, place.key, text)));
  tryTo(() => writeCarried(dirs, place.key, keepsakes.asked));

  const outcome = tryTo(() => send(hook, { type: "cleared", archived, briefing, goal: keepsakes.goal }));
  if (!outcome) hook.output.context = briefing;
  if (!has(outcome, "brief-model") || !archived) return;
  tryTo(() => {
    const own = ownHandoff(dirs, place.key);
    if (readHandoff(own)?.text === request.handoff.text) remove(own);
    else archiveUnused(dirs, place.key);
  });
}

function keepRest(dirs: Dirs, key: string, text: string): string {
  const path = restOfBriefing(dirs, key);
  replaceFile(path, text);
  return path;
}

/** Reads each keepsake by itself, so that one that cannot be read costs no other. */
function gather(dirs: Dirs, lane: Lane, request: Request, startsIn: string): Keepsakes {
  const gaps: string[] = [];
  const read = <T>(what: string, action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      gaps.push(`${what} could not be read: ${messageOf(error)}`);
    }
  };
  const status = lane.goalState === "lost" ? undefined : read("The goal", () => readGoal(lane.transcript));
  const late = read("The prompts after the handoff", () => promptsSince(lane.transcript, request.since)) ?? [];
  const carried = lane.startedByClear ? readCarried(dirs, lane.key) : [];
  const newer = read("The earlier prompts", () => askedPrompts(lane.transcript, CARRIED_PROMPTS, isOurs)) ?? [];
  return {
    lane,
    handoff: request.handoff,
    folder: lane.cwd && lane.cwd !== startsIn ? { path: lane.cwd, branch: branchOf(lane.cwd), startsIn } : undefined,
    goal: status ? status.condition ?? undefined : lane.goal,
    tasks: read("The task list", () => openTasks(lane.claudeDir, lane.session)) ?? [],
    asked: newestPrompts(carried, newer),
    late,
    gaps,
  };
}

function isOurs(prompt: string): boolean {
  return prompt.startsWith("next-cycle: ") || Object.values(OWN_PROMPTS).includes(prompt);
}

/** The newest different prompts among those that were carried and those of the old session. */
function newestPrompts(carried: Asked[], newer: Asked[]): Asked[] {
  const bounded = newer.map(({ at, text }) => {
    const isLong = text.length > PROMPT_CHARACTERS;
    return { at, text: isLong ? `${cutText(text, PROMPT_CHARACTERS)}… (cut; its transcript has the rest)` : text };
  });
  const older = carried.filter(({ text }) => !bounded.some((prompt) => prompt.text === text));
  return [...older, ...bounded].slice(-CARRIED_PROMPTS);
}

/** The branch that a folder is on; undefined outside a repository, on no branch, or if git takes too long. */
function branchOf(folder: string): string | undefined {
  const git = findProgram("git");
  const argv = ["-C", folder, "symbolic-ref", "--short", "--quiet", "HEAD"];
  return git && output(git, argv, { limitMs: GIT_MS })?.trim();
}
