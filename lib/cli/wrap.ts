/** Fitting text to a number of terminal cells. */

const WIDE =
  /^[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]|\p{Emoji_Presentation}|\ufe0f/u;
/** A word of prose. A command in backticks counts as one, with the punctuation around it. */
const PROSE_WORD = /[^ `]*`[^`]+`[^ ]*|[^ ]+/g;
/** A word of a command, with the flag that it is the value of. */
const COMMAND_WORD = /(?:(--?\w[\w-]*) (?!-))?((?:'[^']*'|\\.|[^ ])+)/g;

function graphemes(text: string): string[] {
  return /^[ -~]*$/.test(text) ? [...text] : [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);
}

/** The cells that text takes: two for Korean, other East Asian scripts and emoji. */
export function widthOf(text: string): number {
  return graphemes(text).reduce((sum, char) => sum + (WIDE.test(char) ? 2 : 1), 0);
}

/** Joins pieces into lines, as many a line as fit. A piece that is too wide gets a line of its own. */
export function fill(pieces: string[], width: number, gap = " "): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const joined = `${lines.at(-1)}${gap}${piece}`;
    if (lines.length > 0 && widthOf(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(piece);
  }
  return lines;
}

/** Cuts text to a width, with an ellipsis. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  return `${fill(graphemes(text), width - 1, "")[0]}…`;
}

/** Breaks a command into lines that a shell reads as one. */
export function wrapCommand(command: string, width: number): string[] {
  if (widthOf(command) <= width) return [command];
  const room = width - 4;
  const pieces = [...command.matchAll(COMMAND_WORD)].flatMap(([both, flag, value = ""]) =>
    flag && widthOf(both) > room ? [flag, value] : both
  );
  return fill(pieces, room).join(" \\\n  ").split("\n");
}

/** Breaks prose into lines. No path or word is broken, and a command can still be pasted. */
export function wrap(text: string, width: number): string[] {
  if (widthOf(text) <= width) return [text];
  const lines: string[] = [];
  let words: string[] = [];
  for (const word of text.match(PROSE_WORD) ?? []) {
    const command = /`(.+)`/.exec(word)?.[1];
    if (command && widthOf(word) > width) {
      lines.push(...fill(words, width), ...wrapCommand(command, width));
      words = [];
    } else words.push(word);
  }
  return [...lines, ...fill(words, width)];
}
