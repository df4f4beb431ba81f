/**
 * A lane is one Claude Code process, through all its clears. It stores what is wanted there. What Claude Code can be
 * asked for is in a `Snapshot`, which is taken at each look. All times are in milliseconds since the epoch.
 */
import type { Reading } from "../core/values.ts";
import type { Sentence } from "../base/remedy.ts";
import type { Settings } from "../config/settings.ts";
import type { Note } from "./entry.ts";
import type { Report, ReportCode } from "./reports.ts";
import type { Step } from "./steps.ts";
import type { Word } from "./words.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
/** A watcher that has not renewed its lock for this long has gone. */
export const WATCHER_STALE_MS = 10_000;
/** A mod that lives writes its lane at least twice in this time. */
export const SILENT_MS = 60_000;

export interface Lane extends Work {
  v: 3;
  key: string;
  /** What the mod last saw, for the gate, the watcher and the command line. */
  place: Place;
  view: View;
  /** Whether a loop has run here. It has an `endedAt` once that loop is over. */
  loop?: { endedAt?: number };
  /** Claude Code's schedule and goal are to be made what the lane says. At other times the lane follows them. */
  isSyncOwed?: boolean;
  /** We owe the work a new start at this time. */
  start?: { at: number; cause: "error" | "limit" | "crash" | "resume" | "held" | "cleared" };
  /** The jobs that wait. The text of each is in its command's file, in the inbox. */
  queue: { id: string; at: number; beginning: string }[];
  /** The user's prompt that is being worked on. It has an `id` if it came by `send`. */
  job?: { id?: string; at: number; text: string; isCutOff?: boolean };
  turn?: Turn;
  outage?: Outage;
  /** When a `next-cycle stop` that has not begun is due. */
  stopAt?: number;
  stopped?: Stopped;
  pause?: { since: number; until: number };
  clear?: Clear;
  context: Context;
  /** The newest handoff. It is `current` until more work follows it, and `archived` once it has left its file. */
  handoff?: { at: number; isCurrent?: boolean; archived?: string; needsYou?: string };
  /** The model's last answer. */
  answer?: { at: number; text: string };
  /** The clears of the last day. A `rescue` is one of a conversation that the API refused. */
  clears: { at: number; isRescue?: boolean }[];
  /** Recent readings, as shares of the threshold. */
  history: number[];
  /** In dollars, as Claude Code counts them. */
  cost: number;
  /** How often each step has been tried since the last prompt. */
  tries: Partial<Record<Step, number>>;
  /** Troubles that happened at one moment, and so cannot be asked for at a later look. */
  noted: Partial<Record<ReportCode, Report>>;
  /** The problems that the user has been told of. */
  reports: Partial<Record<ReportCode, Report>>;
  /** The answers to recent commands. */
  receipts: Receipt[];
  end?: End;
  /** When we started Claude Code again for this work, in the last hour. */
  relaunches: number[];
}

/** Work that goes on with nobody at the keyboard. */
export interface Work {
  round?: Round;
  /** The crons and reminders. The wake-up of a self-paced loop is not among them. */
  crons: Cron[];
  /** The condition of an unmet `/goal`. */
  goal?: string;
}

/** A self-paced loop. */
export interface Round {
  /** The prompt of its next round, and the one that the user began it with. */
  prompt: string;
  began?: string;
  /** When its wake-up fires. Without this, the next round has yet to be scheduled. */
  at?: number;
  /** Why it has no next round. Someone may have meant that, so it is reported and never started again. */
  lapse?: "dropped" | "interrupted" | "hook" | "cancelled";
}

/** A wake-up or a cron, as Claude Code's CronList gives it. */
export interface Cron {
  id: string;
  cron: string;
  prompt: string;
  recurring?: boolean;
  durable?: boolean;
  nextFireAt?: number;
}

