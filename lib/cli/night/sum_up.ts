/** Counting what the journal says of each lane. Pure. */
import type { Entry } from "../../lane/entry.ts";
import type { Report } from "../../lane/reports.ts";

/** A time during which a lane was reported as stuck. */
export interface Stall extends Omit<Report, "since"> {
  reason: string;
  from: string;
  /** Null if it has not ended. */
  until: string | null;
  /** Its length, or its length so far. Null if it has ended and the journal does not say when. */
  seconds: number | null;
}

/** Whether a stall still goes on, and is not being seen to. */
export function needsHand(stall: Stall): boolean {
  return isOpen(stall) && !stall.mending;
}

/** Whether a stall still goes on. */
export function isOpen({ until, seconds }: Stall): boolean {
  return until === null && seconds !== null;
}

/** What one lane did. A process that resumed a dead lane counts as that lane, under the new key. */
export type LaneCounts = ReturnType<typeof countLane>;

/** Stops that are not a turn of the lane's own loop. */
const NO_ROUND = ["subagent", "not-interactive"];

/** How the journal last saw the process end, if it did. */
function endingOf(rows: Entry[]): "exited" | "crashed" | null {
  for (const { event, reason } of rows.toReversed()) {
    if (event === "exit") return "exited";
    if (event === "report" && reason === "crashed") return "crashed";
    if (event === "start" || event === "stop") return null;
  }
  return null;
}

/** The entries of each lane. A key is a pid, which a later process may get too. */
function splitByLane(rows: Entry[]): Entry[][] {
  const lanes = new Set<Entry[]>();
  const byKey = new Map<string, Entry[]>();
  for (const row of rows) {
    let lane = byKey.get(row.lane) ?? [];
    if (row.event === "start") {
      const resumed = row.resumes === undefined ? undefined : byKey.get(row.resumes);
      const isAnotherProcess = endingOf(lane) !== null || lane.at(-1)?.project !== row.project;
      if (isAnotherProcess && resumed !== lane) lane = [];
      if (resumed && resumed !== lane) {
        resumed.push(...lane);
        lanes.delete(lane);
        lane = resumed;
      }
    }
    lane.push(row);
    lanes.add(lane);
    byKey.set(row.lane, lane);
  }
  return [...lanes];
}

/** The first Stop of each turn. Version 0.1.0 did not mark it, but there only an ask makes a turn go on. */
function roundsIn(rows: Entry[]): Entry[] {
  const stops = rows.filter(({ event, reason }) => event === "stop" && !NO_ROUND.includes(reason));
  return stops.filter(({ round }, index) => {
    const before = stops[index - 1];
    return round ?? (before?.action !== "ask" || before.mode === "observe");
  });
}

function closes(row: Entry, reason: string, isOfOldFormat: boolean): boolean {
  if (row.event === "recovered" || row.event === "closed") return row.reason === reason;
  if (row.resumes !== undefined) return reason === "crashed";
  // Version 0.1.0 reports a reason again only once it was resolved.
  if (isOfOldFormat && row.event === "report") return row.reason === reason;
  return (row.event === "exit" && row.reason !== "moved") || (isOfOldFormat && row.event === "cleared");
}

function stallsIn(rows: Entry[], now: number): Stall[] {
  const firstMarked = rows.findIndex(({ round }) => round !== undefined);
  const stalls: Stall[] = [];
  let open: { stall: Stall; isOfOldFormat: boolean }[] = [];
  for (const [index, row] of rows.entries()) {
    for (const { stall, isOfOldFormat } of open) {
      if (!closes(row, stall.reason, isOfOldFormat)) continue;
      stall.until = row.ts;
      stall.seconds = secondsBetween(stall.from, Date.parse(row.ts));
    }
    open = open.filter(({ stall }) => stall.until === null);
    if (row.event !== "report" || open.some(({ stall }) => stall.reason === row.reason)) continue;
    const { reason, text, fix, cause, mending, since } = row;
    const from = since ? new Date(since).toISOString() : row.ts;
    const stall = { reason, text, fix, cause, mending, from, until: null, seconds: secondsBetween(from, now) };
    stalls.push(stall);
    open.push({ stall, isOfOldFormat: firstMarked < 0 || index < firstMarked });
  }
  return stalls;
}

/** Never below zero, though a clock may step back. */
function secondsBetween(ts: string, end: number): number {
  return Math.max(0, Math.round((end - Date.parse(ts)) / 1000));
}

function peakOf(rows: Entry[]): { tokens: number; window: number | null } | null {
  let peak = null;
  for (const { tokens, window } of rows) {
    if (typeof tokens === "number" && tokens > (peak?.tokens ?? -1)) peak = { tokens, window };
  }
  return peak;
}

/** The counts of one lane's entries. */
export function countLane(rows: Entry[], since: number, now: number) {
  const isRecent = ({ ts }: Entry): boolean => Date.parse(ts) >= since;
  const recent = rows.filter(isRecent);
  const withEvent = (name: string): Entry[] => recent.filter(({ event }) => event === name);
  const byKind = Map.groupBy(withEvent("failure"), ({ error }) => error ?? "unknown");
  const turns = recent.filter(({ event }) => ["revived", "failure", "stop"].includes(event));
  const newest = rows.findLast(({ event }) => event === "start" || event === "stop") ?? rows.at(-1);
  const costUpTo = (entries: Entry[]): number => entries.findLast(({ cost }) => cost !== undefined)?.cost ?? 0;
  const costBefore = costUpTo(rows.filter((row) => !isRecent(row)));
  return {
    lane: newest?.lane ?? "",
    project: newest?.project ?? "",
    name: rows.findLast(({ name }) => name)?.name ?? null,
    rounds: roundsIn(rows).filter(isRecent).length,
    clears: withEvent("cleared").length,
    /** In dollars: what it has cost in the time asked for, and what it had cost before. */
    cost: Math.max(0, costUpTo(rows) - costBefore),
    costBefore,
    peak: peakOf(recent),
    errors: withEvent("failure").length,
    errorKinds: Object.fromEntries([...byKind].map(([kind, failures]) => [kind, failures.length])),
    /** Tries that began a turn after an API error, and those of them whose turn failed too. */
    revivals: withEvent("revived").length,
    failedRevivals:
      turns.filter(({ event }, index) => event === "revived" && turns[index + 1]?.event === "failure").length,
    relaunches: withEvent("relaunched").length,
    /** The keys of the dead processes that this one continues. */
    resumes: recent.flatMap(({ resumes }) => resumes ?? []),
    stalls: stallsIn(rows, now).filter(({ until }) => until === null || Date.parse(until) >= since),
    endings: withEvent("ended").map(({ ts, reason, text }) => ({ at: ts, reason, text })),
    ending: endingOf(rows),
    /** The newest handoff in the archive, of any age. */
    handoffPath: rows.findLast(({ handoff }) => handoff)?.handoff ?? null,
    /** Whether the journal has anything of this lane in the time asked for. */
    active: recent.some(({ event, reason }) => event !== "stop" || !NO_ROUND.includes(reason)),
  };
}

/** The counts of every lane in the journal, from `since` on, oldest lane first. */
export function sumUp(entries: Entry[], since: number, now: number): LaneCounts[] {
  return splitByLane(entries).map((rows) => countLane(rows, since, now));
}
