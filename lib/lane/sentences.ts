/** From codes to sentences: what the journal, `status` and notifications say about a lane. No rule reads these. */
import { clockText, durationText, readingText, thresholdText, tokensText } from "../base/format.ts";
import { ours, REINSTALL, type Remedy, type Sentence, sentence, shellWord } from "../base/remedy.ts";
import type { DriverName } from "../config/settings.ts";
import type { Dialog } from "../claude/activity.ts";
import type { GoalStatus } from "../claude/turn.ts";
import type { Damage, GateFacts, NotBack } from "./events.ts";
import type { Verdict } from "./gate.ts";
import type { DriverFailure, Lane, Obstacle, Report } from "./lane.ts";

/** Why a request is withdrawn. */
export const WITHDRAWALS = {
  "api-error": "the turn ended in an API error",
  "context": "the context has changed",
  "decided": "the next Stop decided otherwise",
  "exit": "Claude Code has exited",
  "fault": "next-cycle had a fault",
  "goal": "the clear has not come, and the goal must go on",
  "interrupt": "the turn was interrupted",
  "off": "mode is not on",
  "paused": "the lane was paused",
  "prompt": "a new prompt came, and runs first",
  "rewind": "someone opened a menu, and may have rewound the session",
  "stale": "its handoff is no longer fresh",
  "turn": "another turn has begun",
  "uninstall": "next-cycle was uninstalled",
};
export type Withdrawal = keyof typeof WITHDRAWALS;

/** Why a handoff is not fresh. `age` is its age. */
export const STALENESS = {
  "none": () => "there is no handoff",
  "too-large": () => "the handoff is above the limit of 1 MB",
  "not-utf-8": () => "the handoff is not UTF-8",
  "contested": () => "the handoff is in a shared place, and this session did not just write it",
  "foreign": () => "the handoff is in a shared place, and this session did not write it",
  "blank": () => "the handoff is blank",
  "used": () => "the handoff is used",
  "old": (age: number) => `the handoff is ${durationText(age)} old`,
  "future": () => "the handoff is dated in the future",
  "before-prompt": () => "the handoff is older than the last prompt",
  "before-work": () => "the session has moved on since the handoff, by another Stop hook, a goal or a rewind",
};
export type Staleness = keyof typeof STALENESS;

type Cause = { cause: string; remedy: string | Remedy };

const prove = (text = "Run"): Remedy => ours(text, "doctor", "--live");
const useAuto = (text: string): Remedy => ours(text, "config", "driver", "auto");

/** What holds a driver up, and what the user can do about it. */
export const OBSTACLES: Record<Obstacle, Cause> = {
  "busy": { cause: "the turn has not ended", remedy: "Look at the session." },
  "queued": { cause: "a prompt is queued", remedy: "Look at the session." },
  "dialog": { cause: "a dialog is open", remedy: "Answer it." },
  "draft": { cause: "there is a draft in the input box", remedy: "Submit or erase it." },
  "no-box": { cause: "the screen shows no input box", remedy: "Close the view or the mode that is open." },
  "no-input": { cause: "the tmux pane takes no input", remedy: "Turn it on with tmux select-pane -e." },
  "not-foreground": { cause: "Claude Code is not in the foreground of its pane", remedy: "Bring it back with fg." },
  "no-driver": { cause: "no driver can type there", remedy: prove() },
};

/** Why a driver failed, and what the user can do about it. */
export const DRIVER_FAILURES: Record<DriverFailure, Cause> = {
  "mod-missing": { cause: "the mod is not loaded in this session", remedy: useAuto("Restart Claude Code, or run") },
  "mod-silent": { cause: "the mod did not carry out its order", remedy: prove("Restart Claude Code. Run") },
  "mod-refused": {
    cause: "after Escape, Claude Code takes nothing from a mod until someone types",
    remedy: useAuto("Send any prompt in the session; or, in tmux, run"),
  },
  "mod-summarised": {
    cause: "the mod did not replace the conversation, so Claude Code summarised it",
    remedy: prove(),
  },
  "no-pane": { cause: "the session does not run in tmux", remedy: useAuto("Start Claude Code in tmux, or run") },
  "no-tmux": { cause: "tmux was not found", remedy: "Put it on Claude Code's PATH." },
  "no-keys": { cause: "keybindings.json lacks our keys", remedy: REINSTALL },
  "no-ps": { cause: "ps was not found", remedy: "Put it on Claude Code's PATH." },
  "tmux-error": {
    cause: "the tmux command failed",
    remedy: prove("If tmux was upgraded while its server ran, restart that server. Run"),
  },
  "not-submitted": {
    cause: "our keys were not submitted, and were taken back from the input box",
    remedy: prove(),
  },
  "left-in-box": {
    cause: "our keys were not submitted, and are still in the input box",
    remedy: prove("Erase them there. Run"),
  },
  "no-effect": { cause: "Claude Code did nothing with what it was sent", remedy: prove() },
};

