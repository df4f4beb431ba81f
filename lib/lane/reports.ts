/** A report is told once, and stays open until what it tells of is over. */
import { type Sentence, sentence } from "../base/remedy.ts";
import type { Change } from "./events.ts";
import type { Lane, ReportCode } from "./lane.ts";
import { RECOVERIES } from "./sentences.ts";

/** The reports which mean that the lane's work has stopped. The others only keep it from being cleared. */
export const STALLS: ReportCode[] = [
  "api-error",
  "crashed",
  "dialog",
  "gave-up",
  "goal-paused",
  "hooks-gone",
  "loop-dropped",
  "not-restarted",
  "unprompted",
  "usage-limit",
  "wake-late",
];

/** The codes of a lane's open reports. */
export function openReports(lane: Lane): ReportCode[] {
  return Object.keys(lane.reports) as ReportCode[];
}

/** Tells the user, unless a report with this code is open. */
export function report({ lane, notes }: Change, code: ReportCode, words: string | Sentence): void {
  if (lane.reports[code]) return;
  const said = typeof words === "string" ? sentence(words) : words;
  lane.reports[code] = said;
  lane.pendingMessages = [...lane.pendingMessages.slice(-9), said.text];
  notes.push({ event: "report", reason: code, ...said });
}

/** Closes these reports, where they are open, and tells the user that the trouble is over. */
export function recover(change: Change, ...codes: ReportCode[]): void {
  for (const code of codes) {
    if (!takeReport(change, code)) continue;
    change.notes.push({ event: "recovered", reason: code, text: RECOVERIES[code] ?? "Clearing works again." });
  }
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
