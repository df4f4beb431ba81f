/** Numbers, times and other people's words, as text. */
import type { Reading, Threshold } from "../core/values.ts";

/** Cut, not rounded, so that a figure under a threshold never prints as the threshold. */
function oneDecimal(value: number): number {
  return Math.floor(value * 10 + 1e-6) / 10;
}

/** `370k`, `1M`. */
export function tokensText(tokens: number): string {
  if (tokens >= 1e6) return `${oneDecimal(tokens / 1e6)}M`;
  return tokens >= 1e3 ? `${oneDecimal(tokens / 1e3)}k` : `${tokens}`;
}

/** The share of the whole window, or null if the reading is unknown. */
export function percentOf({ tokens, window }: Pick<Reading, "tokens" | "window">): number | null {
  return tokens === null ? null : tokens * 100 / window;
}

/** `37% (370k of 1M)`. A percent never stands alone, since Claude Code's own may be of something else. */
export function readingText(reading: Reading): string {
  const window = tokensText(reading.window) + (reading.windowSource === "guess" ? ", a guess" : "");
  if (reading.tokens === null) return `unknown (of ${window})`;
  return `${oneDecimal(percentOf(reading) ?? 0)}% (${tokensText(reading.tokens)} of ${window})`;
}

/** `30%`, `150k`. */
export function thresholdText(threshold: Threshold): string {
  return "percent" in threshold ? `${threshold.percent}%` : tokensText(threshold.tokens);
}

/** `45 s`, `14 min`, `3 h`, `2 d`. */
export function durationText(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

/** A time on this machine's clock, with its zone: `Dec 25, 17:47 UTC`. */
export function clockText(at: number): string {
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return new Date(at).toLocaleString("en-US", { ...parts, hourCycle: "h23" });
}

/** `1 round`, `2 rounds`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** At most `length` UTF-16 units of a text, cut between two characters. */
export function cutText(text: string, length: number): string {
  if (text.length <= length) return text;
  const next = new Intl.Segmenter().segment(text.slice(0, length + 64)).containing(length);
  return text.slice(0, next?.index ?? 0);
}

/** A text of about `length` UTF-16 units at most: a longer one keeps only its start and its end. */
export function abridge(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  const tail = text.slice(-half - 64);
  const cutAt = new Intl.Segmenter().segment(tail).containing(Math.max(0, tail.length - half))?.index ?? 0;
  return `${cutText(text, half)} […] ${tail.slice(cutAt)}`;
}

/** The start of a long text, with a sentence that says where all of it is. */
export function excerpt(text: string, length: number, source: string): string {
  if (text.length <= length) return text;
  return `${cutText(text, length)}…\n(This is cut at ${length} characters. The rest is in ${source})`;
}

/** JSON text in which the characters that match are written as escapes. */
export function escapeInJson(json: string, characters: RegExp): string {
  return json.replace(characters, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The known word that `word` is most likely a slip for, if it is within `slips` edits. */
export function nearest<Word extends string>(word: string, known: readonly Word[], slips = Infinity): Word | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "").slice(0, 64);
  const distance = (a: string, b: string): number => {
    let row = Array.from({ length: b.length + 1 }, (_, index) => index);
    for (const [i, letter] of [...a].entries()) {
      const next = [i + 1];
      for (let j = 0; j < b.length; j++) {
        next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (letter === b[j] ? 0 : 1)));
      }
      row = next;
    }
    return row[b.length]!;
  };
  const scored = known.map((name) => ({ name, score: distance(plain(word), plain(name)) }));
  return scored.filter(({ score }) => score <= slips).sort((a, b) => a.score - b.score)[0]?.name;
}

/** The start of a tag of ours, or of the one in which Claude Code wraps a hook's output. */
const TAG_START = /<(?=\s*\/?\s*(handoff|prompt|answer|asked|call|result|system-reminder)(?![\w-]))/gi;

/** Someone else's words, which then cannot close or forge a tag. */
export function asText(words: string): string {
  return words.replace(TAG_START, "&lt;");
}

/** Someone else's words between a pair of tags. `attributes` are our own. */
export function tagged(name: string, words: string, attributes = ""): string {
  return `<${name}${attributes}>\n${asText(words)}\n</${name}>`;
}
