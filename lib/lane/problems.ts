/** What is wrong in a lane. Watched work must make progress by a certain time, and is reported if it does not. */
import { clockText, durationText } from "../base/format.ts";
import { ours, REINSTALL, type Remedy } from "../base/remedy.ts";
import type { Settings } from "../config/settings.ts";
import {
  hasLoop,
  isLimited,
  isPaused,
  isWatched,
  type Lane,
  nextRoundAt,
  type Outage,
  type Place,
  type Snapshot,
} from "./lane.ts";
import { type Problem, type Report, type ReportCode, trouble } from "./reports.ts";
import { isExhausted, wantedSteps } from "./steps.ts";

/** A turn may be silent for three times `stallAfter`, and at least this long. */
const LEAST_SILENCE_MS = 15_000;
/** Claude Code starts a round a few seconds after its time. */
const LEAST_LATENESS_MS = 5000;
/** A goal must have a tool call that succeeds, at least once in so many Stops. */
const GOAL_STOPS = 10;
/** A clear that so many Stops have put off is held up by a stream of prompts, and not by one long turn. */
const MANY_DELAYS = 4;
/** An error that is likely to pass is reported when the turn and three retries have failed. */
const TOLD_FAILURES = 4;
/** An editor may take this long to save config.json. */
const SAVING_MS = 2000;

/** Why nothing can be done in a session after Escape, and what helps. */
export const ESCAPED = trouble(
  "Someone pressed Escape in a turn, so Claude Code takes nothing from next-cycle.",
  "Type any prompt in the session.",
);

/** Why nothing can be done in a session whose mod is missing, and what helps. */
export const NO_MOD = trouble(
  "next-cycle's mod does not answer in this session, so nothing is cleared, sent or retried there.",
  ours("Type /reload-plugins in the session. If that does not help, run", "doctor", "--live"),
);

/** The remedy for a Stop hook that does not run. */
export const GATE_GONE = trouble(
  "Claude Code no longer runs next-cycle's Stop hook, so the lane is not cleared. Something may have replaced settings.json.",
  REINSTALL,
);

/** What keeps a lane from taking a prompt now, if that is more than a turn under way. */
export function obstacleOf(lane: Lane, now: number): string | undefined {
  const { view, outage, start } = lane;
  if (lane.end) return "Claude Code is not running there now.";
  if (view.isEscaped) return ESCAPED.text;
  if (view.dialog) return "A dialog is open. Answer it in the session.";
  if (outage?.resetAt && isLimited(lane, now)) return `The usage limit is reached, until ${clockText(outage.resetAt)}.`;
  if (!outage || !start || lane.turn) return;
  if (isPaused(lane, now)) return "The API has failed, and nothing is tried again during a pause.";
  return `The API has failed (${outage.error}). The next try is in ${durationText(start.at - now)}.`;
}

/** How to get to a lane's terminal. */
export function attaching(text: string, { pane }: Place): string | Remedy {
  if (!pane) return `${text}.`;
  return { text: `${text}:`, commands: [["tmux", "-S", pane.socket, "attach", "-t", pane.id]], where: "terminal" };
}

function dialogProblem({ place }: Lane, { dialog, calls }: Snapshot): Report {
  const kinds: Record<string, string> = {
    "permission prompt": `A permission dialog${calls[0] ? ` for ${calls[0].name}` : ""}`,
    "input needed": "A question from the model",
  };
  const kind = kinds[dialog ?? ""] ?? "A dialog of Claude Code's own, such as that of the weekly limit,";
  return trouble(`${kind} holds the work up.`, attaching("Answer it in the session", place));
}

const ERROR_ADVICE: Record<string, string> = {
  authentication_failed: "Log in again with /login, or mend the API key.",
  billing_error: "Top up the account's credit.",
};

function outageProblem(outage: Outage, isTold: boolean): Problem | undefined {
  const { error, status, failures, outlook, resetAt, refused, final } = outage;
  const code = "api-error";
  const failed = `A turn ended in an API error (${error === "unknown" && status ? status : error})`;
  const goOn = "When the API works again, send the loop, the goal or the job again.";
  if (final === "gave-up") {
    return { code: "gave-up", ...trouble(`${failed}, and 12 hours of retries did not help.`, goOn) };
  }
  if (resetAt) {
    const advice = final ? "Look at the session after that." : "The work goes on by itself after that.";
    const told = trouble(`The usage limit is reached, until ${clockText(resetAt)}.`, advice);
    return { code: "usage-limit", ...told, mending: !final };
  }
  if (final === "policy") {
    const cause = "The model has refused a turn on grounds of policy, and that is not tried again.";
    return { code, sign: final, ...trouble(cause, "Look at the session.") };
  }
  if (final) {
    const why = final === "mode" ? "mode is not on" : "revive is off";
    return { code, sign: final, ...trouble(`${failed}, and next-cycle does not try again, as ${why}.`, goOn) };
  }
  if (refused === "account") {
    const cause = `${failed}. The API refuses even a small request, so the cause is the account. The context is kept.`;
    const advice = "Check its spend limit, its credit and any new terms. It is tried again meanwhile.";
    return { code, sign: outlook, ...trouble(cause, advice) };
  }
  if (refused === "conversation") {
    const advice = "It is tried again. After three refusals it is cleared with its last handoff, once an hour at most.";
    return { code, sign: outlook, ...trouble(`${failed}. The API refuses the conversation itself.`, advice) };
  }
  if (outlook === "lasting") {
    const advice = `${ERROR_ADVICE[error] ?? "Look at the session."} It is tried again meanwhile.`;
    const told = trouble(`${failed} that is unlikely to pass by itself.`, advice);
    // While a small request is under way, its result may soon name the cause.
    return { code, sign: outlook, ...told, patienceMs: refused && 20_000 };
  }
  if (failures < TOLD_FAILURES && !isTold) return;
  const advice = "It is tried again by itself. Check the API and the network.";
  return { code, ...trouble(`Turn after turn has ended in an API error (${error}).`, advice), mending: true };
}

