/** What the model is told during a session. docs/what-the-model-is-told.md has every sentence. */
import type { Reading } from "../core/window.ts";
import { readingText, thresholdText } from "../base/format.ts";
import type { Settings } from "../config/settings.ts";
import type { Lane, Telling } from "./lane.ts";
import type { Cron } from "../claude/cron.ts";

/** What the words depend on. */
export interface Situation {
  lane: Lane;
  reading: Reading;
  settings: Settings;
  /** The lane's own handoff; absent where writing that file could open a dialog. */
  path?: string;
  /** The length of the handoff that is there now. */
  length?: number;
}

const CONTENTS = "the goal, what is done, what is next, what you are waiting on, and where to look";
/** A briefing has room for a handoff of this length. */
const SHOWN_HANDOFF = 7000;
const IN_TAGS = "in your reply, between <handoff> and </handoff> tags";
/** Our hook frees no shell command of its dialog. */
const TOOL = "with the Write tool, never a shell command";

/** The words for something that the model is to be told. */
export function wordsFor(what: Telling, { lane, reading, settings, path, length }: Situation): string {
  const size = readingText(reading);
  const threshold = thresholdText(settings.threshold);
  switch (what) {
    case "round":
      return roundLine(reading.tokens === null ? "new" : `at ${size}`, threshold, path) +
        lengthWarning(length || lane.lastHandoff?.length);
    case "ask":
      return ask(size, lane.asks, path);
    case "notice":
      return notice(size, threshold, path);
    case "schedule":
      return "next-cycle: this round has scheduled no next one, so the loop would end here. Call ScheduleWakeup now: " +
        "for the next round, or with stop: true if the loop is meant to end.";
    case "marker":
      return "next-cycle: the handoff is ready, and the context is about to be cleared. Do nothing more: reply with " +
        "one word, and end the turn.";
  }
}

/** A step of its own for the handoff would read the whole context once more. */
function roundLine(size: string, threshold: string, path?: string): string {
  const rule = path
    ? `Rewrite the handoff ${path} ${TOOL}, in the same step as this round's last tool call (such as ` +
      "ScheduleWakeup), not in a step of its own. Say what is done, next and awaited, and claim no result that you " +
      "have not seen. If the work waits for the user, add a line that starts: Needs you:"
    : "You will be asked for a handoff first.";
  return `next-cycle: the context is ${size}; it is cleared at ${threshold}. ${rule}`;
}

/** Asks for a shorter handoff, if the last one could not be shown in a briefing. */
function lengthWarning(length = 0): string {
  return length > SHOWN_HANDOFF ? ` Keep the handoff under ${SHOWN_HANDOFF} characters, so that it can be shown.` : "";
}

function ask(size: string, nth: number, path?: string): string {
  let how = path ? `to ${path}` : IN_TAGS;
  if (path && nth > 1) how += `, or put it ${IN_TAGS}`;
  if (path) how += `. Make the file ${TOOL}`;
  return `next-cycle: the context is at ${size} and will be cleared when this turn ends, but there is ` +
    `${nth > 1 ? "still " : ""}no fresh handoff. Write one now ${how}. The next session knows nothing else, so give ` +
    `${CONTENTS}, and cover every instruction you have had. Then end the turn. Leave wake-ups and crons as they are.`;
}

function notice(size: string, threshold: string, path?: string): string {
  const handoff = path ? `write the handoff to ${path} ${TOOL} (${CONTENTS}), ` : "";
  return `next-cycle: the context is at ${size}, far past ${threshold}. Reach a stopping point, ${handoff}schedule ` +
    "the next round if you are in a self-paced loop, and end the turn, so that the context can be cleared.";
}

/** The prompts that next-cycle itself submits, and that are always the same. */
export const OWN_PROMPTS = {
  nextStep: "Take the handoff's next step, if it names one.",
  writeNow: "A clear was requested: write the handoff now.",
  goOn: "next-cycle: go on with the goal.",
  finishJob:
    "next-cycle: an error cut off the last job that you were given. Finish it, and repeat no step that is done.",
  endLoop: "next-cycle: the user has stopped the loop. Call ScheduleWakeup with stop: true, and CronDelete for each " +
    "cron that CronList shows. Do nothing else.",
};

/** The reason that the Stop hook gives when it ends a goal's turn. */
export const END_OF_TURN = "next-cycle: ending this turn, for a clear or a command of the user's.";

const ABOUT_CRONS = {
  restore: "next-cycle: these crons are to run again. Call CronCreate once with each, exactly as given, unless " +
    "CronList shows it. Do not run their prompts now.",
  delete: "next-cycle: a restart brought back these crons, which the user had stopped. Call CronDelete for each.",
};

/** The prompt that has the model make these crons again, or delete them. */
export function cronsPrompt(what: keyof typeof ABOUT_CRONS, crons: readonly Cron[]): string {
  const inputs = crons.map(({ schedule: cron, prompt, recurring, durable }) => ({ cron, prompt, recurring, durable }));
  return [ABOUT_CRONS[what], ...inputs.map((input) => JSON.stringify(input))].join("\n");
}

/** Whether a prompt in a transcript is one of ours. Claude Code may have put a long one in tags. */
export function isOwnPrompt(text: string): boolean {
  return Object.values(OWN_PROMPTS).includes(text) ||
    Object.values(ABOUT_CRONS).some((lead) => text.includes(`${lead}\n`));
}