/** Where a lane runs. */
export interface Place {
  pid: number;
  /** When Claude Code says that its process began, which tells a reused id from the first. */
  started?: number;
  session: string;
  transcript: string;
  project: string;
  claudeDir: string;
  /** The shell's folder. */
  cwd: string;
  /** The session's `NEXT_CYCLE_` variables. */
  variables: Record<string, string>;
  /** The session has gone to the background, and this process only shows the list of sessions. */
  isParked?: boolean;
  /** What the user has named the session. */
  name?: string;
  model?: string;
  permissionMode?: string;
  /** `server` is the process id of tmux, and `session` the name of the pane's tmux session. */
  pane?: { socket: string; server?: string; id: string; session?: string };
}

/** What Claude Code is doing. */
export interface View {
  /** When the mod last looked. */
  at: number;
  reading?: Reading;
  /** The kind of dialog that is open. */
  dialog?: string;
  /** The tool calls that are under way. */
  calls: { name: string; input: string; limitMs: number }[];
  /** When a reply or a tool's result last came, a subagent's too. */
  progressAt: number;
  /** After Escape in a turn, Claude Code has refused a step. It refuses all until someone types there. */
  isEscaped?: boolean;
  /** Whether classic hook events reach the mod, once a turn has shown that. If they do not, nor does a compaction. */
  hearsHooks?: boolean;
  /** Why the clear in place cannot be used, so that `/clear` is. */
  fallback?: string;
  /** In a pause, what would be reported without it. */
  unsaid?: string;
}

/** The answers of one look. */
export interface Snapshot extends View {
  /** No turn and no background agent has run for a moment. */
  isAtRest: boolean;
  /** A prompt has been typed, and the model has not had it yet. */
  hasQueuedPrompt: boolean;
  /** A step has been begun, and what is seen may not show it yet. */
  isActing: boolean;
  /** That step is a prompt, and the model has not had it yet. */
  isSubmitting?: boolean;
  schedule: Cron[];
  /** The goal that Claude Code has. */
  goal?: string;
  /** Whether Claude Code's settings still have the gate. */
  hasGate: boolean;
  /** Why the settings cannot be used. The last good ones stand in for them. */
  fault?: string;
}

/** Who began a turn: the user by typing or by `send`, a wake-up or a cron, an event such as a Monitor's, or we. */
export type Origin = "user" | "schedule" | "event" | "us";

/** The turn that is under way. */
export interface Turn {
  by: Origin;
  since: number;
  isRound?: boolean;
  /** The gate's verdicts since the last prompt. */
  stops: { at: number; action: string; reason: string }[];
  hasQueuedPrompt?: boolean;
  /** It has been told to wrap up. */
  isWarned?: boolean;
}

/** Turns in a row that ended in an API error. */
export interface Outage {
  since: number;
  failures: number;
  /** Claude Code's word for the last error, and its HTTP status. */
  error: string;
  status?: number;
  outlook: "passing" | "lasting";
  /** When a usage limit that is used up is reset. */
  resetAt?: number;
  /** After a 400 or a 413, a small request shows whether the API refuses this conversation or the whole account. */
  refused?: "unknown" | "conversation" | "account";
  /** How often in a row it was the conversation. */
  refusals: number;
  /** Why it is not tried again. */
  final?: "policy" | "revive-off" | "mode" | "gave-up" | "stopped";
}

/** A stop that has begun. It lasts until `resume`, or until the user begins new work. */
export interface Stopped {
  /** The work that it has ended. */
  work: Work;
  /** Until the user's next prompt nothing may start a turn. This counts the events that were kept from doing so. */
  holds?: { missed: number };
}

/** A clear that is due. It waits for a Stop, for our prompt for a handoff, for us, or for the user's script. */
export interface Clear {
  waitsFor: "stop" | "ask" | "us" | "script";
  /** `next-cycle clear` was run, so the threshold and the scope do not apply. */
  isForced?: boolean;
  /** The Stops that have put it off. */
  delays: number;
  /** The handoff to use, if it is a shared file that nothing shows this session wrote. */
  foreign?: string;
  /** The status with which the API refuses the conversation. Only then may the handoff be old. */
  refused?: number;
}

