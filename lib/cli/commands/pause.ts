import { pauseLane } from "../../cycle/control.ts";
import { laneVerb, secondsIn } from "../lane_command.ts";

/** `next-cycle pause`. */
export const command = laneVerb("pause", {
  act: pauseLane,
  detailsOf: ({ words: [time] }) => time === undefined ? {} : { seconds: secondsIn(time) },
  about: "Stop clearing a lane, for a time or until resume",
  takes: "[DURATION]",
  examples: ["pause 2h", "pause --nodes all --all"],
});
