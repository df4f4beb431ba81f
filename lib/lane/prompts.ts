/** The prompts that next-cycle itself submits. */
import type { Cron } from "../claude/cron.ts";

/** Those that are always the same. */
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

const RESTORE = "next-cycle: these crons are to run again. Call CronCreate once with each, exactly as given, unless " +
  "CronList shows it. Do not run their prompts now.";

/** The prompt that has the model make these crons again. */
export function restorePrompt(crons: readonly Cron[]): string {
  const inputs = crons.map(({ schedule, prompt, recurring, durable }) =>
    JSON.stringify({ cron: schedule, prompt, recurring, durable })
  );
  return [RESTORE, ...inputs].join("\n");
}

/** Whether a prompt in a transcript is one of these. Claude Code may have put a long one in tags. */
export function isOwnPrompt(text: string): boolean {
  return Object.values(OWN_PROMPTS).includes(text) || text.includes(`${RESTORE}\n`);
}
