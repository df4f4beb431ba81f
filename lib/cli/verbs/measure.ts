/** `measure` and `statusline`: the size of a context, for a person and for Claude Code's status line. */
import process from "node:process";
import { readEvent, statedWindow } from "../../core/input.ts";
import { env, messageOf, stat, string } from "../../core/runtime.ts";
import { readUsage } from "../../core/transcript.ts";
import { limitOf, type Reading } from "../../core/values.ts";
import { measure } from "../../core/window.ts";
import { percentOf, readingText, tokensText } from "../../base/format.ts";
import { dirsOf } from "../../base/processes.ts";
import { loadSettings } from "../../config/load.ts";
import { type Settings, variablesIn } from "../../config/settings.ts";
import { isPaused } from "../../lane/lane.ts";
import { claudeSettingsFiles } from "../../claude/settings_files.ts";
import { readLanes } from "../../state/lanes.ts";
import { plain, print, printJson, printWrapped } from "../terminal.ts";
import type { Verb } from "../verb.ts";

const SOURCES = {
  setting: "the window setting",
  event: "Claude Code",
  model: "the model's name",
  guess: "a guess, as the model is unknown",
  reading: "the reading, which is above what the model's name suggests",
};

/** Measures a transcript as a session in this folder would. `event` is the window, if Claude Code has named it. */
function measureHere(path: string, event?: number): { reading: Reading; settings: Settings } {
  const settings = loadSettings(dirsOf(), variablesIn(env));
  const settingsFiles = claudeSettingsFiles(dirsOf().claude, env.CLAUDE_PROJECT_DIR ?? process.cwd());
  return { ...measure(path, readUsage(path), { env, event, setting: settings.window, settingsFiles }), settings };
}

export const measureVerb: Verb = {
  about: "Measure the context in a transcript",
  takes: "FILE",
  flags: { json: "Print JSON" },
  examples: ["measure session.jsonl --json"],
  run({ words: [path = ""], flag }) {
    const { reading } = measureHere(path);
    if (flag("json")) printJson({ ...reading, percent: percentOf(reading) });
    if (!stat(path)) {
      throw new Error(`${path} is missing or not a file. Transcripts are in ${dirsOf().claude}/projects.`);
    }
    const text = `The context is at ${readingText(reading)}. The window is from ${SOURCES[reading.windowSource]}.`;
    if (!flag("json")) printWrapped(text);
    return 0;
  },
};

async function segment(): Promise<string> {
  if (process.stdin.isTTY) throw new Error("this reads Claude Code's status-line JSON on standard input");
  const event = await readEvent();
  const { reading, settings } = measureHere(string(event.transcript_path), statedWindow(event));
  const size = reading.tokens === null ? "new" : readingText(reading);
  if (settings.mode !== "on") return `${size} · ${settings.mode}`;
  const lane = readLanes(dirsOf()).find(({ end, place }) => !end && place.session === event.session_id);
  if (lane && isPaused(lane, Date.now())) return `${size} · paused`;
  const left = limitOf(settings.threshold, reading.window) - (reading.tokens ?? 0);
  return left > 0 ? `${size} · ${tokensText(left)} to clear` : `${size} · clear due`;
}

export const statusline: Verb = {
  about: "Print a segment for Claude Code's status line",
  examples: ["statusline < payload.json", "install --statusline"],
  async run() {
    // Claude Code shows nothing of a command that fails, so a fault is printed as the segment.
    print(`↻ ${await segment().catch((error) => `next-cycle: ${plain(messageOf(error))}`)}`);
    return 0;
  },
};
