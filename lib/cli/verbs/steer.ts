/** `stop`, `clear`, `pause` and `resume`: the verbs that only give a lane a command. */
import { quoted, typed } from "../../core/values.ts";
import type { Dirs } from "../../base/paths.ts";
import { sentence } from "../../base/remedy.ts";
import type { Lane } from "../../lane/lane.ts";
import { ESCAPED } from "../../lane/problems.ts";
import { awaitReceipt, give, type Received } from "../../state/inbox.ts";
import { type Details, laneVerb, type Outcome } from "../lane_verb.ts";
import { type Call, secondsIn, usage, UsageError } from "../verb.ts";

/** How long `stop` waits for Claude Code to have deleted the wake-up, the crons and the goal. */
const DELETING_MS = 15_000;

/** The seconds until this machine's clock next shows that time. A node's own clock may differ. */
function secondsUntil(hour: number, minute: number): number {
  const date = new Date();
  date.setHours(hour, minute, 0, 0);
  if (date.getTime() <= Date.now()) date.setDate(date.getDate() + 1);
  return (date.getTime() - Date.now()) / 1000;
}

function stopDetails({ words: [word = "now"] }: Call): Details {
  const when = usage(() => typed(word), "WHEN ");
  if (when === "now") return { order: { verb: "stop" } };
  if (when === "never") return { order: { verb: "stop-never" } };
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(when) ?? [];
  if (hour) return { order: { verb: "stop", ms: secondsUntil(Number(hour), Number(minute)) * 1000 } };
  // `stop 7` could be meant as seven o'clock.
  const isLength = /[smhd]/.test(when) && !/[ap]m$/.test(when);
  if (isLength) return { order: { verb: "stop", ms: secondsIn("WHEN", word) * 1000 } };
  throw new UsageError(`${quoted(word)} is no time to stop at. Write it like 8h, 07:00 or never.`);
}

async function stopLane(dirs: Dirs, given: Lane, { order }: Details): Promise<Outcome> {
  const { receipt: { id, ok, text, fix } } = await give(dirs, given, order);
  const isDeleting = ({ lane }: Received): boolean => Boolean(lane.stopped?.holds && lane.isSyncOwed && !lane.end);
  const isOver = (received: Received): boolean => !isDeleting(received) || received.lane.view.isEscaped === true;
  const latest = await awaitReceipt(dirs, id, DELETING_MS, isOver);
  if (!latest || !isDeleting(latest)) return { ok, text, fix };
  const cause = "It is stopped, and nothing will start a turn. But Claude Code still has its schedule or its goal.";
  return { ok, ...sentence(cause, latest.lane.view.isEscaped ? ESCAPED.text : "Look at the session.") };
}

export const stop = laneVerb({
  about: "End a lane's loop or goal: now, after a time or at a time",
  takes: "[WHEN]",
  examples: ["stop", "stop 07:00 --nodes all --all", "stop never --lane api"],
  detailsOf: stopDetails,
  act: stopLane,
});

export const clear = laneVerb({
  about: "Have a handoff written and clear now, whatever the context's size",
  examples: ["clear", "clear --nodes gpu --lane api"],
  detailsOf: () => ({ order: { verb: "clear" } }),
});

export const pause = laneVerb({
  about: "Leave a lane alone, for a time or until resume",
  takes: "[DURATION]",
  examples: ["pause 2h", "pause --nodes all --all"],
  detailsOf({ words: [time] }) {
    return { order: { verb: "pause", ms: time ? secondsIn("DURATION", time) * 1000 : undefined } };
  },
});

export const resume = laneVerb({
  about: "End a pause, start again what stop ended, or relaunch a crashed lane",
  examples: ["resume", "resume --nodes all --all"],
  detailsOf: () => ({ order: { verb: "resume" } }),
});
