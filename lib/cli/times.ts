/** Moments, as they are typed and shown: in this machine's time zone. */
import { parseSeconds } from "../config/values.ts";
import { usage } from "./command.ts";

/** The flag of `log` and `report`. */
export const SINCE_FLAG = "since TIME";

/** The value of `--since`, a date or a length of time ago, in milliseconds since the epoch. */
export async function parseSince(text: string): Promise<number> {
  // A date alone would be read as UTC.
  const withTime = text.length === 10 ? `${text}T00:00` : text;
  const date = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(withTime) : NaN;
  if (!Number.isNaN(date)) return date;
  const seconds = await usage(() => parseSeconds(text.replace(/ ago$/, "")), `--since: "${text}" `);
  return Math.max(0, Date.now() - seconds * 1000);
}

/** `12-25 09:30:05`. */
export function secondText(ts: string): string {
  const date = new Date(ts);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(5, 19).replace("T", " ");
}

/** `12-25 09:30`. */
export function minuteText(ts: string): string {
  return secondText(ts).slice(0, -3);
}