const DIALOGS: Record<Dialog, string> = {
  permission: "A permission dialog",
  question: "A question from the model",
  menu: "A dialog of Claude Code's own, such as that of the weekly limit,",
};

const ERROR_REMEDIES: Record<string, string> = {
  authentication_failed: "Log in again with /login, or mend the API key",
  billing_error: "Top up the account's credit",
};

/** Why a loop or a goal that has stopped is not started again. */
const NO_REVIVAL = {
  "revive-off": "revive is off",
  "observing": "mode is not on",
  "no-driver": "no driver can type there",
  "too-old": "the crash was over a day ago",
};
export type NoRevival = keyof typeof NO_REVIVAL;

const DAMAGE = {
  empty: "is empty",
  invalid: "is not as next-cycle wrote it",
  newer: "is from a newer next-cycle",
};

const GO_ON = {
  round: "start the loop again with /loop",
  goal: "send any prompt to go on with the goal",
  job: "tell the session to finish its last job",
};
/** What an API error can stop. */
export type Work = keyof typeof GO_ON;

const CUT_OFF = {
  refusal: "A tool's call was refused or interrupted, which ended the last turn.",
  hook: "Another tool's hook ended the last turn.",
};

/** Why a clear that is due has not come. */
const DELAYS = {
  ...OBSTACLES,
  "task": { cause: "a teammate or a background task keeps the session busy", remedy: "It clears when that rests." },
  "prompts": { cause: "prompts keep coming", remedy: "It clears at the first gap." },
  "other-hook": {
    cause: "another Stop hook keeps the turn going",
    remedy: "It clears when that hook lets the turn end.",
  },
  "marker": {
    cause: "no script has typed /clear for the marker",
    remedy: useAuto("Start yours, or have Claude Code in tmux and run"),
  },
};

const NOT_BACK: Record<NotBack, string> = {
  "too-often": "It has been started again three times within the hour, and now is not.",
  "no-window": "It could not be started again, as tmux failed.",
  "no-start": "It was started again, and has not come up: it may wait at a dialog in its new tmux window.",
  "no-arrival": "Its session was moved to the background, and has not come up there.",
};

function trouble(cause: string, advice: string | Remedy): Report {
  return { ...sentence(cause, advice), cause };
}

function because(what: string, { cause, remedy }: Cause): Report {
  return trouble(`${what}: ${cause}.`, remedy);
}

function attaching({ pane }: Lane): string | Remedy {
  if (!pane) return "Answer it in the session.";
  const commands = [["tmux", "-S", pane.socket, "attach", "-t", pane.id]];
  return { text: "Answer it in the session:", commands, where: "terminal" };
}

/** The session to resume. One that `/clear` has begun has no transcript until its first turn. */
export function sessionToResume({ session, previous, briefing, promptAt }: Lane): string {
  return previous && briefing?.inPlace === false && promptAt < briefing.at ? previous : session;
}

/** `--continue` passes over a session that began with /loop, and `--resume` forgets the flags. */
function resuming(lane: Lane): string {
  const { project, permissionMode = "default" } = lane;
  const mode = permissionMode === "default" ? "" : ` --permission-mode ${shellWord(permissionMode)}`;
  return `In a terminal on that machine, run \`cd ${shellWord(project)}\` and then ` +
    `\`claude --resume ${shellWord(sessionToResume(lane))}${mode}\`. Add any other flags that it was started with.`;
}

