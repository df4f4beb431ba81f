import type { Learnt, Reading } from "../core/window.ts";
import type { Remedy, Sentence } from "../base/remedy.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import type { Cron } from "../claude/cron.ts";
import type { Position } from "../claude/turn.ts";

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
  /** `session` is the name of the pane's tmux session. */
  pane?: { socket: string; id: string; session?: string };
  /** What the user has named the session, with `--name` or `/rename`. */
  name?: string;
  /** Only some events tell it. */
  permissionMode?: string;
}

/** The note that the next session starts from. */
export interface Handoff {
  path: string;
  /** When it was written. */
  at: number;
  text: string;
  /** It lies in a shared place, and nothing shows that this session wrote it. */
  foreign?: boolean;
}

/** The newest handoff that has left the lane's own file, or was used. */
export interface LastHandoff extends Omit<Handoff, "text"> {
  archived?: string;
  /** In characters. */
  length?: number;
}

/** What a new context is told first. */
export interface Briefing {
  text: string;
  at: number;
  /** The session lives on, and only its conversation was replaced. */
  inPlace: boolean;
}

/** A lane's decision to clear. Confirmed and withdrawn requests leave the lane, and live on in the journal. */
export interface Request {
  id: string;
  phase: "requested" | "sent";
  at: number;
  handoff: Handoff;
  /** Prompts seen after this time are carried over to the new session with their answers. */
  since: number;
  /** Clears sent for this session and not yet seen. Any of them may still come, and is ours when it does. */
  sends: number;
  /** The marker file, while it is ours to remove. */
  marker?: string;
  /** The HTTP status with which the API refuses the conversation. Only then may the handoff be old. */
  refused?: number;
}

/** Something for a driver to submit. */
export interface Job {
  kind:
    | "clear"
    | "end-goal"
    | "end-loop"
    | "delete-crons"
    | "restore-crons"
    | "send"
    | "resume-goal"
    | "set-goal"
    | "finish-job"
    | "revive"
    | "prompt";
  /** It differs between two jobs of one kind. */
  id: string;
  text: string;
}

/** A job that a driver has taken, until Claude Code shows whether it landed. */
export interface Attempt {
  job: Job;
  driver: DriverName;
  at: number;
  /** When the model had seen its last prompt before that. */
  seenAt?: number;
  /** Another prompt has come since, so a request has lapsed whatever the clock says. */
  overtaken?: boolean;
  /** The driver has done its part. If not, its process may have died before it could. */
  sent?: boolean;
  /** The mod began a compaction and failed to answer it, so Claude Code makes its own summary. */
  summarised?: boolean;
}

/** What keeps a driver waiting. */
export type Obstacle = "busy" | "queued" | "dialog" | "draft" | "no-box" | "no-input" | "not-foreground" | "no-driver";

/** Why a driver cannot do a job, however long it waits. */
export type DriverFailure =
  | "mod-missing"
  | "mod-silent"
  | "mod-refused"
  | "mod-summarised"
  | "no-pane"
  | "no-tmux"
  | "no-ps"
  | "no-keys"
  | "tmux-error"
  | "not-submitted"
  | "left-in-box"
  | "no-effect";

/** A time in which the lane's work cannot go on. */
export interface Outage {
  /** `fatal` is a refusal by policy, which is never tried again; `restart` is a new process after a crash. */
  cause: "error" | "fatal" | "limit" | "restart";
  /** Claude Code's word for the error. */
  error: string;
  /** When it began; for a usage limit, when that is reset. */
  since: number;
  /** What has stopped, and will not go on by itself. */
  stopped?: "round" | "goal";
  /** A person's or a script's job was cut off, and the session is yet to be told to finish it. */
  job?: boolean;
  /** The error is unlikely to pass by itself, and so is told at once. */
  isLasting?: boolean;
  /** Turns in a row whose conversation the API has refused. */
  refusals?: number;
  /** Tries that began a turn. */
  tries: number;
  /** When the next try is due; undefined if there is none to make. */
  nextAt?: number;
}

/** A prompt from `next-cycle send` that the model has not had yet. */
export interface Queued {
  id: string;
  at: number;
  text: string;
  /** Once a driver has taken it: the transcript that will show it, and the offset from which on. */
  seek?: { path: string; from: number };
}

