/** What follows an API error: when the work is tried again, and when a conversation is given up. */
import type { Settings } from "../config/settings.ts";
import { type Change, HOUR_MS, isPaused, isWatched, LIMIT_GRACE_MS, type Outage } from "./lane.ts";

const FIRST_WAIT_MS = 60_000;
const LONGEST_WAIT_MS = 1_800_000;
const GIVE_UP_MS = 12 * HOUR_MS;
const MOST_REFUSALS = 3;
const PASSING = ["rate_limit", "server_error", "overloaded", "max_output_tokens"];

/** An API error, as its row in the transcript has it. */
interface ApiError {
  error: string;
  status?: number;
  resetAt?: number;
  /** What came was no answer of the API's, such as a proxy's page. */
  isGarbled?: boolean;
}

/** Why the settings let no work be started again. */
export function whyNoRetry({ mode, revive }: Settings): Outage["final"] {
  if (mode !== "on") return "mode";
  if (revive === "off") return "revive-off";
}

/** A turn has ended in an API error, or in a refusal by policy. Its row tells more, but reaches the disk later. */
export function onFailure({ lane, settings, now }: Change, isByPolicy: boolean): void {
  if (!isWatched(lane)) return;
  const outage = lane.outage ??= { since: now, failures: 0, error: "unknown", outlook: "passing", refusals: 0 };
  outage.failures++;
  outage.final = isByPolicy ? "policy" : now - outage.since > GIVE_UP_MS ? "gave-up" : whyNoRetry(settings);
  if (outage.final) {
    lane.start = undefined;
    return;
  }
  if (lane.job) lane.job.isCutOff = true;
  const firstWait = Math.min(FIRST_WAIT_MS, settings.stallAfter * 1000);
  lane.start = { at: now + Math.min(firstWait * 2 ** (outage.failures - 1), LONGEST_WAIT_MS), cause: "error" };
}

/** The row of that error has been read. */
export function onErrorRow({ lane, notes }: Change, { error, status, resetAt, isGarbled }: ApiError): void {
  const { outage } = lane;
  notes.push({ event: "failure", reason: "api-error", error, text: `A turn ended in an API error (${error}).` });
  if (!outage) return;
  const isPassing = PASSING.includes(error) || status === 408 || isGarbled;
  const isRefusal = (status === 400 || status === 413) && error !== "billing_error";
  outage.error = error;
  outage.status = status;
  outage.resetAt = resetAt;
  outage.outlook = isPassing ? "passing" : "lasting";
  outage.refused = isRefusal && !outage.final ? "unknown" : undefined;
  if (!isRefusal) outage.refusals = 0;
  if (resetAt && lane.start) lane.start = { at: Math.max(lane.start.at, resetAt + LIMIT_GRACE_MS), cause: "limit" };
}

/**
 * A small request has followed a refusal. A spend limit is a 400 too, and would refuse that as well. So a conversation
 * is given up only when three refusals in a row were each followed by a small request that succeeded.
 */
export function onProbed({ lane, now, notes }: Change, isAnswered: boolean): void {
  const { outage } = lane;
  if (!outage) return;
  outage.refused = isAnswered ? "conversation" : "account";
  outage.refusals = isAnswered ? outage.refusals + 1 : 0;
  const wasRescued = lane.clears.some(({ at, isRescue }) => isRescue && now - at < HOUR_MS);
  if (outage.refusals < MOST_REFUSALS || !lane.handoff || wasRescued || lane.turn || isPaused(lane, now)) return;
  lane.clear = { waitsFor: "us", delays: 0, refused: outage.status };
  const text = `The API keeps refusing the conversation (${outage.status}), so it is cleared with its last handoff.`;
  notes.push({ event: "forced", reason: "refused", text });
}
