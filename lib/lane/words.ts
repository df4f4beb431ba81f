/** The user's own words: what they typed or sent, and what they decided in dialogs. Nobody else's are kept here. */
import { counted } from "../base/format.ts";
import { abridge, tagged } from "../base/text.ts";
import type { Lane } from "./lane.ts";

/** The most characters that are kept of one prompt, and of all that was said in a lane. */
const LONGEST = 100_000;
export const KEPT_ROOM = 200_000;
/** A prompt of this length may be a standing rule. */
const SHORT = 300;

export interface Word {
  at: number;
  text: string;
  /** `stopped` was interrupted or stopped. A `dialog` and a `command` are decisions that we have put into words. */
  note?: "stopped" | "dialog" | "command";
  /** Until its context is cleared: its row in the conversation, and the model's answer. */
  row?: string;
  answer?: string;
}

const ENTRY = /<asked at="([^"]*)"(?: note="(\w+)")?>\n([\s\S]*?)\n<\/asked>/g;

/** A word, as its file and the model get it. */
function wordText({ at, text, note }: Word): string {
  return tagged("asked", text, ` at="${new Date(at).toISOString()}"${note ? ` note="${note}"` : ""}`);
}

/** The words in a lane's file, oldest first. */
export function parseWords(file: string): Word[] {
  return [...file.matchAll(ENTRY)]
    .map(([, time = "", note, text = ""]) => ({ at: Date.parse(time) || 0, text, note: note as Word["note"] }));
}

/** A stop is one of the user's words too. */
export const STOP_WORD = "I stopped the loop and the goal. Do not start them again.";
const GAP_WORD = "I said more here, which is no longer kept. It may have changed what is above.";

/** The words that are stored. A gap is marked, or a permission could outlast the prompt that took it back. */
function kept(words: Word[]): Word[] {
  const chosen = new Set(fitting(words, KEPT_ROOM));
  const gap = words.findLast((word) => !chosen.has(word));
  if (!gap) return words;
  const others = words.filter((word) => word === gap || (chosen.has(word) && word.text !== GAP_WORD));
  return others.map((word) => word === gap ? { at: gap.at, text: GAP_WORD, note: "command" } : word);
}

/** The text of that file. */
export function wordsFile(words: Word[]): string {
  return kept(words).map((word) => `${wordText(word)}\n`).join("");
}

/** Adds a word to the current context. Only the newest few keep their answers. */
export function addWord({ context }: Lane, word: Word): void {
  for (const old of context.words.slice(0, -10)) old.answer = undefined;
  context.words = kept([...context.words, { ...word, text: abridge(word.text, LONGEST) }]);
}

/** Older and newer words in one list. Words that were said again count from the last time. */
export function merged(older: Word[], newer: Word[]): Word[] {
  const newest = new Map<string, Word>();
  for (const word of [...older, ...newer]) {
    const name = wordText({ at: 0, text: word.text });
    newest.delete(name);
    newest.set(name, word);
  }
  const words = [...newest.values()];
  const stopIndex = words.findLastIndex(({ text }) => text === STOP_WORD);
  const isStopped = ({ text }: Word, index: number): boolean => index < stopIndex && /^\/(loop|goal)\b/.test(text);
  return words.map((word, index) => isStopped(word, index) ? { ...word, note: "stopped" } : word);
}

/** The words that fit in `room` characters, each whole. Short ones get half of it first, so a rule outlasts long jobs. */
export function fitting(words: Word[], room: number): Word[] {
  const chosen = new Set<Word>();
  let used = 0;
  const take = (word: Word, limit: number): void => {
    const size = word.text.length + 50;
    if (chosen.has(word) || used + size > limit) return;
    chosen.add(word);
    used += size;
  };
  const newestFirst = words.toReversed();
  for (const word of newestFirst) if (word.text.length <= SHORT) take(word, room / 2);
  for (const word of newestFirst) take(word, room);
  return words.filter((word) => chosen.has(word));
}

/** The lines for the words that fit. Where some are left out it says so, since they may have changed an older one. */
export function wordLines(words: Word[], room: number, path: string): string[] {
  const shown = new Set(fitting(words, room));
  const lines = [];
  let skipped = 0;
  for (const word of [...words, undefined]) {
    if (word && !shown.has(word)) {
      skipped++;
      continue;
    }
    if (skipped > 0) lines.push(`(This leaves out ${counted(skipped, "prompt")}, which may change what is above.)`);
    if (word) lines.push(wordText(word));
    skipped = 0;
  }
  return shown.size < words.length ? [...lines, `All of it is kept in ${path}`] : lines;
}
