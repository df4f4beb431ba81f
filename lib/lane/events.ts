/** All that can happen to a lane, and all that can follow from it. */
import type { HandoffFile } from "../core/checks.ts";
import type { Learnt, Reading } from "../core/window.ts";
import type { Sentence } from "../base/remedy.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import type { Activity } from "../claude/activity.ts";
import type { Cron } from "../claude/cron.ts";
import type { Progress } from "../claude/progress.ts";
import type { GoalStatus, Position, Scheduling } from "../claude/turn.ts";
import type { Outlook } from "../claude/words.ts";
import type {
  Briefing,
  DriverFailure,
  Handoff,
  Job,
  Lane,
  LaneState,
  LastHandoff,
  Obstacle,
  Place,
  Report,
  Telling,
} from "./lane.ts";

/** A file in one of the handoff's places. `flaw` is why it cannot count, whatever its age. */
export interface Candidate extends Handoff {
  flaw?: HandoffFile["flaw"] | "contested";
}

/** What a lane's session offers the drivers. */
export interface Means {
  hasMod: boolean;
  hasPane: boolean;
}

/** What the gate needs. */
export interface GateFacts {
  /** The id for a request, should one be made. */
  id: string;
  settings: Settings;
  reading: Reading;
  memory: Learnt;
  means: Means;
  /** When the model saw the newest prompt. */
  seenAt: number;
  /** A prompt is typed and not yet seen. */
  queued: boolean;
  handoffs: Candidate[];
  /** The size of the session's first reply. */
  firstTokens?: number;
  /** A running Claude Code stands behind the event, so that an ask can be answered. */
  live: boolean;
}

/** What a Stop found out. */
export interface StopFacts extends GateFacts {
  cwd: string;
  /** A Stop hook has already continued this turn. */
  continued: boolean;
  transcript: "measured" | "no-usage" | "missing";
  /** Where the transcript ends. */
  position: Position;
  tasks: string[];
  /** Absent if Claude Code did not say. */
  crons?: Cron[];
  /** What the model did about them; read only when one has gone. */
  scheduling?: Scheduling;
  /** The newest word on the goal; absent if the transcript was not asked or does not say. */
  goal?: GoalStatus;
  /** In a goal: a tool call has succeeded since the last Stop. */
  toolSucceeded?: boolean;
  /** Whether the handoff that this turn wrote has a `Needs you:` line; absent if it wrote none. */
  needsYou?: boolean;
  /** The user has Stop hooks of their own. */
  otherStopHooks: boolean;
}

/** What a turn that ended in an API error left. */
export interface FailureFacts {
  /** Claude Code's word for the error. */
  error: string;
  /** Whether it is likely to pass by itself, is not, or is a refusal by policy. */
  outlook: Outlook;
  /** When a subscription's usage limit is reset, if that is the error. */
  resetsAt?: number;
  /** The HTTP status, if the API has refused the conversation itself. */
  refused?: number;
  /** With a refusal: the session's last handoff, and the id for a request, should one be made. */
  rescue?: { id: string; handoff: Handoff };
  /** The turn was cut off in the middle of a person's or a script's job. */
  inJob?: boolean;
  scheduling: Scheduling;
  /** Where the transcript ends. */
  position: Position;
  means: Means;
  /** When the turn's prompt came. Claude Code does not wait for this hook, so a newer turn may have begun. */
  promptAt: number;
}

/** A stretch of the clock in which the worker ran. Between two, the machine slept or its clock was set. */
export interface Span {
  from: number;
  to: number;
}

/** What the worker sees when it looks at its lane. */
export interface TickFacts {
  settings: Settings;
  activity: Activity;
  means: Means;
  progress: Progress;
  /** What a turn that has ended with no Stop did about wake-ups and crons. */
  scheduling?: Scheduling;
  /** When the machine has been awake, up to now, as far as the worker knows. */
  awake: Span[];
  /** The user's settings.json has our hooks. */
  wired: boolean;
}

