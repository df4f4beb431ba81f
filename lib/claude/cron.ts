/** A wake-up or cron, as a Stop event lists it. */
export interface Cron {
  schedule: string;
  recurring: boolean;
  /** Claude Code's own figure, where it gives one. */
  at?: number;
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
export function nextWake(crons: Cron[], since: number, { latest = false } = {}): number | undefined {
  const times = crons.flatMap((cron) => {
    const at = cron.at ?? nextMatch(cron.schedule, since);
    if (at === undefined || cron.at || !cron.recurring || !latest) return at ?? [];
    return at + Math.min(((nextMatch(cron.schedule, at) ?? at) - at) / 2, 1_800_000);
  });
  return times.length > 0 ? Math.min(...times) : undefined;
}
