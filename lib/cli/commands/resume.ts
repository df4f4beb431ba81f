import { resumeLane } from "../../cycle/control.ts";
import { laneVerb } from "../lane_command.ts";

/** `next-cycle resume`. */
export const command = laneVerb("resume", resumeLane, {
  about: "End a pause",
  examples: ["resume", "resume --nodes all --all"],
});