/** Events of hooks. `settings` is absent where it cannot be read, as the event must be recorded all the same. */
export type HookEvent =
  | {
    type: "session-started";
    source: string;
    chosen: string;
    position?: Position;
    archived?: string;
    resumes?: Resumed;
  }
  | { type: "cleared"; briefed: Briefed; swap?: string }
  | { type: "started-anew"; dead: Lane; briefed: Briefed }
  | { type: "summarising" }
  | { type: "prompted"; prompt: string; settings?: Settings; reading?: Reading }
  | { type: "tools-ran"; settings: Settings; reading: Reading; repliedAt: number }
  | { type: "stopped"; facts: StopFacts }
  | { type: "turn-failed"; facts: FailureFacts; settings?: Settings }
  | { type: "compacting"; settings: Settings; reading: Reading; prompted: boolean }
  | { type: "session-ended"; reason: "clear" | "exit" | "signal" | "moved"; scheduling?: Scheduling }
  | { type: "faulted"; fault: Sentence; atStop: boolean };

/** A briefing, and what it was made from. */
export interface Briefed {
  briefing: Briefing;
  handoff?: LastHandoff;
  /** The goal that was unmet when the old context ended. */
  goal?: string;
}

/** The dead lane whose session a new process has resumed, and what its last turn did about its crons. */
export interface Resumed {
  lane: Lane;
  scheduling: Scheduling;
  /** Claude Code has moved the session to the background, with all that was scheduled. */
  moved?: boolean;
}

/** How a lane stood just before a job: when its last prompt came, when the model saw that, and its transcript's size. */
interface BeforeJob {
  promptAt: number;
  seenAt?: number;
  offset?: number;
}

/** Why a process that has died is not back by itself. */
export type NotBack = "too-often" | "no-window" | "no-start" | "no-arrival";

/** A state file that cannot be used. */
export interface Damage {
  path: string;
  cause: "empty" | "invalid" | "newer";
}

/**
 * Events of the worker, the drivers and the command line. One about a dead process says when that had `started`, since
 * a new process with the same pid may have the lane by the time that the event is applied.
 */
export type OtherEvent =
  | { type: "tick"; facts: TickFacts }
  | { type: "found-dead"; started: Lane["started"]; settings?: Settings; abruptly?: boolean }
  | { type: "relaunching"; started: Lane["started"] }
  | { type: "not-back"; started: Lane["started"]; why: NotBack }
  | { type: "found-alive" }
  | { type: "found-damaged"; damage: Damage }
  | { type: "worker-faulted"; fault: Sentence }
  | { type: "worker-named"; id: string; replaces?: string; pid: number; copy: number }
  | { type: "job-blocked"; job: Job; obstacle: Obstacle | "new-turn" }
  | { type: "job-claimed"; job: Job; driver: DriverName; settings: Settings } & BeforeJob
  | { type: "job-ended"; job: Job; outcome: "sent" | "done" | "held" }
  | { type: "job-failed"; job: Job; driver: DriverName; failure: DriverFailure }
  | { type: "clear-commanded"; facts: GateFacts; idle: boolean }
  | { type: "queued"; id: string; text: string }
  | { type: "given"; id: string }
  | { type: "stop-commanded"; ms: number | "never" }
  | { type: "paused"; ms?: number }
  | { type: "resumed" }
  | { type: "released" }
  | { type: "upgraded" }
  | { type: "handoff-archived"; started: Lane["started"]; handoff: LastHandoff }
  | { type: "taken-over"; started: Lane["started"] };

/** A hook's event comes with its place. `canShow` is whether that hook's messages reach the user. */
export type LaneEvent = (HookEvent & { place: Place; canShow: boolean }) | OtherEvent;

/** One kind of event. */
export type EventOf<Type extends LaneEvent["type"]> = Extract<LaneEvent, { type: Type }>;

/** A line for the journal. `text` is a sentence, and never holds text of a prompt or a handoff. */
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

/** What is to be done once a change is stored. */
export type Effect =
  | { type: "tell-model"; what: Telling }
  | { type: "brief-model"; text: string }
  | { type: "end-turn" }
  | { type: "show-user"; messages: string[] }
  | { type: "act-now" }
  | { type: "remove-marker"; path: string }
  | { type: "heartbeat" }
  /** The event asked for something that only one process may have, and got it. */
  | { type: "granted" };

/** One change in the making. The rules edit its private copy of the lane, and do no I/O. */
export interface Change {
  lane: LaneState;
  now: number;
  notes: Note[];
  effects: Effect[];
}
