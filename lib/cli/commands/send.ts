import process from "node:process";
import { quoted, readAllInput } from "../../core/input.ts";
import { messageOf } from "../../core/runtime.ts";
import { commandOf } from "../../claude/words.ts";
import { sendToLane } from "../../cycle/control.ts";
import { type Call, UsageError } from "../command.ts";
import { type Details, laneVerb, secondsIn } from "../lane_command.ts";
import { printError } from "../terminal.ts";

const LONGEST_TEXT = 100_000;
/** Claude Code's own limit. */
const LONGEST_GOAL = 4000;
/** Claude Code closes at any of these, and the other words end a goal. Neither reaches the model. */
const EXITS = /^(exit|quit|:w?q!?)$/i;
const ENDS_GOAL = /^(clear|stop|off|reset|none|cancel|)$/i;

/** The text as it will be submitted. It throws what keeps the model from getting it as it is. */
function promptOf(given: string): string {
  const text = given.replace(/\r\n?/g, "\n").replace(/^\s*\n/, "").trimEnd();
  const { name, args } = commandOf(text);
  if (!text) throw new Error("the text is empty");
  if (text.length > LONGEST_TEXT) {
    throw new Error("the text is above the limit of 100,000 characters; name a file in it");
  }
  if (/(?![\t\n])\p{Cc}/u.test(text)) {
    throw new Error("the text has control characters, such as colour codes; remove them");
  }
  if (EXITS.test(text.trim())) throw new Error(`${quoted(text)} would close Claude Code; to end its work, use stop`);
  if (name === "goal" && ENDS_GOAL.test(args.trim())) {
    throw new Error("/goal needs a condition; to end a goal, use stop");
  }
  if (name === "goal" && args.length > LONGEST_GOAL) throw new Error("a goal is limited to 4,000 characters");
  if (name === "loop" || name === "goal") return `/${name} ${args}`.trim();
  if (name) throw new Error(`only /loop and /goal are sent as commands; ask the model in words to run /${name}`);
  return text;
}

async function detailsOf(call: Call): Promise<Details> {
  const wait = call.value("wait") ?? "2m";
  const seconds = /^0+s?$/.test(wait) ? 0 : secondsIn(wait);
  const [word] = call.words;
  if (word === undefined && process.stdin.isTTY) printError("Type the prompt, and end it with Ctrl-D.");
  try {
    return { seconds, text: promptOf(word ?? await readAllInput(1, { fatal: true })) };
  } catch (error) {
    throw new UsageError(`Nothing was queued: ${messageOf(error)}.`);
  }
}

/** `next-cycle send`. */
export const command = laneVerb("send", {
  about: "Give a lane a prompt, from standard input if there is no text",
  takes: "[TEXT]",
  flags: { "wait TIME": "How long to wait for the model to have it (2m)" },
  examples: ["send '/loop work through TODO.md'", "send --nodes gpu --lane api < job.md"],
  act: sendToLane,
  detailsOf,
  waits: ({ seconds = 0 }) => seconds,
});
