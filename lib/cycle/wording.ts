/** What the model is told. `path` is undefined where writing the file could open a dialog. */
import { readingText, thresholdText } from "../base/format.ts";
import type { Reading } from "../base/format.ts";
import type { Threshold } from "../base/format.ts";

const CONTENTS = "the goal, what is done, what is next, what you are waiting on, and where to look";
const IN_TAGS = "in your reply, between <handoff> and </handoff> tags";

function where(path?: string): string {
  return path ? `to ${path}` : IN_TAGS;
}

/** The line for each round's prompt. */
export function roundLine(reading: Reading, threshold: Threshold, path?: string): string {
  const size = reading.tokens === null ? "new" : `at ${readingText(reading)}`;
  const rule = path
    ? `Rewrite the handoff ${path} before each round ends (before ScheduleWakeup).`
    : "You will be asked for a handoff first.";
  return `next-cycle: the context is ${size}; it is cleared at ${thresholdText(threshold)}. ${rule}`;
}

/** The first or second ask at Stop. */
export function ask(reading: Reading, nth: number, path?: string): string {
  const how = nth > 1 && path ? `to ${path}, or put it ${IN_TAGS}` : where(path);
  return `next-cycle: the context is at ${
    readingText(reading)
  } and will be cleared when this turn ends, but there is ` +
    `${nth > 1 ? "still " : ""}no fresh handoff. Write one now ${how}. The next session knows nothing else, so give ` +
    `${CONTENTS}, and cover every instruction you have had. Then end the turn. Leave wake-ups and crons as they are.`;
}

/** The one notice in a turn that runs far past the threshold. */
export function notice(reading: Reading, threshold: Threshold, path?: string): string {
  return `next-cycle: the context is at ${readingText(reading)}, far past ${thresholdText(threshold)}. Reach a ` +
    `stopping point, ${path ? `write the handoff to ${path} (${CONTENTS}), ` : ""}schedule the next round if you ` +
    "are in a self-paced loop, and end the turn, so that the context can be cleared.";
}
