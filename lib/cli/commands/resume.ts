import { resumeLane } from "../../cycle/control.ts";
import { laneVerb } from "../lane_command.ts";

/** `next-cycle resume`. */
export const command = laneVerb("resume", {
  act: resumeLane,
  about: "End a pause, or start again what stop ended",
  examples: ["resume", "resume --nodes all --all"],
});
