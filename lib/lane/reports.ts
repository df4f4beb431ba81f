/** A report is a problem that has joined a lane's list, and `recovered` is one that has left it. */
import { durationText } from "../base/format.ts";
import { type Remedy, type Sentence, sentence } from "../base/remedy.ts";
import { type Change, isPaused, isWatched, type Lane } from "./lane.ts";

/** A trouble, as it is told. */
export interface Report extends Sentence {
  /** The text without its advice, for when the trouble is over. */
  cause?: string;
  /** When it began, if that was before it was told. */
  since?: number;
  /** It is being seen to, and needs no hand. */
  mending?: boolean;
  /** It tells one case of a trouble from the next. Each is reported. */
  sign?: string;
}

/** Whether the work is `late` or has `stopped`, and what is said when the trouble is over. */
interface Kind {
  work?: "late" | "stopped";
  over?: string;
}

const GOES_ON = "The work goes on again.";
const CLEARS = { over: "Clearing works again." };
const MEASURES = { over: "The lane can be measured again." };

const KINDS = {
  "api-error": { work: "stopped", over: "The API answers again." },
  "usage-limit": { work: "stopped", over: "The usage limit is over." },
  "gave-up": { work: "stopped", over: GOES_ON },
  "not-restarted": { work: "stopped", over: GOES_ON },
  "crashed": { work: "stopped", over: "Claude Code is running again." },
  "hooks-gone": { work: "stopped", over: "The Stop hook runs again." },
  "loop-dropped": { work: "stopped", over: "The loop goes on again." },
  "no-progress": { work: "late", over: GOES_ON },
  "wake-late": { work: "late", over: "The loop goes on again." },
  "goal-paused": { work: "late", over: "The goal goes on again." },
  "dialog": { work: "late", over: "The dialog is closed." },
  "unprompted": { work: "late", over: "The session takes prompts again." },
  "not-stopped": { over: "The loop has ended." },
  "no-handoff": CLEARS,
  "out-of-scope": CLEARS,
  "overdue": CLEARS,
  "max-clears": CLEARS,
  "min-growth": CLEARS,
  "driver": CLEARS,
  "no-transcript": MEASURES,
  "unmeasured": MEASURES,
  "fault": { over: "next-cycle works again." },
  "needs-you": {},
  "compaction": {},
  "idle-compaction": {},
  "damaged": {},
} satisfies Record<string, Kind>;

export type ReportCode = keyof typeof KINDS;

/** What a code means. The journal also has codes of earlier releases. */
export function kindOf(code: string): Kind {
  return KINDS[code as ReportCode] ?? {};
}

/** Whether no open report says that the work is late or has stopped. */
export function isWell({ reports }: Lane): boolean {
  return Object.keys(reports).every((code) => !kindOf(code).work);
}

/** Something that is wrong now. It is reported once it has lasted for `patienceMs`. */
export interface Problem extends Report {
  code: ReportCode;
  patienceMs?: number;
}

/** A cause with its advice. */
export function trouble(cause: string, advice: string | Remedy): Report {
  return { ...sentence(cause, advice), cause };
}

/** Takes back some of the troubles that a lane has noted. */
export function forget({ noted }: Lane, ...codes: ReportCode[]): void {
  for (const code of codes) delete noted[code];
}

/** A report with how long its trouble has lasted at `now`, where that is known. */
export function timed<Told extends Report>(told: Told, now: number): Told {
  if (told.since === undefined) return told;
  return { ...told, text: `It began ${durationText(now - told.since)} ago. ${told.text}` };
}

/** For how long each problem has been on the list. */
export type Waits = Map<string, number>;

/**
 * The problems that have lasted long enough. `awakeMs` is the time since the last look, without any time in which the
 * machine slept. No clock is read, so a step of the clock changes nothing.
 */
export function ripen(lane: Lane, problems: Problem[], waits: Waits, awakeMs: number): Problem[] {
  const before = new Map(waits);
  waits.clear();
  return problems.filter(({ code, sign, cause, patienceMs = 0 }) => {
    const name = `${code} ${sign} ${cause}`;
    const waited = (before.get(name) ?? -awakeMs) + awakeMs;
    waits.set(name, waited);
    const isOpen = lane.reports[code] !== undefined && lane.reports[code].sign === sign;
    return isOpen || waited >= patienceMs;
  });
}

/** Makes the lane's reports the given problems, and notes what has joined them and what has left. */
export function followProblems({ lane, now, notes }: Change, found: Problem[]): void {
  const isHushed = isPaused(lane, now);
  const problems = isHushed ? found.filter(({ code }) => code === "crashed") : found;
  const before = lane.reports;
  lane.view.unsaid = isHushed ? found[0]?.text : undefined;
  lane.reports = {};
  for (const { code, patienceMs, ...told } of problems) {
    const since = patienceMs ? before[code]?.since ?? now - patienceMs : undefined;
    lane.reports[code] ??= { ...told, since };
  }

  const isSame = (code: string): boolean => {
    const [old, current] = [before[code as ReportCode], lane.reports[code as ReportCode]];
    return old !== undefined && current !== undefined && old.sign === current.sign;
  };
  for (const code of Object.keys(before).filter((code) => !isSame(code))) {
    const { work, over } = kindOf(code);
    const wasEnded = work !== undefined && lane.stopped?.holds !== undefined && !isWatched(lane);
    // An outage can also end with no reply, as by Escape or a restart.
    const answeredAt = lane.answer?.at ?? -1;
    const hasReplied = lane.turn || (answeredAt > lane.context.promptAt && answeredAt >= lane.view.progressAt);
    const isUnproven = code === "api-error" && (!hasReplied || lane.outage !== undefined);
    if (over && (!isHushed || code === "crashed") && !wasEnded && !isUnproven && !lane.end && !(code in lane.reports)) {
      notes.push({ event: "recovered", reason: code, text: over });
    } else notes.push({ event: "closed", reason: code, text: "That report no longer applies." });
  }
  for (const [code, { sign: _, ...told }] of Object.entries(lane.reports)) {
    if (!isSame(code)) notes.push({ event: "report", reason: code, ...told });
  }
}
