import { percentOf, readingText } from "../../base/format.ts";
import { dirsOf } from "../../base/paths.ts";
import { env, stat } from "../../base/runtime.ts";
import { loadSettings, variablesIn } from "../../config/settings.ts";
import { type Call, type Command, JSON_FLAG } from "../command.ts";
import { measureHere } from "../measure_here.ts";
import { hanging, print, printJson } from "../terminal.ts";

const SOURCES = {
  setting: "the window setting",
  event: "Claude Code",
  learnt: "an earlier turn",
  model: "the model's name",
  guess: "a guess, as the model is unknown",
  reading: "the reading, which is above what the model's name suggests",
};

async function run(call: Call): Promise<number> {
  const [path = ""] = call.words;
  const dirs = dirsOf(env);
  const reading = measureHere(dirs, await loadSettings(dirs, variablesIn(env)), path);
  if (call.flag("json")) printJson({ ...reading, percent: percentOf(reading) });
  if (!stat(path)) throw new Error(`${path} is missing or not a file. Transcripts are in ${dirs.claude}/projects.`);
  if (!call.flag("json")) {
    print(hanging("", `${readingText(reading)}; the window is from ${SOURCES[reading.windowSource]}.`));
  }
  return 0;
}

/** `next-cycle measure`. */
export const command: Command = {
  about: "Measure the context in a transcript",
  takes: "FILE",
  flags: JSON_FLAG,
  examples: ["measure session.jsonl --json"],
  run,
};