/** What begins anew with each context. */
export interface Context {
  /** When the model last saw a prompt. */
  promptAt: number;
  /** Whether our clear began it, and the size of its first reply. */
  isAfterClear?: boolean;
  firstTokens?: number;
  /** Its briefing, until it has had a reply. After `/clear`, `previous` is the session before it. */
  briefing?: { text: string; previous?: string };
  words: Word[];
  /** The skills that were loaded, each with its file, and the background tasks that ran at the last Stop. */
  skills: string[];
  tasks: string[];
  /** Stops in a row with no tool call that succeeded, and with no token counts. */
  barrenStops: number;
  blindStops: number;
}

/** The answer to a command. That of `send` follows its job, and ends up with the model's answer. */
export interface Receipt extends Sentence {
  id: string;
  at: number;
  ok: boolean;
  job?: "queued" | "begun" | "ended";
  answer?: string;
}

/** How a lane's process ended. */
export interface End {
  at: number;
  how: "exit" | "moved" | "signal" | "crash";
  /** The watcher has seen the process gone, and has told of it. */
  isTold?: boolean;
  /** How starting it again is going. */
  relaunch?: "due" | "started";
  /** Why that is left to the user, in a sentence. */
  why?: string;
}

/** One change in the making. The rules edit the lane and add notes for the journal. They do no I/O. */
export interface Change {
  lane: Lane;
  settings: Settings;
  now: number;
  notes: Note[];
}

/** A context that nothing has happened in. */
export function newContext(): Context {
  return { promptAt: 0, words: [], skills: [], tasks: [], barrenStops: 0, blindStops: 0 };
}

/** A lane that nothing has happened in. */
export function newLane(key: string, place: Place): Lane {
  const view = { at: 0, calls: [], progressAt: 0 };
  const lists = { crons: [], queue: [], clears: [], history: [], receipts: [], relaunches: [] };
  return { v: 3, key, place, view, ...lists, context: newContext(), cost: 0, tries: {}, noted: {}, reports: {} };
}

/** Makes some work the lane's, in place of what it had. */
export function setWork(lane: Lane, { round, crons, goal }: Work): void {
  lane.round = round;
  lane.crons = crons;
  lane.goal = goal;
}

/** The crons that can still fire. A reminder whose time has passed cannot. */
export function standing(crons: Cron[], now: number): Cron[] {
  return crons.filter(({ recurring, nextFireAt = 0 }) => recurring || nextFireAt > now);
}

/** Whether a loop runs. A reminder, which fires once, is none. */
export function hasLoop({ round, crons }: Work): boolean {
  return (round !== undefined && !round.lapse) || crons.some(({ recurring }) => recurring);
}

/** Whether there is a loop or an unmet goal. */
export function isUnattended(work: Work): boolean {
  return hasLoop(work) || work.goal !== undefined;
}

/** Whether the lane has work that owes progress. A typed prompt is a job only where such work is, or with `scope all`. */
export function isWatched(lane: Lane): boolean {
  return isUnattended(lane) || lane.job !== undefined || lane.queue.length > 0;
}

/** Whether the lane is one that is asked for handoffs, and cleared. */
export function inScope(lane: Lane, settings: Settings): boolean {
  return settings.scope === "all" || isUnattended(lane);
}

/** Whether `next-cycle pause` holds the lane. */
export function isPaused(lane: Lane, now: number): boolean {
  return now < (lane.pause?.until ?? 0);
}

/** After a usage limit is reset, Claude Code gets this long to go on by itself. */
export const LIMIT_GRACE_MS = 120_000;

/** Whether a usage limit holds. Anything that is submitted would cancel Claude Code's own wait for its end. */
export function isLimited({ outage }: Lane, now: number): boolean {
  return outage?.resetAt !== undefined && now < outage.resetAt + LIMIT_GRACE_MS;
}

/** Whether the time of a `stop` has come, and it waits for a turn or for jobs. */
export function hasStopCome({ stopAt = Infinity }: Lane, now: number): boolean {
  return now >= stopAt;
}

/** Whether a self-paced loop goes on, and has no next round yet. */
export function owesRound({ round }: Lane): boolean {
  return round !== undefined && round.at === undefined && !round.lapse;
}

/** When the loop's next round is due, where that is known. */
export function nextRoundAt({ round, crons }: Work): number | undefined {
  const times = [round?.at, ...crons.map(({ recurring, nextFireAt }) => recurring ? nextFireAt : undefined)];
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}
