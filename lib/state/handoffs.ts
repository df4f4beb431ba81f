/** Handoffs on disk: where a lane's may be, and the archive of those that were used. */
import { type HandoffFile, readHandoff } from "../core/checks.ts";
import { ifExists, list, makeDir, newId, remove, removeDir, rename, replaceFile } from "../core/runtime.ts";
import { type Dirs, laneDir, ownHandoff } from "../base/paths.ts";
import { projectsOfOthers } from "../claude/own_files.ts";
import { readTurn, type Turn } from "../claude/turn.ts";
import type { Candidate } from "../lane/events.ts";
import type { Handoff, Lane, Place } from "../lane/lane.ts";
import { liveLanes } from "./lane_files.ts";

/** The places of a lane's handoff, in order. All but the first are shared. */
export function handoffPlaces(dirs: Dirs, { key, project, claudeDir }: Place): string[] {
  return [ownHandoff(dirs, key), ...project ? [`${project}/next-cycle.md`] : [], `${claudeDir}/next-cycle.md`];
}

/** The shared places that other live sessions could write to, whether or not our hooks have seen them yet. */
function contested(dirs: Dirs, place: Place): Set<string> {
  const lanes = liveLanes(dirs).filter((lane) => lane.pid && lane.key !== place.key);
  const unseen = projectsOfOthers(place.claudeDir, place.pid).map((project) => ({ ...place, project }));
  return new Set([...lanes, ...unseen].flatMap((other) => handoffPlaces(dirs, other).slice(1)));
}

/** Whether this turn made the file as it now is: by its content where the call shows that, else by its time. */
function wroteIt(turn: Turn, { path, at, text }: Candidate): boolean {
  return turn.writes.some(({ input, from, until }) => {
    if (input.file_path !== undefined && input.file_path !== path) return false;
    if (typeof input.content === "string") return input.content.replaceAll("\r", "") === text.replaceAll("\r", "");
    return at >= from - 1000 && at <= until;
  });
}

/** The handoffs that exist for a lane, in the order of their places. */
export function findHandoffs(dirs: Dirs, place: Place, turn: Turn): Candidate[] {
  let shared: Set<string> | undefined;
  return handoffPlaces(dirs, place).flatMap((path, index) => {
    const handoff = readHandoff(path);
    if (!handoff || handoff.flaw || index === 0) return handoff ?? [];
    if (wroteIt(turn, handoff)) return handoff;
    shared ??= contested(dirs, place);
    return shared.has(path) ? { ...handoff, flaw: "contested" as const } : { ...handoff, foreign: true };
  });
}

/** The newest handoff that is known to be a lane's own, of any age: in one of its places, or in the archive. */
export function lastHandoffOf(dirs: Dirs, lane: Lane): Handoff | undefined {
  const { lastHandoff: last } = lane;
  const archived = last?.archived ? readHandoff(last.archived) : undefined;
  const inArchive = last && archived ? [{ ...archived, path: last.path, at: last.at, foreign: last.foreign }] : [];
  const inPlaces = findHandoffs(dirs, lane, readTurn(lane.transcript)).filter(({ foreign }) => !foreign);
  const usable = [...inArchive, ...inPlaces].filter(({ text, flaw }) => text.trim() && !flaw);
  return usable.sort((a, b) => b.at - a.at)[0];
}

/** The handoff to show of a lane: its own file, else the newest of the shared ones and of its last in the archive. */
export function handoffToShow(dirs: Dirs, lane: Lane): HandoffFile | undefined {
  const [own, ...shared] = handoffPlaces(dirs, lane).map(readHandoff);
  const { archived, at = 0 } = lane.lastHandoff ?? {};
  const last = archived && readHandoff(archived);
  const others = [...shared, last && { ...last, at }].flatMap((handoff) => handoff || []);
  return own ?? others.sort((a, b) => b.at - a.at)[0];
}

/** What a handoff's `Needs you:` line says, in whatever Markdown it stands. One that says "nothing" is none. */
export function needIn(handoff: string): string | undefined {
  const lines = handoff.matchAll(/^[ \t>#*_+-]{0,20}needs you[*_]{0,2}[:：][*_]{0,2}\s*(.*)/gim);
  const isEmpty =
    /^([^\p{L}\p{N}]*(nothing|none|no|n\/a|없음|없습니다)?( (yet|for now|right now))?[^\p{L}\p{N}]*$|#)/iu;
  return [...lines].map(([, need = ""]) => need.trim().slice(0, 500)).find((need) => !isEmpty.test(need));
}

/** Tags that are spoken of and not used: one in backticks, or a pair with only filler between its two. */
const MENTIONS = /`<\/?handoff>`|<handoff>(?:[\s.…,`'"]|\b(?:and|or|to|a|the|closing|tag)\b)*<\/handoff>/g;

/** The text from the first `<handoff>` to the last `</handoff>`, so that a handoff may itself speak of the tags. */
export function taggedHandoff(reply: string): string | undefined {
  const used = reply.replace(MENTIONS, (mention) => " ".repeat(mention.length));
  const start = used.indexOf("<handoff>");
  const end = used.lastIndexOf("</handoff>");
  if (start < 0 || end < start) return;
  return `${reply.slice(start + "<handoff>".length, end).trim()}\n`;
}

const ARCHIVE_ENTRIES = 200;

function entryPath(dirs: Dirs, id: string): string {
  makeDir(`${dirs.state}/archive/${id}`);
  replaceFile(`${dirs.state}/archive/.format`, '{"version": 1}\n');
  return `${dirs.state}/archive/${id}/next-cycle.md`;
}

/** Keeps `text`, and gives its path. Doing it twice does no harm. */
export function archive(dirs: Dirs, id: string, text: string): string {
  const path = entryPath(dirs, id);
  replaceFile(path, text);
  return path;
}

/** Moves a lane's own handoff, if it has one that no clear used, to the archive, and gives its path there. */
export function archiveUnused(dirs: Dirs, key: string): string | undefined {
  if (!list(laneDir(dirs, key)).includes("next-cycle.md")) return;
  const path = entryPath(dirs, `${newId()}-unused`);
  return ifExists(() => {
    rename(ownHandoff(dirs, key), path);
    return path;
  });
}

/** Removes a folder that holds files alone. */
export function removeFlat(dir: string): void {
  for (const name of list(dir)) remove(`${dir}/${name}`);
  removeDir(dir);
}

function entryDirs(dirs: Dirs): string[] {
  const names = list(`${dirs.state}/archive`).filter((name) => !name.startsWith("."));
  return names.sort().map((name) => `${dirs.state}/archive/${name}`);
}

/** Removes the oldest entries, but for those with a file that a lane's briefing names. */
export function trimArchive(dirs: Dirs, named: string[]): void {
  const old = entryDirs(dirs).slice(0, -ARCHIVE_ENTRIES);
  old.filter((dir) => !named.includes(`${dir}/next-cycle.md`)).forEach(removeFlat);
}

/** The entries in which version 0.2.0 and earlier kept prompts. */
export function archivedPrompts(dirs: Dirs): string[] {
  return entryDirs(dirs).filter((dir) => dir.endsWith("-more"));
}
