import { type Json, string } from "../core/runtime.ts";

/** A wake-up or a cron. One that an earlier version stored has the first three fields alone. */
export interface Cron {
  schedule: string;
  recurring: boolean;
  /** When it fires next, where that is known. */
  at?: number;
  id?: string;
  prompt?: string;
  /** It is a self-paced loop's wake-up. */
  wakeUp?: boolean;
  /** The session that made it. After a restart, Claude Code restores only the crons of the session that it resumes. */
  session?: string;
  expiresAt?: number;
  /** It is kept in the project, where no clear or restart takes it. */
  durable?: boolean;
}

/** A Stop event cuts each prompt at 1,000 characters, so only this many are compared. */
export const CERTAIN_CHARACTERS = 900;
const DAY_MS = 86_400_000;

/** Whether `prompt` is the one that the cron submits. */
export function isPromptOf(cron: Cron, prompt: string | undefined): boolean {
  return cron.prompt?.slice(0, CERTAIN_CHARACTERS) === prompt?.slice(0, CERTAIN_CHARACTERS);
}

/** Whether two entries stand for one job. Ids do not tell, as one that we make again gets a new one. */
export function isSameCron(one: Cron, other: Cron): boolean {
  return one.schedule === other.schedule && isPromptOf(one, other.prompt);
}

/** Whether a listed entry is that very cron, and not another made for the same job. */
export function isListedAs(cron: Cron, listed: Cron): boolean {
  return isSameCron(cron, listed) && (cron.id ?? listed.id) === listed.id;
}

/** Whether a scheduled prompt starts a round of a loop. */
export function isRoundPrompt(prompt: string): boolean {
  return /^(\/loop(\s|$)|<<)/.test(prompt);
}

/** Whether a `/loop` prompt says how often to run, so that the model makes a cron for it. */
export function namesInterval(prompt: string): boolean {
  return /\s\d+\s*(s|m|h|d|(sec|min|hour|day)\w*)\b|\b(every|each|hourly|daily)\b|마다|매[일시분]/i.test(prompt);
}

/** What to type for the round that a wake-up would start. `<<…>>` stands for a `/loop` with no input. */
export function roundPromptOf({ prompt = "" }: Cron): string {
  if (/^\/loop(\s|$)/.test(prompt)) return prompt;
  return /^<<.*>>$/.test(prompt) ? "/loop" : `/loop ${prompt}`.trim();
}

/** An entry of a Stop's `session_crons`, made in `session` during a turn that began at `since`. */
export function cronOf(entry: Json, session: string, since: number): Cron {
  const schedule = string(entry.schedule);
  const prompt = string(entry.prompt);
  const recurring = entry.recurring === true;
  const { next_fire_at: next } = entry;
  const stated = (typeof next === "string" ? Date.parse(next) : Number(next)) || undefined;
  // The versions that give no time mark no wake-up either, and let a cron live for 7 days, not 30.
  const wakeUp = entry.loop === true || (!stated && !recurring && isRoundPrompt(prompt));
  const at = stated ?? (recurring ? undefined : nextMatch(schedule, since));
  const expiresAt = recurring ? since + (stated ? 30 : 7) * DAY_MS : undefined;
  return { id: string(entry.id), schedule, recurring, at, prompt, wakeUp, session, expiresAt };
}

function matches(field: string, value: number, lowest: number): boolean {
  return field.split(",").some((part) => {
    const [, from, to, step] = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/(\d+))?$/.exec(part) ?? [undefined, "-1"];
    const first = Number(from ?? lowest);
    const last = Number(to ?? (from && !step ? from : Infinity));
    return value >= first && value <= last && (value - first) % Number(step ?? 1) === 0;
  });
}

/** The first minute after `since` that a five-field schedule names, in local time, within a year. */
function nextMatch(schedule: string, since: number): number | undefined {
  const [minute = "", hour = "", day = "", month = "", weekday = ""] = schedule.trim().split(/\s+/);
  let at = Math.floor(since / 60_000) * 60_000 + 60_000;
  while (at < since + 367 * 86_400_000) {
    const date = new Date(at);
    const onDay = matches(day, date.getDate(), 1);
    const onWeekday = matches(weekday, date.getDay(), 0) || (date.getDay() === 0 && matches(weekday, 7, 0));
    const today = day === "*" || weekday === "*" ? onDay && onWeekday : onDay || onWeekday;
    const thisHour = today && matches(month, date.getMonth() + 1, 1) && matches(hour, date.getHours(), 0);
    if (thisHour && matches(minute, date.getMinutes(), 0)) return at;
    at += thisHour && minute ? 60_000 : (60 - date.getMinutes()) * 60_000;
  }
}

/**
 * When the next round is due. `since` is when the last turn began, as no round fires during one. Claude Code starts a
 * recurring cron up to half its period (at most 30 minutes) late; `latest` allows for that where it gave no time.
 */
export function nextWake(crons: readonly Cron[], since: number, { latest = false } = {}): number | undefined {
  const times = crons.flatMap(({ at, schedule, recurring }) => {
    if (at !== undefined && (!recurring || at > since)) return at;
    const next = nextMatch(schedule, since);
    if (next === undefined || !recurring || !latest) return next ?? [];
    const period = (nextMatch(schedule, next) ?? next) - next;
    return next + Math.min(period / 2, 1_800_000);
  });
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Whether a cron is still to fire, and has not expired. */
export function isStanding({ recurring, expiresAt, at }: Cron, now: number): boolean {
  return now < ((recurring ? expiresAt : at) ?? Infinity);
}
