/** `send`: giving a lane a job. */
import process from "node:process";
import { readAllInput } from "../../core/input.ts";
import { messageOf } from "../../core/json.ts";
import { quoted } from "../../core/values.ts";
import type { Dirs } from "../../base/paths.ts";
import { ours, sentence } from "../../base/remedy.ts";
import type { Lane } from "../../lane/lane.ts";
import { obstacleOf } from "../../lane/problems.ts";
import { awaitReceipt, give, type Received } from "../../state/inbox.ts";
import { type Details, laneVerb, type Outcome } from "../lane_verb.ts";
import { printError } from "../terminal.ts";
import { type Call, secondsIn, UsageError } from "../verb.ts";

const LONGEST_TEXT = 100_000;
/** Claude Code's own limit. */
const LONGEST_GOAL = 4000;
/** Claude Code closes at any of these, and the other words end a goal. Neither reaches the model. */
const EXITS = /^(exit|quit|:w?q!?)$/i;
const ENDS_GOAL = /^(clear|stop|off|reset|none|cancel|)$/i;

/** The text as it will be submitted. It throws what would keep the model from getting it as it is. */
export function jobOf(given: string): string {
  const text = given.replace(/\r\n?/g, "\n").replace(/^\s*\n/, "").trimEnd();
  const [, typed, args = ""] = /^\s*\/([\w:-]+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  const name = typed === "proactive" ? "loop" : typed;
  const refusal = (cause: string) => new UsageError(`Nothing was queued, because ${cause}.`);
  if (!text) throw refusal("the text is empty");
  if (text.length > LONGEST_TEXT) throw refusal("the text is above the limit of 100,000 characters. Put it in a file");
  if (/(?![\t\n])\p{Cc}/u.test(text)) throw refusal("the text has control characters, such as colours. Remove them");
  if (EXITS.test(text.trim())) throw refusal(`${quoted(text)} would close Claude Code. To end its work, use stop`);
  if (name === "goal" && ENDS_GOAL.test(args.trim())) throw refusal("/goal needs a condition. To end a goal, use stop");
  if (name === "goal" && args.length > LONGEST_GOAL) throw refusal("a goal is limited to 4,000 characters");
  if (name === "loop" || name === "goal") return `/${name} ${args}`.trim();
  if (name) throw refusal(`only /loop and /goal are sent as commands. Ask the model in words to run /${name}`);
  return text;
}

async function detailsOf(call: Call): Promise<Details> {
  const [word] = call.words;
  if (call.flag("cancel")) {
    if (word !== undefined) throw new UsageError("--cancel takes back every job that waits, and takes no text.");
    return { order: { verb: "cancel" } };
  }
  const wait = call.value("wait") ?? "2m";
  const seconds = /^0+s?$/.test(wait) ? 0 : secondsIn("--wait", wait);
  if (word === undefined && process.stdin.isTTY) printError("Type the job, and end it with Ctrl-D.");
  const text = word ?? await readAllInput(1, { fatal: true }).catch((error) => {
    throw new UsageError(`Nothing was queued, because ${messageOf(error)}.`);
  });
  return { order: { verb: "send", text: jobOf(text) }, seconds, wantsAnswer: call.flag("answer") };
}

/** Queues a job, and waits until the model has begun to reply to it, or with `wantsAnswer` has ended its turn. */
export async function sendJob(dirs: Dirs, given: Lane, { order, seconds = 0, wantsAnswer }: Details): Promise<Outcome> {
  const hasCome = ({ receipt: { job } }: Received): boolean => job !== "queued" && (job !== "begun" || !wantsAnswer);
  const queued = await give(dirs, given, order);
  // After Escape only a person can help, so there is nothing to wait for.
  const isOver = (received: Received): boolean => hasCome(received) || received.lane.view.isEscaped === true;
  const latest = await awaitReceipt(dirs, queued.receipt.id, seconds * 1000, isOver) ?? queued;
  const { lane, receipt: { ok, text, fix, job, answer = "" } } = latest;
  if (hasCome(latest)) return wantsAnswer && ok ? { ok, text: "The model has answered.", answer } : { ok, text, fix };
  const state = job === "begun" ? "The model has it, and has not answered yet." : "It is queued.";
  const obstacle = obstacleOf(lane, Date.now()) ?? (job === "begun" ? "" : "It is given when the session is free.");
  return { ok, queued: true, ...sentence(`${state} ${obstacle}`.trim(), ours("Do not send it again. See", "show")) };
}

export const send = laneVerb({
  about: "Give a lane a job, from standard input if there is no text",
  takes: "[TEXT]",
  flags: {
    "wait TIME": "Wait this long for the model to have it (2m)",
    answer: "Also wait for the job to end, and print the model's answer",
    cancel: "Take back every job that waits",
  },
  examples: ["send '/loop work through TODO.md'", "send 'How far are you?' --answer", "send --lane api < job.md"],
  detailsOf,
  act: sendJob,
});
