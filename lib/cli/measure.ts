import process from "node:process";
import { dirsOf } from "../base/paths.ts";
import { claudeSettingsFiles } from "../claude/settings_files.ts";
import { object, string } from "../base/files.ts";
import { percentOf, type Reading, readingText, tokensText } from "../base/format.ts";
import { measure } from "../claude/measure.ts";
import { limitOf, loadSettings, type Settings, variablesIn } from "../config/settings.ts";
import { env, messageOf, stat } from "../base/runtime.ts";
import { readUsage } from "../claude/usage.ts";
import { readEvent } from "../cycle/event.ts";
import { isPaused } from "../lane/lane.ts";
import { liveLanes } from "../state/live.ts";
import { plain, print, printJson } from "./terminal.ts";
import type { Call } from "./verbs.ts";

const SOURCES = {
  setting: "the window setting",
  event: "Claude Code",
  learnt: "an earlier turn",
  model: "the model's name",
  guess: "a guess, as the model is unknown",
  reading: "the reading, which is above what the model's name suggests",
};

async function read(path: string, event?: number): Promise<[Reading, Settings]> {
  const dirs = dirsOf(env);
  const settings = await loadSettings(dirs, variablesIn(env));
  const settingsFiles = claudeSettingsFiles(dirs.claude, env.CLAUDE_PROJECT_DIR ?? process.cwd());
  return [measure(path, readUsage(path), { env, event, setting: settings.window, settingsFiles }).reading, settings];
}

export async function measureFile(call: Call): Promise<number> {
  const [path = ""] = call.words;
  const [reading] = await read(path);
  if (call.flag("json")) printJson({ ...reading, percent: percentOf(reading) });
  if (!stat(path)) {
    throw new Error(`${path} is missing or not a file. Transcripts are in ${dirsOf(env).claude}/projects.`);
  }
  if (!call.flag("json")) print(`${readingText(reading)}; the window is from ${SOURCES[reading.windowSource]}.`);
  return 0;
}

/** Always prints a segment and exits 0, as Claude Code shows nothing otherwise. */
export async function statusline(): Promise<number> {
  try {
    if (process.stdin.isTTY) throw new Error("this reads Claude Code's status-line JSON on standard input");
    const payload = await readEvent();
    const window = Number(object(payload.context_window).context_window_size) || undefined;
    const [reading, { threshold, mode }] = await read(string(payload.transcript_path), window);
    const lane = liveLanes(dirsOf(env)).find((lane) => lane.session === payload.session_id);
    const left = limitOf(threshold, reading.window) - (reading.tokens ?? 0);
    const state = mode !== "on" ? mode : lane && isPaused(lane, Date.now()) ? "paused" : "";
    const distance = left > 0 ? `${tokensText(left)} to clear` : "clear due";
    print(`↻ ${reading.tokens === null ? "new" : readingText(reading)} · ${state || distance}`);
  } catch (error) {
    print(`↻ next-cycle: ${plain(messageOf(error))}`);
  }
  return 0;
}
