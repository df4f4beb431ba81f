import { quoted, typed } from "../../core/input.ts";
import { stopLane } from "../../cycle/control.ts";
import { type Call, usage, UsageError } from "../command.ts";
import { type Details, laneVerb, secondsIn } from "../lane_command.ts";

/** The seconds until this machine's clock next shows that time. A node's own clock may differ. */
function secondsUntil(hour: number, minute: number): number {
  const date = new Date();
  date.setHours(hour, minute, 0, 0);
  if (date.getTime() <= Date.now()) date.setDate(date.getDate() + 1);
  return (date.getTime() - Date.now()) / 1000;
}

function detailsOf({ words: [word = "now"] }: Call): Details {
  const when = usage(() => typed(word), "WHEN ");
  if (when === "now") return {};
  if (when === "never") return { never: true };
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(when) ?? [];
  if (hour) return { seconds: secondsUntil(Number(hour), Number(minute)) };
  // `stop 7` could be meant as seven o'clock.
  if (/[smhd]/.test(when) && !/[ap]m$/.test(when)) return { seconds: secondsIn(word) };
  throw new UsageError(`${quoted(word)} is no time to stop at. Write it like 8h, 07:00 or never.`);
}

/** `next-cycle stop`. */
export const command = laneVerb("stop", {
  about: "End a lane's loop or goal: now, after a time or at a time",
  takes: "[WHEN]",
  examples: ["stop", "stop 07:00 --nodes all --all", "stop never --lane api"],
  act: stopLane,
  afterCrash: true,
  detailsOf,
});
