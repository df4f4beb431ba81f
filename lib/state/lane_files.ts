/** The files of this machine's lanes: each one's state, as JSON in format 2, and what the user has said in it. */
import { list, makeDir, object, parseShallow, readText, remove, replaceFile } from "../core/runtime.ts";
import { type Dirs, laneDir, restOfBriefing, saidFile } from "../base/paths.ts";
import { hasExited, isRunning } from "../base/processes.ts";
import { processInfo } from "../claude/own_files.ts";
import type { Damage } from "../lane/events.ts";
import type { Lane } from "../lane/lane.ts";
import { FILE_OF_FORMAT_1, fromFormat1, STATE_FILE_1 } from "./format_1.ts";
import { tagged } from "../base/format.ts";

/** No name of format 2 begins with a digit, so code for format 1 neither reads nor prunes it. */
const STATE_FILE = /^lane-(\d+)\.json$/;

const TEXTS = ["key", "session", "transcript", "project", "claudeDir", "loop"];
const NUMBERS = ["promptAt", "stopAt", "failures", "asks", "askedAt"];
const LISTS = ["history", "crons", "tasks", "clears", "named", "pendingMessages"];
const OBJECTS = ["variables", "memory", "reports"];

/** The lane that a file holds, or what is wrong with it. */
export function decodeLane(text: string): Lane | Damage["cause"] {
  const stored = parseShallow(text);
  if (!text.trim()) return "empty";
  if (Number(stored.v) > 2) return "newer";
  const state = stored.v === 1 ? fromFormat1(stored) : stored;
  const handoff = object(object(state.request).handoff);
  const isWhole = state.v === 2 &&
    TEXTS.every((name) => typeof state[name] === "string") &&
    NUMBERS.every((name) => typeof state[name] === "number") &&
    LISTS.every((name) => Array.isArray(state[name])) &&
    OBJECTS.every((name) => object(state[name]) === state[name]) &&
    (state.request === undefined || (typeof handoff.text === "string" && typeof handoff.at === "number"));
  return isWhole ? state as unknown as Lane : "invalid";
}

/** What a lane's folder holds. */
export interface Stored {
  /** The number of the newest file of format 2; 0 if there is none. */
  number: number;
  /** The newest whole state, and its text. */
  lane?: Lane;
  text?: string;
  /** What is wrong with the newest file, if that is not it. */
  damage?: Damage;
  /** The names of the files of format 1. */
  oldFiles: string[];
}

/** The name of a state file. */
export function stateFile(number: number): string {
  return `lane-${number}.json`;
}

/** The numbers of the state files among some names, newest first. */
export function numbersIn(names: string[], pattern = STATE_FILE): number[] {
  return names.flatMap((name) => pattern.exec(name)?.[1] ?? []).map(Number).sort((a, b) => b - a);
}

/** The state files among some names, newest first. Those of format 1 count until there is one of format 2. */
function stateFilesIn(names: string[]): string[] {
  const files = numbersIn(names).map(stateFile);
  return files.length > 0 ? files : numbersIn(names, STATE_FILE_1).map((number) => `${number}.json`);
}

/** Reads a lane's folder, and changes nothing in it. */
export function readStored(dirs: Dirs, key: string): Stored {
  const dir = laneDir(dirs, key);
  const names = list(dir);
  const files = stateFilesIn(names);
  const stored: Stored = {
    number: numbersIn(names)[0] ?? 0,
    oldFiles: names.filter((name) => FILE_OF_FORMAT_1.test(name)),
  };
  for (const file of files) {
    const path = `${dir}/${file}`;
    const text = readText(path);
    if (text === undefined && stateFilesIn(list(dir))[0] !== files[0]) return readStored(dirs, key);
    const decoded = decodeLane(text ?? "");
    if (typeof decoded !== "string") return { ...stored, lane: decoded, text };
    stored.damage ??= { path, cause: decoded };
  }
  return stored;
}

/** The newest whole state of a lane. */
export function readLane(dirs: Dirs, key: string): Lane | undefined {
  return readStored(dirs, key).lane;
}

/** Whether the lane's own process still runs. A lane with no pid counts as live for a day after its last event. */
export function isLive(lane: Lane): boolean {
  if (!lane.pid) return Date.now() - Math.max(lane.stopAt, lane.promptAt) < 86_400_000;
  if (lane.end || !isRunning(lane.pid)) return false;
  const { started } = processInfo(lane.claudeDir, lane.pid);
  return !started || !lane.started || started === lane.started;
}

/** The same as `!isLive`, but it also knows a process that is dead and not yet reaped, and takes milliseconds. */
export function hasDied(lane: Lane): boolean {
  return !isLive(lane) || (lane.pid !== undefined && hasExited(lane.pid, lane.started));
}

/** The keys of all lanes, dead ones too. */
export function laneKeys(dirs: Dirs): string[] {
  return list(`${dirs.state}/lanes`).sort();
}

/** All lanes that can be read, dead ones too. */
export function readLanes(dirs: Dirs): Lane[] {
  return laneKeys(dirs).flatMap((key) => readLane(dirs, key) ?? []);
}

/** The lanes whose process runs. */
export function liveLanes(dirs: Dirs): Lane[] {
  return readLanes(dirs).filter(isLive);
}

/** What the user has named a lane's session. No hook tells of `/rename`. */
export function nameOf(lane: Lane): string | undefined {
  return (lane.end ? undefined : processInfo(lane.claudeDir, lane.pid).name) ?? lane.name;
}

/** A prompt, or a decision in a dialog. Their file has the tags of a briefing, so that the model can read it too. */
export interface Said {
  at: number;
  text: string;
  /** `stopped` was interrupted, `unanswered` got no reply, and `relayed` came from a channel or another agent. */
  note?: "stopped" | "unanswered" | "relayed" | "dialog";
}

const ENTRY = /<asked at="([^"]*)"(?: note="(\w+)")?>\n([\s\S]*?)\n<\/asked>/g;

/** An entry, as the file and the model get it. */
export function saidText({ at, text, note }: Said): string {
  return tagged("asked", text, ` at="${new Date(at).toISOString()}"${note ? ` note="${note}"` : ""}`);
}

/** What the lane has kept, oldest first. */
export function readSaid(dirs: Dirs, key: string): Said[] {
  return [...(readText(saidFile(dirs, key)) ?? "").matchAll(ENTRY)]
    .map(([, time = "", note, text = ""]) => ({ at: Date.parse(time) || 0, text, note: note as Said["note"] }));
}

/** Replaces what the lane keeps, and gives the file's path. */
export function writeSaid(dirs: Dirs, key: string, said: Said[]): string {
  makeDir(laneDir(dirs, key));
  replaceFile(saidFile(dirs, key), said.map((entry) => `${saidText(entry)}\n`).join(""));
  return saidFile(dirs, key);
}

/** Removes what a lane kept of a conversation that is over. */
export function forgetSaid(dirs: Dirs, key: string): void {
  remove(saidFile(dirs, key));
  remove(restOfBriefing(dirs, key));
}
