import { resumeLane } from "../../cycle/control.ts";
import type { Command } from "../command.ts";
import { LANE_FLAGS, laneJob, runOnLanes } from "../lane_command.ts";

const job = laneJob("resume", (dirs, lane) => resumeLane(dirs, lane));

/** `next-cycle resume`. */
export const command: Command = {
  about: "End a pause",
  flags: LANE_FLAGS,
  examples: ["resume", "resume --nodes all --all"],
  job,
  run: (call) => runOnLanes(call, job),
};
