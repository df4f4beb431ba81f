import { laneVerb } from "../lane_command.ts";

/** `next-cycle clear`. */
export const command = laneVerb("clear", {
  about: "Have a handoff written and clear now, whatever the context's size",
  examples: ["clear", "clear --nodes gpu --lane api"],
  detailsOf: () => ({ order: { verb: "clear" } }),
});
