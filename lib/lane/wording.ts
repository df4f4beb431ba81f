/** What the model is told during a session. docs/what-the-model-is-told.md has every sentence. */
import { limitOf, type Reading } from "../core/values.ts";
import { counted, tokensText } from "../base/format.ts";
import { abridge, tagged } from "../base/text.ts";
import type { Settings } from "../config/settings.ts";
import { inScope, isPaused, type Lane, owesRound } from "./lane.ts";
import { type Prompt, startsWork } from "./turn.ts";

/** The tool with which the model writes a handoff. It needs no permission, in any mode. */
export const HANDOFF_TOOL = {
  name: "handoff",
  description:
    "Saves the note that your next context starts from, in place of the last one. Use it when next-cycle asks.",
  inputSchema: {
    type: "object",
    required: ["text"],
    properties: {
      text: {
        type: "string",
        description: "The goal, standing instructions, what is done (one-off actions too), what is next, what you " +
          "wait for, and where to look. Claim no result that you have not seen.",
      },
      needs_you: {
        type: "string",
        description: "Only if the work waits for the user: the question. Repeat it word for word until it is answered.",
      },
    },
  },
};

/** What the gate says when it continues a turn, by the reason of its verdict. */
export const ASKS = {
  "not-fresh": "next-cycle: the context will be cleared when this turn ends, but there is no fresh handoff. Call the " +
    "handoff tool now, then end the turn. Leave wake-ups and crons as they are.",
  "no-wake-up": "next-cycle: this round has scheduled no next one, so the loop would end here. Call ScheduleWakeup " +
    "now: for the next round, or with stop: true if the loop is meant to end.",
  "marker": "next-cycle: the context is about to be cleared. Reply with one word, and end the turn.",
};

export const END_OF_TURN = "next-cycle: ending this turn, for a clear or a command of the user's.";
export const GO_ON = "next-cycle: take the handoff's next step, if it names one.";
export const USE_THE_TOOL = "next-cycle: from now on, save the handoff with the handoff tool.";
export const NO_SCHEDULING = "next-cycle: the user has stopped the loop, so nothing can be scheduled.";
export const WRAP_UP =
  "next-cycle: the context is far past its limit. Reach a stopping point, call the handoff tool, " +
  "schedule the next round if you are in a self-paced loop, and end the turn.";

/** A job as the model gets it. Claude Code takes a leading slash for a command, and attaches no `@file` for a mod. */
export function jobText(text: string): string {
  const mention = /(^|\s)@\S/.test(text)
    ? "\n\n(next-cycle: no file was attached, so read any that is named with @.)"
    : "";
  return (/^\s*\//.test(text) ? `Job:\n${text}` : text) + mention;
}

/** Our prompt for a job that was cut off. Only the first has all of it, so that retries do not fill the context. */
export function finishText({ job, outage }: Lane): string {
  const text = abridge(job?.text ?? "", (outage?.failures ?? 0) > 1 ? 300 : Infinity);
  return `next-cycle: this job was cut off. Finish it, and repeat no step that is done.\n${tagged("prompt", text)}`;
}

/** Whether a round may reach the threshold, going by how the last rounds grew. */
function isNear({ history }: Lane, share: number): boolean {
  const growths = history.slice(1).map((later, index) => later - (history[index] ?? 0)).filter((growth) => growth > 0);
  return share + 1.25 * Math.max(0.02, ...growths.slice(-3)) >= 1;
}

/** A step of its own for the handoff would read the whole context once more. */
function roundLine(lane: Lane, { tokens, window }: Reading, settings: Settings): string | undefined {
  const limit = limitOf(settings.threshold, window);
  if (settings.handoffWhen === "near" && !isNear(lane, (tokens ?? 0) / limit)) return;
  const size = tokens === null ? "is new" : `holds ${tokensText(tokens)} tokens`;
  return `next-cycle: the context ${size}, and is cleared at ${tokensText(limit)}. Call the handoff tool in the same ` +
    "step as this round's last tool call (such as ScheduleWakeup), not in a step of its own.";
}

/** What a typed prompt is told of work that was cut off. It may have been typed before that, and have waited. */
export function cutOffLines(lane: Lane, { by, jobId }: Prompt): string[] {
  const { job, start } = lane;
  const lines: string[] = [];
  if (by !== "user" || jobId) return lines;
  if (job?.isCutOff) {
    const cutOff = tagged("prompt", abridge(job.text, 2000));
    lines.push(`next-cycle: this job was cut off. Finish it, unless the new prompt says otherwise.\n${cutOff}`);
  }
  if (start && owesRound(lane)) {
    const round = tagged("prompt", abridge(lane.round?.prompt ?? "", 2000));
    const ask = "next-cycle: this round was cut off. Finish or schedule it, unless the new prompt says otherwise.";
    lines.push(`${ask}\n${round}`);
  }
  return lines;
}

/** What a turn is told beside its prompt. */
export function linesFor(lane: Lane, prompt: Prompt, settings: Settings, now: number): string[] {
  const { stopped, view: { reading } } = lane;
  const lines = [];
  if (prompt.by === "user" && stopped?.holds) {
    const { missed } = stopped.holds;
    const events = missed > 0 ? ` Since then you have missed ${counted(missed, "event")} of background tasks.` : "";
    lines.push(
      `next-cycle: the user stopped the loop or goal. Do not start it again unless you are asked to.${events}`,
    );
  }
  const isRound = prompt.by !== "event" && (startsWork(prompt.command) || inScope(lane, settings));
  const line = isRound && reading && settings.mode === "on" && !isPaused(lane, now) &&
    roundLine(lane, reading, settings);
  return line ? [...lines, line] : lines;
}
