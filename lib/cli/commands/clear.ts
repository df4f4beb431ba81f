import { clearLane } from "../../cycle/control.ts";
import { laneVerb } from "../lane_command.ts";

/** `next-cycle clear`. */
export const command = laneVerb("clear", {
  act: clearLane,
  about: "Hand off and clear now, whatever the reading",
  examples: ["clear", "clear --nodes gpu --lane api"],
});
