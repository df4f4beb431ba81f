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

/** Whether a prompt in a transcript is one of these. Claude Code may have put a long one in tags. */
export function isOwnPrompt(text: string): boolean {
  return Object.values(OWN_PROMPTS).includes(text) ||
    Object.values(ABOUT_CRONS).some((lead) => text.includes(`${lead}\n`));
}
