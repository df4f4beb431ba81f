import { laneVerb } from "../lane_command.ts";

/** `next-cycle resume`. */
export const command = laneVerb("resume", {
  about: "End a pause, start again what stop ended, or relaunch a crashed lane",
  examples: ["resume", "resume --nodes all --all"],
  detailsOf: () => ({ order: { verb: "resume" } }),
});
