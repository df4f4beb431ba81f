import process from "node:process";
import { readEvent, statedWindow } from "../../core/input.ts";
import { env, messageOf, string } from "../../core/runtime.ts";
import { limitOf } from "../../core/values.ts";
import { readingText, tokensText } from "../../base/format.ts";
import { dirsOf } from "../../base/processes.ts";
import { loadSettings } from "../../config/load.ts";
import { variablesIn } from "../../config/settings.ts";
import { isPaused } from "../../lane/lane.ts";
import { readLanes } from "../../state/lanes.ts";
import type { Command } from "../command.ts";
import { measureHere } from "./measure.ts";
import { plain, print } from "../terminal.ts";

async function segment(): Promise<string> {
  if (process.stdin.isTTY) throw new Error("this reads Claude Code's status-line JSON on standard input");
  const payload = await readEvent();
  const dirs = dirsOf(env);
  const settings = loadSettings(dirs, variablesIn(env));
  const reading = measureHere(dirs, settings, string(payload.transcript_path), statedWindow(payload));
  const size = reading.tokens === null ? "new" : readingText(reading);
  if (settings.mode !== "on") return `${size} · ${settings.mode}`;
  const lane = readLanes(dirs).find(({ end, place }) => !end && place.session === payload.session_id);
  if (lane && isPaused(lane, Date.now())) return `${size} · paused`;
  const left = limitOf(settings.threshold, reading.window) - (reading.tokens ?? 0);
  return left > 0 ? `${size} · ${tokensText(left)} to clear` : `${size} · clear due`;
}

/** Always prints a segment and exits 0, as Claude Code shows nothing otherwise. */
async function run(): Promise<number> {
  print(`↻ ${await segment().catch((error) => `next-cycle: ${plain(messageOf(error))}`)}`);
  return 0;
}

/** `next-cycle statusline`. */
export const command: Command = {
  about: "Print a segment for Claude Code's status line",
  flags: {},
  examples: ["statusline < payload.json", "install --statusline"],
  run,
};
