import { readHandoff } from "../core/checks.ts";
import { type Dirs, ownHandoff } from "../base/paths.ts";
import { projectsOfOthers } from "../claude/session_files.ts";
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
