import process from "node:process";
import { env, stat } from "../../core/runtime.ts";
import { readUsage } from "../../core/transcript.ts";
import type { Reading } from "../../core/values.ts";
import { measure } from "../../core/window.ts";
import { percentOf, readingText } from "../../base/format.ts";
import type { Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { loadSettings } from "../../config/load.ts";
import { type Settings, variablesIn } from "../../config/settings.ts";
import { claudeSettingsFiles } from "../../claude/own_files.ts";
import { type Call, type Command, JSON_FLAG } from "../command.ts";
import { hanging, print, printJson } from "../terminal.ts";

/** Measures a transcript as a session in this folder would. `event` is the window, if Claude Code has named it. */
export function measureHere(dirs: Dirs, settings: Settings, path: string, event?: number): Reading {
  const settingsFiles = claudeSettingsFiles(dirs.claude, env.CLAUDE_PROJECT_DIR ?? process.cwd());
  return measure(path, readUsage(path), { env, event, setting: settings.window, settingsFiles }).reading;
}

const SOURCES = {
  setting: "the window setting",
  event: "Claude Code",
  learnt: "an earlier turn",
  model: "the model's name",
  guess: "a guess, as the model is unknown",
  reading: "the reading, which is above what the model's name suggests",
};

function run(call: Call): number {
  const [path = ""] = call.words;
  const dirs = dirsOf(env);
  const reading = measureHere(dirs, loadSettings(dirs, variablesIn(env)), path);
  if (call.flag("json")) printJson({ ...reading, percent: percentOf(reading) });
  if (!stat(path)) throw new Error(`${path} is missing or not a file. Transcripts are in ${dirs.claude}/projects.`);
  if (!call.flag("json")) {
    print(
      hanging("", `The context is at ${readingText(reading)}. The window is from ${SOURCES[reading.windowSource]}.`),
    );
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
