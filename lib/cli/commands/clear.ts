import { clearLane } from "../../cycle/control.ts";
import type { Command } from "../command.ts";
import { LANE_FLAGS, laneJob, runOnLanes } from "../lane_command.ts";

const job = laneJob("clear", (dirs, lane) => clearLane(dirs, lane));

/** `next-cycle clear`. */
export const command: Command = {
  about: "Hand off and clear now, whatever the reading",
  flags: LANE_FLAGS,
  examples: ["clear", "clear --nodes gpu --lane api"],
  job,
  run: (call) => runOnLanes(call, job),
};
