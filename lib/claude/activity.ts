/** What a Claude Code process is doing. This is the one definition of idle. */
import { stat } from "../core/runtime.ts";
import { processInfo } from "./own_files.ts";
import { type GoalStatus, hasTurnEnded, readGoal, readTurn, type Turn } from "./turn.ts";

/** A `menu` is a dialog of Claude Code's own, such as `/rewind` or the weekly limit. */
export type Dialog = "permission" | "question" | "menu";

/** One look at a process. */
export interface Activity {
  /** When the look was taken, and the time of the newest prompt or Stop that a hook had recorded by then. */
  at: number;
  hookAt: number;
  /** The session whose transcript was read. */
  session: string;
  /** `idle` is at the prompt, though perhaps with a draft or background tasks. */
  state: "idle" | "busy" | "dialog";
  dialog?: Dialog;
  /** Since when it has been in that state. */
  since: number;
  /** Since when it has been busy. A prompt that is typed meanwhile does not move that. */
  busySince: number;
  /** Claude Code itself shows the state. If not, it is only what the hooks recorded. */
  certain: boolean;
  /** A prompt is typed and not yet seen. */
  queued: boolean;
  /** When the model saw the newest prompt, and when it last replied. */
  seenAt: number;
  repliedAt: number;
  /** The newest turn has run to its end, so Stop hooks have been called. */
  finished: boolean;
  cutOffBy?: Turn["cutOffBy"];
  /** The newest word on the goal, if it has come since the newest prompt. */
  goal?: GoalStatus;
}

/** What the hooks have recorded of a process. */
export interface Watched {
  claudeDir: string;
  pid?: number;
  session: string;
  transcript: string;
  busy: boolean;
  promptAt: number;
  stopAt: number;
  failures: number;
  tasks: readonly string[];
  goal?: string;
}

const NO_TURN: Turn = { seenAt: 0, queued: [], repliedAt: 0, endedAt: 0, failed: false, writes: [] };
const DIALOGS: Record<string, Dialog> = { "permission prompt": "permission", "input needed": "question" };

/** The last reading of a transcript's end. The worker looks again and again, and an idle transcript does not change. */
let last: { version: string; turn: Turn; goal?: GoalStatus } | undefined;

function readEnd({ transcript, goal }: Watched): { turn: Turn; goal?: GoalStatus } {
  const version = `${transcript} ${stat(transcript)?.size} ${goal !== undefined}`;
  if (last?.version !== version) {
    const turn = { ...readTurn(transcript), writes: [] };
    last = { version, turn, goal: goal === undefined ? undefined : readGoal(transcript) };
  }
  return last;
}

/** Looks at a process. The transcript of a running turn is read only if `closely`. */
export function observeActivity(watched: Watched, { closely = false } = {}): Activity {
  const at = Date.now();
  const hookAt = Math.max(watched.promptAt, watched.stopAt);
  const { status, statusAt, waitingFor, session, started = 0 } = processInfo(watched.claudeDir, watched.pid);
  // A background subagent keeps the status at busy, though the main thread is at its prompt.
  const hasSubagent = watched.tasks.some((task) => !task.startsWith("shell"));
  const isRunning = status === "busy" && !(hasSubagent && hasTurnEnded(watched.transcript));
  const { turn: newest, goal } = isRunning && !closely ? { turn: NO_TURN, goal: undefined } : readEnd(watched);
  // A resumed transcript may end in the middle of a dead process's turn.
  const turn = Math.max(newest.seenAt, newest.repliedAt) < started ? NO_TURN : newest;
  const ended = turn.endedAt > 0 || !turn.seenAt;

  // Claude Code does not wait for the hooks of a failed turn, so it may have been idle before they recorded its end.
  const hasFailed = watched.failures > 0 && !watched.busy;
  const earliestEnd = hasFailed ? watched.promptAt : watched.stopAt;

  let idle = false;
  if (status === "idle" || status === "shell") idle = ended || statusAt >= earliestEnd;
  else if (status === "busy") idle = !isRunning && ended;
  else if (!status) idle = !watched.busy;
  // The process is in another session than the hooks know of, as in the middle of a clear.
  if (session && session !== watched.session) idle = false;

  const dialog = status === "waiting" ? DIALOGS[waitingFor] ?? "menu" : undefined;
  const atRest = idle ? "idle" : "busy";
  return {
    at,
    hookAt,
    session: watched.session,
    state: dialog ? "dialog" : atRest,
    dialog,
    since: dialog ? statusAt : Math.max(statusAt, hookAt, turn.endedAt),
    busySince: status === "busy" ? statusAt : hookAt,
    certain: status !== "" || ended,
    queued: turn.queued.length > 0,
    seenAt: turn.seenAt,
    repliedAt: turn.repliedAt,
    finished: turn.endedAt > 0 && turn.repliedAt > 0 && !turn.failed && !turn.cutOffBy,
    cutOffBy: turn.cutOffBy,
    goal: goal && goal.at >= watched.promptAt ? goal : undefined,
  };
}
