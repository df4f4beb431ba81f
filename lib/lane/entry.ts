/** The lines of the journal, and which of them the notify targets get. */
import { newId } from "../core/json.ts";
import type { Reading } from "../core/values.ts";
import { percentOf } from "../base/format.ts";
import type { NotifyEvent } from "../config/targets.ts";
import type { Place } from "./lane.ts";
import type { Report } from "./reports.ts";

/** What happened. Its `text` never holds words of a prompt, an answer or a handoff. */
export interface Note extends Report {
  event: string;
  reason: string;
  action?: string;
  mode?: string;
  /** Whether a Stop is the first of its turn. */
  round?: boolean;
  /** Claude Code's word for an API error. */
  error?: string;
  /** The archived handoff. */
  handoff?: string;
  /** The key of the dead lane that this one continues. */
  resumes?: string;
}

/** One line of the journal. */
export interface Entry extends Note {
  v: 1;
  ts: string;
  lane: string;
  session: string;
  project: string;
  name?: string;
  tokens: number | null;
  window: number | null;
  percent: number | null;
  /** What the lane has cost up to now. */
  cost?: number;
}

/** What an entry says of its lane. */
export interface Subject {
  key: string;
  place: Pick<Place, "session" | "project" | "name">;
  view?: { reading?: Reading };
  cost?: number;
}

/** A note with its lane and figures. */
export function entryOf(note: Note, { key, place: { session, project, name }, view, cost }: Subject): Entry {
  const reading = view?.reading;
  const percent = reading ? percentOf(reading) : null;
  const figures = { tokens: reading?.tokens ?? null, window: reading?.window ?? null, percent, cost };
  return { v: 1, ts: new Date().toISOString(), lane: key, session, project, name, ...note, ...figures };
}

/** Entries as lines of the journal. They are appended in one write, so that those of several processes do not mix. */
export function linesOf(entries: Entry[]): string {
  return entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

/** The `notify` event that each journal event is sent as. */
export const SENT_AS: Record<string, NotifyEvent> = {
  stop: "reading",
  cleared: "cleared",
  report: "report",
  recovered: "recovered",
  ended: "ended",
  heartbeat: "heartbeat",
};

/** Whether an entry is an alert, which waits on disk until it is sent. */
export function isAlert({ event }: Note): boolean {
  return ["cleared", "report", "recovered", "ended"].includes(event);
}

/** An alert's file has its place in the order, and its id. */
export const ALERT_FILE = /^(\d+)-(\w+)\.json$/;

/** The name that puts an alert behind the files in the outbox. They are numbered, as a clock can step back. */
export function nextAlertName(names: string[]): string {
  const last = Math.max(0, ...names.map((name) => Number(ALERT_FILE.exec(name)?.[1] ?? 0)));
  return `${`${last + 1}`.padStart(9, "0")}-${newId()}.json`;
}
