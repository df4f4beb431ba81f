import { parseSeconds } from "../../config/values.ts";
import { pauseLane } from "../../cycle/control.ts";
import { type Call, type Command, usage } from "../command.ts";
import { LANE_FLAGS, laneJob, runOnLanes } from "../lane_command.ts";

const job = laneJob("pause", (dirs, lane, { seconds }) => pauseLane(dirs, lane, seconds && seconds * 1000));

async function run(call: Call): Promise<number> {
  const [time] = call.words;
  const seconds = time === undefined ? undefined : await usage(() => parseSeconds(time), `"${time}" `);
  return runOnLanes(call, job, seconds);
}

/** `next-cycle pause`. */
export const command: Command = {
  about: "Stop clearing a lane, for a time or until resume",
  takes: "[DURATION]",
  flags: LANE_FLAGS,
  examples: ["pause 2h", "pause --nodes all --all"],
  job,
  run,
};
