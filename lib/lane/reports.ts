/** What each report means. One is told once, and stays open until a sign shows that its trouble is over. */
import { sentence } from "../base/remedy.ts";
import type { Change } from "./events.ts";
import type { Lane, Report, ReportCode } from "./lane.ts";

/** Something that has happened in a lane, and may close reports. */
export type Sign =
  | "prompt"
  | "round"
  | "progress"
  | "stop"
  | "api-answered"
  | "work-goes-on"
  | "scheduled"
  | "job-landed"
  | "measured"
  | "below"
  | "cleared"
  | "alive"
  | "loop-ended"
  | "goal-ended"
  | "unwatched";

interface Kind {
  /** The work is `late`, or has `stopped`. With any other report it goes on. */
  work?: "late" | "stopped";
  /** The signs that its trouble is over, and what is then said. */
  overAt?: Sign[];
  over?: string;
  /** The signs that it no longer applies. */
  voidAt?: Sign[];
}

const NOT_CLEARED: Kind = { overAt: ["below", "cleared"] };
const NOT_MEASURED: Kind = { overAt: ["measured", "cleared"], over: "The lane can be measured again." };
const NOT_STARTED: Kind = {
  work: "stopped",
  overAt: ["work-goes-on"],
  over: "The work goes on again.",
  voidAt: ["loop-ended"],
};
const LOOP_GOES_ON = { over: "The loop goes on again.", voidAt: ["loop-ended" as const] };

/** Every report. `REPORTS`, in sentences.ts, words each with its cause and its remedy. */
export const KINDS: Record<ReportCode, Kind> = {
  "api-error": { work: "stopped", overAt: ["api-answered"], over: "The API answers again." },
  "usage-limit": { work: "stopped", overAt: ["api-answered"], over: "The usage limit is over." },
  "gave-up": NOT_STARTED,
  "not-restarted": { ...NOT_STARTED, voidAt: ["loop-ended", "goal-ended"] },
  "crashed": { work: "stopped", overAt: ["alive"], over: "Claude Code is running again." },
  "hooks-gone": { work: "stopped", overAt: ["prompt", "stop"], over: "The hooks run again." },
  "loop-dropped": { work: "stopped", overAt: ["scheduled"], ...LOOP_GOES_ON },
  "no-progress": { work: "late", overAt: ["progress"], over: "The work goes on again.", voidAt: ["unwatched"] },
  "wake-late": { work: "late", overAt: ["round", "scheduled"], ...LOOP_GOES_ON },
  "goal-paused": { work: "late", overAt: ["prompt", "stop"], over: "The goal goes on again.", voidAt: ["goal-ended"] },
  "dialog": { work: "late", overAt: ["stop"], over: "The dialog is closed." },
  "unprompted": { work: "late", overAt: ["prompt", "job-landed"], over: "The session has had a prompt, and goes on." },
  "needs-you": {},
  "not-stopped": { over: "The loop has ended." },
  "no-handoff": NOT_CLEARED,
  "out-of-scope": NOT_CLEARED,
  "overdue": NOT_CLEARED,
  "max-clears": NOT_CLEARED,
  "min-growth": NOT_CLEARED,
  "driver": { overAt: ["job-landed", "cleared"] },
  "goal-no-driver": { overAt: ["cleared"], voidAt: ["goal-ended"] },
  "no-transcript": NOT_MEASURED,
  "unmeasured": NOT_MEASURED,
  "compaction": { voidAt: ["cleared"] },
  "idle-compaction": { voidAt: ["cleared"] },
  "fused": { voidAt: ["cleared"] },
  "damaged": { voidAt: ["cleared"] },
  "fault": { overAt: ["stop", "cleared"], over: "next-cycle works again." },
};

/** Whether a report with that code means that the lane's work does not go on. */
export function isStall(code: string): boolean {
  return KINDS[code as ReportCode]?.work !== undefined;
}

/** The codes of a lane's open reports. */
export function openReports(lane: Lane): ReportCode[] {
  return Object.keys(lane.reports) as ReportCode[];
}

/** Tells the user, unless a report with this code is open. */
export function report({ lane, notes }: Change, code: ReportCode, words: string | Report): void {
  if (lane.reports[code]) return;
  const said: Report = typeof words === "string" ? sentence(words) : words;
  lane.reports[code] = said;
  lane.pendingMessages = [...lane.pendingMessages.slice(-9), said.text];
  notes.push({ event: "report", reason: code, ...said });
}

/** Closes the reports that a sign closes. */
export function closeAt(change: Change, sign: Sign): void {
  for (const code of openReports(change.lane)) {
    if (KINDS[code].overAt?.includes(sign)) recover(change, code);
    if (KINDS[code].voidAt?.includes(sign)) dismiss(change, code);
  }
}

/** Closes a report, if it is open, and tells the user that the trouble is over. */
export function recover(change: Change, code: ReportCode): void {
  if (!takeReport(change, code)) return;
  change.notes.push({ event: "recovered", reason: code, text: KINDS[code].over ?? "Clearing works again." });
}

/** Closes these reports, where they are open, with no message: they no longer apply. */
export function dismiss(change: Change, ...codes: ReportCode[]): void {
  for (const code of codes) {
    if (!takeReport(change, code)) continue;
    change.notes.push({ event: "closed", reason: code, text: `The report "${code}" no longer applies.` });
  }
}

function takeReport({ lane }: Change, code: ReportCode): boolean {
  const text = lane.reports[code]?.text;
  delete lane.reports[code];
  lane.pendingMessages = lane.pendingMessages.filter((message) => message !== text);
  return text !== undefined;
}