/** `next-cycle stop`, from the command until the work is started again. */
export interface Halt {
  at: number;
  /** `come`: its time has, and it waits for a turn or a queue. `asked`: the model has been told to end the loop. */
  phase: "set" | "come" | "ending" | "asked" | "done";
  /** When the loop is next to be ended; undefined if it is known to have ended. */
  tryAt?: number;
  /** What it ends: the prompt of a self-paced round, crons and a goal. */
  round?: string;
  crons: Cron[];
  goal?: string;
}

/** How a process ended. */
export interface End {
  at: number;
  crashed: boolean;
  /** What is to come: that we start Claude Code again, or that a process which has been started takes over. */
  next?: "relaunch" | "arrival";
  /** Another process has taken its work over. */
  resumed?: boolean;
}

/** A trouble, as it is told. */
export interface Report extends Sentence {
  /** The text without its advice, for when the trouble is over. */
  cause?: string;
  /** When it began, if that was before it was told. */
  since?: number;
  /** It is being seen to, and needs no hand. */
  mending?: boolean;
}

/** What can be reported. Each is told once, until it is closed. */
export type ReportCode =
  | "api-error"
  | "compaction"
  | "crashed"
  | "damaged"
  | "dialog"
  | "driver"
  | "fault"
  | "fused"
  | "gave-up"
  | "goal-paused"
  | "goal-no-driver"
  | "hooks-gone"
  | "idle-compaction"
  | "loop-dropped"
  | "max-clears"
  | "min-growth"
  | "needs-you"
  | "no-handoff"
  | "no-progress"
  | "no-transcript"
  | "not-restarted"
  | "not-stopped"
  | "out-of-scope"
  | "overdue"
  | "unmeasured"
  | "unprompted"
  | "usage-limit"
  | "wake-late";

/** What the model can be told. */
export type Telling = "round" | "notice" | "ask" | "schedule" | "marker";

/** What begins anew with each context: at a clear in place, and with each session. */
interface ContextState {
  reading?: Reading;
  /** Whether our clear began this context, and its first reading if so. */
  startedByClear: boolean;
  firstTokens?: number;
  /** What this context is to know from its start, until it has had a turn. */
  briefing?: Briefing;
  /** The archived files that its briefing names. */
  named: string[];
  /** When Claude Code began to clear this session. */
  endingAt?: number;

  /** A turn has begun and has had no last Stop. */
  busy: boolean;
  /** The turn began with `/loop`. */
  inRound?: boolean;
  /** The turn began with a background task's event, which is neither a round nor a prompt. */
  byEvent?: boolean;
  /** Our Stop hook continued the turn, so the next Stop is of our making. */
  continuedByUs?: boolean;
  /** Another Stop hook has continued the turn. */
  continuedByOther?: boolean;
  /** The turn is ours, for a handoff alone, and no other hook may continue it. */
  wrappingUp?: boolean;
  /** With `scope all`, or after `send`: the turn is watched, until it has ended well or is interrupted. */
  inJob?: boolean;
  /** What this turn has been told once, and is not told again. */
  told?: Telling[];
  /** Asks for a handoff, when the last was made, and when the model saw the prompt that they follow. */
  asks: number;
  askedAt: number;
  askedAfter?: number;
  /** A handoff from before this time does not cover what has happened since. */
  staleBefore?: number;

  /** `next-cycle clear` was run: threshold and scope do not apply. */
  forced: boolean;
  request?: Request;
  /** Since when a clear has been wanted, across withdrawn requests, and how many Stops have passed since. */
  dueSince?: number;
  dueStops?: number;
  /** A prompt for the driver to submit, unless another comes first. */
  pendingPrompt?: { text: string; at: number };
  attempt?: Attempt;
  obstacle?: Obstacle;
  obstacleSince?: number;

  /** The condition of an unmet `/goal`. */
  goal?: string;
  /** `held`: we ended the goal's turn, for a job. `lost`: the clear has removed it, and it is to be set again. */
  goalState?: "held" | "lost";
  /** A goal that Claude Code has restored after an `/exit`. It is no work until a prompt sets it going. */
  idleGoal?: string;
  /** Stops in a row of that goal with no tool call that succeeded. */
  barrenStops?: number;
}

