import type { Cron } from "../claude/cron.ts";
import type { Reading } from "../base/format.ts";
import type { Learnt } from "../claude/measure.ts";
import type { DriverName } from "../config/settings.ts";
import type { Request } from "./request.ts";

/** Where a lane runs, as every hook event tells it. */
export interface Place {
  key: string;
  pid?: number;
  /** When Claude Code says that its process began, which tells a reused pid from the first. */
  started?: number;
  session: string;
  transcript: string;
  project: string;
  claudeDir: string;
  /** The session's `NEXT_CYCLE_` variables, so that the worker and the command line use the same settings. */
  variables: Record<string, string>;
  pane?: { socket: string; id: string };
}

/** One Claude Code process, across its sessions. All times are in milliseconds since the epoch. */
export interface Lane extends Place {
  v: 1;
  /** The session before this one, whose late events are ignored. */
  previous?: string;
  busy: boolean;
  promptAt: number;
  stopAt: number;
  /** Turns in a row that ended in an API error. */
  failures: number;

  reading?: Reading;
  /** Recent readings, as shares of the threshold. */
  history: number[];
  memory: Learnt;
  /** Whether this session was born of our clear, and its first reading if so. */
  born: boolean;
  firstTokens?: number;

  crons: Cron[];
  /** `never` only if Claude Code has said so. */
  loop: "unknown" | "never" | "running" | "ended";
  /** Background tasks that were running at the last Stop. */
  tasks: string[];

  asks: number;
  askedAt: number;
  /** When the last mid-turn notice was given. */
  noticeAt: number;
  forced: boolean;
  pausedUntil?: number;

  driver?: DriverName;
  request?: Request;
  /** Since when a clear has been wanted, across withdrawn requests. */
  dueSince?: number;
  used?: { path: string; at: number };
  /** The confirmed clears of the last day. */
  clears: number[];
  /** A prompt for the driver to submit, unless another comes first. */
  say?: { text: string; at: number };
  /** When the loop's first round after a clear is due. */
  wakeAt?: number;
  /** The one worker that may act. Any other exits. */
  worker?: string;
  /** What holds the driver up. */
  obstacle?: string;

  /** Unresolved reports, by reason. */
  reports: Record<string, string>;
  /** Messages for the user, until a hook can show them. */
  unsaid: string[];
}

/** A line for the journal. `text` is a sentence, and never holds text of a prompt or a handoff. */
export interface Note {
  event: string;
  reason: string;
  text: string;
  action?: string;
  mode?: string;
  /** The archived handoff. */
  handoff?: string;
}

/** One change to a lane. Transitions edit its private copy and do no I/O, so the store can run them again. */
export interface Change {
  lane: Lane;
  now: number;
  notes: Note[];
}

/** The fields that begin anew with each session. */
function newSession() {
  return {
    busy: false,
    born: false,
    forced: false,
    asks: 0,
    askedAt: 0,
    firstTokens: undefined,
    reading: undefined,
    request: undefined,
    dueSince: undefined,
    say: undefined,
    wakeAt: undefined,
    obstacle: undefined,
  };
}

/** A lane that nothing has happened in. */
export function newLane(place: Place): Lane {
  const times = { promptAt: 0, stopAt: 0, noticeAt: 0, failures: 0 };
  const lists = { history: [], crons: [], tasks: [], clears: [], unsaid: [], memory: {}, reports: {} };
  return { v: 1, ...place, ...times, ...lists, ...newSession(), loop: "unknown" };
}

/** A lane's place alone. */
export function placeOf({ key, pid, started, session, transcript, project, claudeDir, variables, pane }: Lane): Place {
  return { key, pid, started, session, transcript, project, claudeDir, variables, pane };
}

/** Moves a lane to the session of `place`, keeping what belongs to the process. */
export function beginSession(lane: Lane, place: Place): void {
  const previous = lane.session === place.session ? undefined : lane.session;
  Object.assign(lane, newSession(), place, { previous, memory: { ...lane.memory, searched: 0 } });
}

export function isPaused({ pausedUntil = 0 }: Lane, now: number): boolean {
  return now < pausedUntil;
}

/** Tells the user, once per reason until it is resolved. */
export function report({ lane, notes }: Change, reason: string, text: string): void {
  if (lane.reports[reason]) return;
  lane.reports[reason] = text;
  lane.unsaid = [...lane.unsaid.slice(-9), text];
  notes.push({ event: "report", reason, text });
}

/** Lets these reasons be reported again. */
export function resolve(lane: Lane, ...reasons: string[]): void {
  for (const reason of reasons) delete lane.reports[reason];
}