/** The text of each report that the gate does not word. */
export const REPORTS = {
  damaged: ({ path, cause }: Damage) =>
    `The lane's state file ${path} ${DAMAGE[cause]}. It is kept, and the last whole state, if there is one, is used.`,
  noTranscript: (path: string) => `The transcript ${path} is missing, so nothing can be measured.`,
  unmeasured: (stops: number) =>
    `The lane cannot be measured, and so is never cleared: the last ${stops} replies had no token counts. ` +
    "If it uses a gateway, make that pass the API's usage on.",
  compaction: (size: string, threshold: string, lower: number) =>
    sentence(
      `Claude Code compacted at ${size}, before the threshold of ${threshold}.`,
      ours("Lower it:", "config", "threshold", tokensText(lower)),
    ),
  idleCompaction: (size: string) =>
    `Claude Code compacted the idle session at ${size}. To keep the context between rounds that are an hour apart, ` +
    'set "idleCompaction": false in its settings.json.',
  fused: () => "A prompt of ours was typed just as someone began to type, and was submitted with their text.",
  driver: (driver: DriverName, failure: DriverFailure) =>
    because(`The ${driver} driver cannot work`, DRIVER_FAILURES[failure]),
  overdue: (since: number, cause: keyof typeof DELAYS): Report => ({
    ...because("A clear is due, and has not come", DELAYS[cause]),
    since,
  }),
  unprompted: (obstacle: Obstacle) =>
    because("The session needs a prompt to go on, and ours cannot be typed", OBSTACLES[obstacle]),
  dialog: (lane: Lane, dialog: Dialog, tool?: string) =>
    trouble(
      `${DIALOGS[dialog]}${dialog === "permission" && tool ? ` for ${tool}` : ""} holds the work up.`,
      attaching(lane),
    ),
  wakeLate: (cutOffBy?: keyof typeof CUT_OFF) =>
    trouble(
      `The loop's next round is late. ${
        cutOffBy ? CUT_OFF[cutOffBy] : "Escape cancels a wake-up, and a cron expires."
      }`,
      "If you did not stop the loop, start it again with /loop.",
    ),
  noProgress: (state: "turn" | "idle") =>
    trouble(
      "The work has made no progress: no reply, and no tool's result.",
      state === "turn"
        ? "A turn is under way, and is left alone. If it hangs, press Escape and send a prompt."
        : "The session is idle. Send any prompt to go on.",
    ),
  goalSpins: (stops: number) =>
    trouble(`The goal makes no progress: no tool call has succeeded in ${stops} turns.`, "Look at the session."),
  goalGivenUp: () =>
    trouble("Claude Code has given the goal up as impossible.", "Look at the session, and set a new one."),
  loopDropped: () =>
    trouble("The loop has stopped: its last round scheduled no next one.", "Start it again with /loop."),
  goalPaused: () => trouble("The goal is not met, and the session is idle.", "Send any prompt to go on."),
  needsYou: () => trouble("The model says that it needs you.", ours("To read why, run", "log", "--handoff")),
  notStopped: () =>
    trouble(
      "The model was asked to end the loop, and has not.",
      ours("It is asked every half hour. End it in the session, or to ask again now run", "stop"),
    ),
  unwatched: (ago: number) =>
    `Nothing has watched the work for ${durationText(ago)}, so it may have stopped. A new watch has begun: look again.`,
  hooksGone: () =>
    sentence(
      "Claude Code no longer runs next-cycle's hooks, so the lane is neither measured nor cleared. Something may have " +
        "replaced settings.json.",
      REINSTALL,
    ),
  crashed: (lane: Lane, why?: NotBack) =>
    trouble(`Claude Code has died. ${why ? NOT_BACK[why] : ""}`.trim(), resuming(lane)),
  relaunching: (): Report => ({ ...trouble("Claude Code has died.", "It is being started again."), mending: true }),
  usageLimit: (resetsAt: number, goesOn: boolean): Report => ({
    ...trouble(
      `The usage limit is reached, until ${clockText(resetsAt)}.`,
      goesOn ? "The work goes on by itself after that." : "Look at the session after that.",
    ),
    mending: goesOn,
  }),
  policyRefusal: (stopped?: Work) =>
    trouble(
      "The model has refused a turn on grounds of policy, and that is not tried again.",
      `Look at the session${stopped ? `, then ${GO_ON[stopped]}` : ""}.`,
    ),
  lastingError: (error: string, goesOn: boolean) =>
    trouble(
      `A turn ended in an API error that is unlikely to pass by itself (${error}).`,
      `${ERROR_REMEDIES[error] ?? "Look at the session"}.${goesOn ? " It is tried again meanwhile." : ""}`,
    ),
  refused: (goesOn: boolean) =>
    "The API refuses the conversation itself. " +
    (goesOn ? "It is tried again, then cleared if it has a handoff: once an hour at most." : "Look at the session."),
  rescuing: (status: number, age: number) =>
    `The API keeps refusing the conversation (${status}), so it is cleared with its last handoff, which is ` +
    `${durationText(age)} old. Check what was done since.`,
  keepsFailing: (error: string, goesOn: boolean): Report => ({
    ...trouble(
      `Turn after turn has ended in an API error (${error}).`,
      goesOn ? "It is tried again by itself. Check the API and the network." : "Look at the session.",
    ),
    mending: goesOn,
  }),
  notRevived: (error: string, stopped: Work, why: NoRevival) =>
    trouble(
      `A turn ended in an API error (${error}), and next-cycle does not try again, as ${NO_REVIVAL[why]}.`,
      `Unless Claude Code does, ${GO_ON[stopped]}.`,
    ),
  notRestarted: (stopped: Work, why: NoRevival) =>
    trouble(`Claude Code is back, but its work is not, as ${NO_REVIVAL[why]}.`, `To go on, ${GO_ON[stopped]}.`),
  gaveUp: (error: string, stopped: Work) =>
    trouble(`Gave up after 12 hours of trying to go on (${error}).`, `When the API works again, ${GO_ON[stopped]}.`),
};