const LAPSES = {
  interrupted: "A tool's call was refused or interrupted, which ended the last turn.",
  hook: "Another tool's hook ended the last turn.",
  cancelled: "Escape cancels a wake-up, and a cron expires.",
};

/** Why a clear that is due has not come. One that waits for a single long turn is not late. */
function delayOf({ clear, turn }: Lane, seen: Snapshot): [string, string | Remedy] | undefined {
  if (clear?.waitsFor === "script") {
    return ["no script has typed /clear for the marker", ours("Start your script, or run", "config", "driver", "auto")];
  }
  if (clear?.waitsFor === "ask" && turn) return ["another Stop hook keeps the turn going", "It clears when that ends."];
  if (clear && clear.delays >= MANY_DELAYS) return ["prompts keep coming", "It clears at the first gap."];
  if (clear?.waitsFor === "us" && !seen.dialog) {
    return ["an open view, a teammate or a background task keeps the session busy", "It clears when that ends."];
  }
}

/** Every problem that a lane has now, the most telling first. */
export function problemsOf(lane: Lane, seen: Snapshot, settings: Settings, now: number): Problem[] {
  if (settings.mode === "off") return [];
  const { turn, round, outage, handoff } = lane;
  const stallMs = settings.stallAfter * 1000;
  const problems: Problem[] = [];
  const add = (code: ReportCode, told: Report, patienceMs = stallMs) => problems.push({ code, patienceMs, ...told });

  if (seen.fault) add("fault", trouble(`The settings cannot be used: ${seen.fault}`, "Nothing is cleared."), SAVING_MS);
  if (handoff?.needsYou) {
    const told = trouble("The model says that it needs you.", ours("To read why, run", "show"));
    add("needs-you", { ...told, sign: handoff.needsYou }, 0);
  }
  const failing = outage?.final !== "stopped" && outage && outageProblem(outage, "api-error" in lane.reports);
  if (failing) problems.push(failing);
  if (isWatched(lane) && !seen.hasGate) add("hooks-gone", GATE_GONE, Math.max(SAVING_MS, stallMs));
  if (isWatched(lane) && seen.dialog) add("dialog", dialogProblem(lane, seen));

  const wanted = wantedSteps(lane, seen, settings, now);
  const stuck = wanted.find((step) => isExhausted(lane, step) && !seen.isActing);
  if (stuck && seen.isEscaped) add("unprompted", ESCAPED, 0);
  else if (stuck) {
    const code = stuck === "clear" ? "driver" : stuck === "sync" && lane.stopped ? "not-stopped" : "unprompted";
    const cause = `Claude Code did not carry out next-cycle's step "${stuck}", which was tried three times.`;
    add(code, trouble(cause, ours("Type any prompt in the session, to have it tried again. Then run", "log")), 0);
  }
  const delay = !stuck && delayOf(lane, seen);
  if (delay) add("overdue", trouble(`A clear is due and has not come, because ${delay[0]}.`, delay[1]));

  const restart = "If you did not stop the loop, start it again with /loop.";
  const lateMs = round?.lapse ? stallMs : Math.max(LEAST_LATENESS_MS, stallMs);
  const isIdle = !turn && !seen.dialog && !lane.start && !outage && !lane.isSyncOwed;
  if (round?.lapse === "dropped") {
    add("loop-dropped", trouble("The loop has stopped, because its last round scheduled no next one.", restart), 0);
  } else if (round?.lapse ? now > (round.at ?? 0) : isIdle && hasLoop(lane) && now > (nextRoundAt(lane) ?? now)) {
    add("wake-late", trouble(`The loop's next round is late. ${LAPSES[round?.lapse ?? "cancelled"]}`, restart), lateMs);
  }

  const silenceMs = Math.max(LEAST_SILENCE_MS, 3 * stallMs) + Math.max(0, ...seen.calls.map(({ limitMs }) => limitMs));
  const silent = (advice: string): Report => ({
    ...trouble("The work has made no progress: there has been no reply and no result of a tool.", advice),
    sign: `${seen.progressAt}`,
  });
  const awaitsTask = !seen.isAtRest || lane.context.tasks.length > 0;
  if (lane.goal !== undefined && lane.context.barrenStops >= GOAL_STOPS) {
    const cause = `The goal makes no progress: no tool call has succeeded in ${GOAL_STOPS} turns.`;
    add("no-progress", trouble(cause, "Look at the session."), 0);
  } else if (isWatched(lane) && turn && !seen.dialog) {
    const advice = "A turn is under way, and is left alone. If it hangs, press Escape and type a prompt.";
    add("no-progress", silent(advice), silenceMs);
  } else if (isIdle && lane.goal !== undefined && !awaitsTask) {
    add("goal-paused", trouble("The goal is not met, and the session is idle.", "Set it again with /goal."));
  } else if (!turn && !seen.dialog && !stuck && !delay && (wanted.length > 0 || (isIdle && lane.goal !== undefined))) {
    add("no-progress", silent("The session is idle. Type any prompt there to go on."), silenceMs);
  }

  for (const [code, told] of Object.entries(lane.noted)) add(code as ReportCode, told, 0);
  return problems;
}
