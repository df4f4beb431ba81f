/** One node's night: the journal's counts, with what is true of each lane now. */
import { type HandoffFile, readHandoff } from "../../core/checks.ts";
import { stat } from "../../core/runtime.ts";
import type { Dirs } from "../../base/paths.ts";
import { cutText } from "../../base/text.ts";
import type { Lane } from "../../lane/lane.ts";
import type { ReportCode } from "../../lane/reports.ts";
import { handoffToShow } from "../../state/handoffs.ts";
import { journalFiles, readJournal } from "../../state/journal.ts";
import { type LaneStatus, lanesWithStatus } from "../lane_status.ts";
import { countLane, isOpen, type LaneCounts, needsHand, type Stall, sumUp } from "./sum_up.ts";

/** One lane in `report`. */
export type LaneNight = ReturnType<typeof laneNight>;

/** What `report` learns from a node. */
export interface Night {
  /** The journal's first entry; null if it has none. */
  journalFrom: string | null;
  /** Whether the journal has all that happened since the time asked for. */
  complete: boolean;
  lanes: LaneNight[];
}

const LONGEST_LINE = 200;

/** A handoff's first line of content: in Markdown, the first that is no heading or rule. */
function firstLine(read: () => HandoffFile | undefined): string | undefined {
  try {
    const lines = read()?.text.match(/\S.*/g) ?? [];
    const isHeading = (line: string, index: number): boolean =>
      /^#+(\s|$)/.test(line) || /^={3,}/.test(lines[index + 1] ?? "");
    const line = lines.find((line, index) => !isHeading(line, index) && !/^([-=*_\s]+$|```)/.test(line)) ?? lines[0];
    return line && cutText(line.trim(), LONGEST_LINE);
  } catch {
    // A handoff that cannot be read takes nothing from the counts.
    return undefined;
  }
}

/** `gone` is a process that ended with no word in the journal. */
function stateOf(counts: LaneCounts, row?: LaneStatus): "live" | "paused" | "exited" | "crashed" | "gone" {
  if (!row) return counts.ending ?? "gone";
  if (row.phase === "crashed" || row.phase === "paused") return row.phase;
  return "live";
}

/** A stall as it stands now. Its lane knows best, since a trouble may change, or end with no word in the journal. */
function updated(stall: Stall, lane?: Lane, row?: LaneStatus): Stall {
  if (!row || !isOpen(stall)) return stall;
  const report = lane?.reports[stall.reason as ReportCode];
  if (report) return { ...stall, text: report.text, fix: report.fix, cause: report.cause, mending: report.mending };
  return row.stuck ? stall : { ...stall, seconds: null };
}

function laneNight(dirs: Dirs, counts: LaneCounts, present?: { lane: Lane; row: LaneStatus }) {
  const { lane, row } = present ?? {};
  const { ending: _ending, active: _active, costBefore, handoffPath, ...counted } = counts;
  const state = stateOf(counts, row);
  const stalls = counts.stalls.map((stall) => updated(stall, lane, row));
  const logged = stalls.filter(isOpen).map(({ cause, text }) => cause ?? text);
  const unlogged = row?.stuck ? row.sentences.filter(({ cause, text }) => !logged.includes(cause ?? text)) : [];
  const own = lane && firstLine(() => handoffToShow(dirs, lane));
  return {
    ...counted,
    name: row?.name ?? counts.name,
    cost: Math.round(Math.max(counts.cost, (lane?.cost ?? 0) - costBefore) * 100) / 100,
    stalls,
    state,
    mode: row?.mode ?? null,
    needsYou: row?.needsYou ?? null,
    /** The present reading of a live lane. */
    now: row && state !== "crashed" && row.tokens !== null ? { tokens: row.tokens, window: row.window } : null,
    paused: row?.paused ?? null,
    /** What waits for the user, a sentence each. */
    needs: [...stalls.filter(needsHand), ...unlogged.filter(({ mending }) => !mending)].map(({ text }) => text),
    /** What is wrong now, and is not in the journal. */
    unlogged,
    /** The first line of its newest handoff. */
    handoff: own ?? firstLine(() => readHandoff(handoffPath ?? "")) ?? null,
  };
}

/** Every lane that is live, or that the journal has seen from `since` on. */
export function readNight(dirs: Dirs, since: number): Night {
  const entries = readJournal(dirs);
  const all = sumUp(entries, since, Date.now());
  const countsOf = ({ lane, project }: LaneStatus): LaneCounts =>
    all.findLast((counts) => counts.lane === lane) ?? { ...countLane([], since, 0), lane, project };
  const present = new Map(lanesWithStatus(dirs).map((found) => [countsOf(found.row), found]));
  const past = all.filter((counts) => counts.active && !present.has(counts));
  const journalFrom = entries[0]?.ts ?? null;
  return {
    journalFrom,
    complete: !stat(journalFiles(dirs)[0]) || Date.parse(journalFrom ?? "") <= since,
    lanes: [...present.keys(), ...past].map((counts) => laneNight(dirs, counts, present.get(counts))),
  };
}
