/** What the user has said in a lane. It is one file, in the tags of a briefing, so that the model can read it too. */
import { makeDir, readText, remove, replaceFile } from "../core/runtime.ts";
import { tagged } from "../base/format.ts";
import { type Dirs, laneDir, restOfBriefing, saidFile } from "../base/paths.ts";

/** A prompt, or a decision in a dialog. */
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
