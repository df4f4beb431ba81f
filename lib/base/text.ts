/** Other people's words: cutting them, keeping them from being obeyed, and finding what a slip was meant to be. */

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
