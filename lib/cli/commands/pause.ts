import { laneVerb, secondsIn } from "../lane_command.ts";

/** `next-cycle pause`. */
export const command = laneVerb("pause", {
  about: "Leave a lane alone, for a time or until resume",
  takes: "[DURATION]",
  examples: ["pause 2h", "pause --nodes all --all"],
  detailsOf: ({ words: [time] }) => ({ order: { verb: "pause", ms: time ? secondsIn(time) * 1000 : undefined } }),
});
