import { pauseLane } from "../../cycle/control.ts";
import { laneVerb } from "../lane_command.ts";

/** `next-cycle pause`. */
export const command = laneVerb("pause", pauseLane, {
  about: "Stop clearing a lane, for a time or until resume",
  takes: "[DURATION]",
  examples: ["pause 2h", "pause --nodes all --all"],
});