/** One Claude Code process, across its sessions. All times are in milliseconds since the epoch. */
export interface LaneState extends Place, ContextState {
  v: 2;
  /** The two sessions before this one, whose hooks may still be running. A script of the user's may clear twice. */
  previous?: string;
  beforePrevious?: string;
  /** The last round was cut off by a clear. Unless a late hook tells that it failed, someone had interrupted it. */
  leftInRound?: boolean;
  /** A session that a clear began and another ended before its SessionStart hook had run. That hook is ignored. */
  skipped?: string;
  /** The shell's folder at the last Stop. */
  cwd?: string;
  promptAt: number;
  stopAt: number;
  /** Where the transcript ended then. */
  stopPosition?: Position;
  /** When the last prompt came that was neither a round nor ours. */
  directiveAt?: number;

  /** Recent readings, as shares of the threshold. */
  history: number[];
  memory: Learnt;
  /** Stops in a row whose reply had no usage. */
  blindStops?: number;

  /** `never` only if Claude Code has said so. */
  loop: "unknown" | "never" | "running" | "ended";
  /** When the loop ended, and whether the model ended it in so many words. */
  loopEnd?: { at: number; onPurpose: boolean };
  crons: Cron[];
  /** Crons that a restart lost, and that are to be made again. */
  lostCrons?: Cron[];
  /** Crons that the mod has deleted for a stop. No transcript shows that, so a restart brings them back. */
  deleted?: { crons: Cron[]; areBack?: boolean };
  /** The prompt with which someone began the loop. */
  loopPrompt?: string;
  /** The prompt that starts a round of the self-paced loop. */
  roundPrompt?: string;
  /** When the next round is due at the latest. */
  wakeAt?: number;
  /** When a wake-up or cron was due that vanished with no word from the model. */
  vanishedAt?: number;
  /** Background tasks that were running at the last Stop. */
  tasks: string[];

  /** Turns in a row that ended in an API error. */
  failures: number;
  outage?: Outage;
  pausedUntil?: number;
  /** When a pause last began, or was ended by `resume`. */
  pausedAt?: number;
  /** What the watch would report if the lane were not paused. */
  unsaid?: Report;

  driver?: DriverName;
  failedDrivers?: { driver: DriverName; failure: DriverFailure; at: number }[];
  lastHandoff?: LastHandoff;
  /** The id of the last clear in place that has been confirmed. */
  swap?: string;
  /** When a conversation that the API refused was last cleared. */
  rescuedAt?: number;
  /** The confirmed clears of the last day. */
  clears: number[];

  /** The id of the lane's one worker; any other leaves. `copy` tells one installed copy from another. */
  worker?: string;
  workerProcess?: { pid: number; copy: number };
  /** Whether the user's settings.json has had our hooks, and since when it has lacked them. */
  wired?: boolean;
  unwiredSince?: number;
  /** When the worker last recorded that the work is well. */
  checkedAt?: number;
  /** next-cycle was uninstalled under it. */
  released?: boolean;
  /** A signal, as from a pane that is closed, has told Claude Code to end. */
  signalled?: boolean;
  end?: End;
  /** When we started Claude Code again for this work, in the last hour. */
  relaunches?: number[];
  queue?: Queued[];
  halt?: Halt;

  /** Open reports. */
  reports: { [code in ReportCode]?: Report };
  /** Messages for the user, until a hook can show them. */
  pendingMessages: string[];
}

type Frozen<T> = T extends Remedy ? T : { readonly [K in keyof T]: Frozen<T[K]> };

/** A lane, as all code outside `apply` sees it: it can be read, and not changed. */
export type Lane = Frozen<LaneState>;