/** A report with how long its trouble has lasted at `now`, where that is known. */
export function timed<Told extends Report>(told: Told, now: number): Told {
  return told.since === undefined ? told : { ...told, text: `For ${durationText(now - told.since)}: ${told.text}` };
}

/** How work has ended, where that is no trouble or has a report of its own. */
export const ENDINGS = {
  "loop": "The loop has ended.",
  "model": "The model has ended the loop.",
  "exit": "Claude Code was closed, with its work unfinished.",
  "met": "The goal is met.",
  "given-up": "The goal was given up.",
  "removed": "The goal was removed.",
  "loopStopped": "The loop was stopped, as you had asked.",
  "goalStopped": "The goal was stopped, as you had asked.",
  "crashStopped": "The work of the crashed lane was stopped, and is not started again.",
};

/** The reason and the text for a goal's end. */
export function goalEnding(end: NonNullable<GoalStatus["end"]>, isStopped: boolean): [string, string] {
  return isStopped && end === "removed" ? ["stop", ENDINGS.goalStopped] : [`goal-${end}`, ENDINGS[end]];
}

/** A stop that is done. */
export const STOPPED = sentence("It is stopped.", ours("To start it again, run", "resume"));

/** The gate's verdict, with its figures. `fault` says what is wrong with the handoff. */
export function verdictText(
  { reason }: Verdict,
  lane: Lane,
  { settings, reading }: GateFacts,
  { fault, atStop }: { fault: string; atStop: boolean },
): Sentence {
  const size = readingText(reading);
  const threshold = thresholdText(settings.threshold);
  const over = lane.forced ? `A clear was asked for at ${size}` : `${size} is over ${threshold}`;
  const began = tokensText(lane.firstTokens ?? reading.tokens ?? 0);
  const { maxClearsPerHour, minGrowth, driver } = settings;
  const done = (act: string): string => settings.mode === "observe" ? `would have ${act}` : act;
  const texts: Record<Verdict["reason"], string> = {
    "off": `${size}; mode is off: passed.`,
    "paused": `${size}; the lane is paused: passed.`,
    "unknown": "The context's size is unknown, as the transcript has no reply to measure: passed.",
    "below": `${size} is under ${threshold}: passed.`,
    "out-of-scope": `${over}, but no loop is running${driver === "marker" ? ` and ${fault}` : ""}: not cleared.`,
    "max-clears": `${over}, but maxClearsPerHour (${maxClearsPerHour}) is reached: not cleared.`,
    "min-growth": `${over}, but the session began at ${began}, within minGrowth (${tokensText(minGrowth)}) of that: ` +
      "not cleared. Raise the threshold, or load less at start.",
    "goal-no-driver": `${over}, but a clear would remove the goal: not cleared. A goal needs the mod or the tmux ` +
      "driver, which set it going again.",
    "driver":
      `${over}, but the session has no driver, as the mod is not loaded and it does not run in tmux: not cleared.`,
    "queued": `${over}, but a prompt is queued: it runs first.`,
    "fresh": `${over}, and the handoff is fresh: ${done("requested a clear")}.`,
    "continued": `${over}, but another Stop hook keeps the turn going: the handoff is asked for when it has ended.`,
    "not-fresh": `${over}, but ${fault}: ${atStop ? done("asked for a new one") : "it needs a new one first"}.`,
    "no-handoff": `${over}, but after two asks ${fault}: not cleared. The next prompt tries again.`,
  };
  const remedies: Partial<Record<Verdict["reason"], Remedy>> = {
    "out-of-scope": ours("Set scope to all, or run", "clear", "--lane", lane.key),
    "max-clears": ours("Raise the threshold, or run", "config", "maxClearsPerHour", `${maxClearsPerHour * 2}`),
    "goal-no-driver": useAuto("Start Claude Code in tmux, and run"),
    "driver": ours("Start Claude Code again, in tmux. If a script of yours clears, run", "config", "driver", "marker"),
  };
  return sentence(texts[reason], remedies[reason]);
}

/** What the user is told when the marker has been created. */
export function markerText(marker: string): string {
  return `The handoff is ready and ${marker} is created. Type /clear, unless a script does.`;
}

/** A pause that has no end. */
export const PAUSED = sentence("", ours("Paused until", "resume"));
