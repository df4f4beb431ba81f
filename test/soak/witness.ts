import { Buffer } from "node:buffer";
import * as fs from "node:fs";

const EVENTS = ["SessionStart", "Stop", "StopFailure"];

/**
 * Wires hooks of the soak's own, which only write down what Claude Code tells them, so that its account does not pass
 * through the product. Gives a function that lists the inputs of some events, oldest first.
 */
export function wireWitness(box) {
  const path = box.write("witness.jsonl", "");
  const wiring = [{ hooks: [{ type: "command", command: `printf '%s\\n' "$(cat)" >> '${path}'` }] }];
  box.write(box.settingsPath, { hooks: Object.fromEntries(EVENTS.map((event) => [event, wiring])) });

  const inputs = [];
  let bytesRead = 0;
  return (...events) => {
    if (fs.statSync(path).size > bytesRead) {
      const lines = fs.readFileSync(path).subarray(bytesRead).toString().split("\n").slice(0, -1);
      for (const line of lines) {
        bytesRead += Buffer.byteLength(line) + 1;
        // A crash can come between a hook's start and its input.
        if (line) inputs.push(JSON.parse(line));
      }
    }
    return inputs.filter((input) => events.includes(input.hook_event_name));
  };
}

/** How many new contexts Claude Code has begun. */
export function clearsIn(witnessed) {
  return witnessed("SessionStart").filter(({ source }) => source === "clear" || source === "compact").length;
}