/** A context that nothing has happened in. Every field is named, so that none outlives its context. */
export function newContext(): ContextState & Record<keyof ContextState, unknown> {
  return {
    reading: undefined,
    startedByClear: false,
    firstTokens: undefined,
    briefing: undefined,
    named: [],
    endingAt: undefined,
    busy: false,
    inRound: undefined,
    byEvent: undefined,
    continuedByUs: undefined,
    continuedByOther: undefined,
    wrappingUp: undefined,
    inJob: undefined,
    told: undefined,
    asks: 0,
    askedAt: 0,
    askedAfter: undefined,
    staleBefore: undefined,
    forced: false,
    request: undefined,
    dueSince: undefined,
    dueStops: undefined,
    pendingPrompt: undefined,
    attempt: undefined,
    obstacle: undefined,
    obstacleSince: undefined,
    goal: undefined,
    goalState: undefined,
    idleGoal: undefined,
    barrenStops: undefined,
  };
}

/** A lane that nothing has happened in. */
export function newLane(place: Place): LaneState {
  return {
    v: 2,
    ...place,
    ...newContext(),
    promptAt: 0,
    stopAt: 0,
    history: [],
    memory: {},
    loop: "unknown",
    crons: [],
    tasks: [],
    failures: 0,
    clears: [],
    reports: {},
    pendingMessages: [],
  };
}

/** Whether the lane has left that session for a newer one. */
export function hasLeft(lane: Lane, session: string): boolean {
  return session !== lane.session && (session === lane.previous || session === lane.beforePrevious);
}

/** The time that a request's handoff is fresh from. A prompt after it calls the clear off. */
export function freshFrom({ refused, at, handoff }: Frozen<Request>): number {
  return refused ? at : handoff.at;
}

/** Whether `next-cycle pause` holds the lane. */
export function isPaused(lane: Lane, now: number): boolean {
  return now < (lane.pausedUntil ?? 0);
}

/** Whether the lane works with nobody at the keyboard: it has a loop or an unmet goal. */
export function isUnattended(lane: Lane): boolean {
  return lane.loop === "running" || lane.goal !== undefined;
}

/** Whether a loop runs, or has gone with no word and is yet to be reported. */
export function hasLoop(lane: Lane): boolean {
  return lane.loop === "running" || lane.vanishedAt !== undefined;
}

/** Whether the lane has work that owes progress: a loop, a goal, a job from `send`, or with `scope all` any turn. */
export function isWatched(lane: Lane): boolean {
  return hasLoop(lane) || lane.goal !== undefined || Boolean(lane.inJob || lane.queue?.length);
}

/** Whether the time of a `stop` has come, and its work is yet to end. */
export function hasStopCome({ halt }: Lane, now: number): boolean {
  return halt?.phase === "set" ? now >= halt.at : halt !== undefined && halt.phase !== "done";
}

/** Whether a stop has begun to end the work, and is not done. */
export function hasHaltBegun({ halt }: Lane): boolean {
  return halt?.phase === "ending" || halt?.phase === "asked";
}

/** Whether the work is to be ended now. What was sent before the stop comes first. */
export function isHalting(lane: Lane, now: number): boolean {
  const { halt, queue = [] } = lane;
  const waitsForQueue = halt && !hasHaltBegun(lane) && queue.some(({ at }) => at <= halt.at);
  return hasStopCome(lane, now) && !waitsForQueue;
}

/** Whether Claude Code has just been started again, so that the mod and the input box may not be there yet. */
export function isStarting({ outage, lostCrons, deleted }: Lane): boolean {
  return outage?.cause === "restart" || Boolean(lostCrons?.length || deleted?.areBack);
}

/** Whether the lane is one that is asked for handoffs. */
export function inScope(lane: Lane, settings: Settings): boolean {
  return settings.scope === "all" || isUnattended(lane);
}

/** Why next-cycle may not act on the lane; undefined if it may. */
export function whyNotAct(lane: Lane, settings: Settings, now: number) {
  if (lane.released) return "released";
  if (settings.mode === "off") return "off";
  if (isPaused(lane, now)) return "paused";
  if (settings.mode === "observe") return "observing";
}

/** Whether next-cycle may act on the lane, and not just look at it. */
export function mayAct(lane: Lane, settings: Settings, now: number): boolean {
  return !whyNotAct(lane, settings, now);
}

/** Whether it may report the lane's troubles, as it does also while it only observes. */
export function mayTell(lane: Lane, settings: Settings, now: number): boolean {
  return (whyNotAct(lane, settings, now) ?? "observing") === "observing";
}

/** A prompt begins a turn, or joins the one that is under way. */
export function beginTurn(lane: LaneState, now: number): void {
  if (!lane.busy) {
    lane.inRound = undefined;
    lane.told = undefined;
  }
  lane.busy = true;
  lane.promptAt = now;
  lane.asks = 0;
  wakeGoal(lane);
  // If the clock has stepped back, a handoff of the last turn is dated after this prompt.
  lane.staleBefore = lane.stopAt > now ? lane.stopAt : undefined;
  lane.stopAt = Math.min(lane.stopAt, now);
}

/** Counts an idle goal as the lane's goal again: a turn takes it up, and a stop must end it. */
export function wakeGoal(lane: LaneState): void {
  lane.goal ??= lane.idleGoal;
  lane.idleGoal = undefined;
}

/** Our Stop hook continues the turn, to tell the model something. Gives that effect. */
export function continueTurn(lane: LaneState, what: Telling): { type: "tell-model"; what: Telling } {
  lane.busy = true;
  lane.continuedByUs = true;
  lane.told = [...new Set([...lane.told ?? [], what])];
  return { type: "tell-model", what };
}

/** The turn has ended: at a Stop, in an error, or cut off. Gives whether it was a round. */
export function endTurn(lane: LaneState): boolean {
  const wasRound = lane.inRound ?? false;
  lane.busy = false;
  lane.inRound = undefined;
  lane.continuedByUs = undefined;
  return wasRound;
}

/** Asks for a handoff since the model last saw a prompt, which was at `seenAt`. It compares no times, as clocks step. */
export function asksSince(lane: Lane, seenAt: number): number {
  return (lane.askedAfter ?? seenAt) === seenAt ? lane.asks : 0;
}

/** Whether a worker has anything to do or to watch. */
export function needsWorker(lane: Lane): boolean {
  if (!lane.pid) return false;
  if (lane.end) return lane.end.next !== undefined && !lane.released;
  // After an uninstall, its last job is a goal that we have paused, or that our clear has removed.
  if (lane.released) return lane.goalState !== undefined;
  const isToStop = Boolean((lane.halt && lane.halt.phase !== "done") || lane.deleted?.areBack);
  return isWatched(lane) || isToStop || Boolean(lane.request || lane.pendingPrompt || lane.attempt || lane.dueSince);
}

/** What a lane is doing, or waiting for. */
export type Phase =
  | "crashed"
  | "closed"
  | "paused"
  | "limited"
  | "marker"
  | "requested"
  | "sent"
  | "asking"
  | "working"
  | "stopped"
  | "prompting"
  | "resting";

/** A lane that has been idle this long has run every hook of its last turn, and all that was sent to it. */
export const SETTLED_MS = 5000;
/** After a start, the mod and the input box may take this long to show themselves. */
export const START_UP_MS = 10_000;
/** After a usage limit is reset, Claude Code gets this long to go on by itself. */
export const LIMIT_GRACE_MS = 120_000;

/** Whether a usage limit holds. Anything typed would cancel Claude Code's own wait for its end. */
export function isLimited({ outage }: Lane, now: number): boolean {
  return outage?.cause === "limit" && now < outage.since + LIMIT_GRACE_MS;
}

/** A lane's phase. It is derived and never stored; `status`, the worker and the reports all ask it. */
export function phaseOf(lane: Lane, now: number): Phase {
  const { request } = lane;
  if (lane.end) return lane.end.crashed ? "crashed" : "closed";
  if (isPaused(lane, now)) return "paused";
  if (isLimited(lane, now) && !lane.busy) return "limited";
  if (request?.marker) return "marker";
  if (request?.phase === "requested") return "requested";
  if (lane.attempt?.job.kind === "clear") return "sent";
  if (lane.busy) return lane.asks > 0 ? "asking" : "working";
  if (lane.attempt || lane.pendingPrompt || lane.goalState || lane.lostCrons?.length) return "prompting";
  if (lane.queue?.length || lane.deleted?.areBack || isHalting(lane, now)) return "prompting";
  return lane.outage?.stopped || lane.outage?.job ? "stopped" : "resting";
}
