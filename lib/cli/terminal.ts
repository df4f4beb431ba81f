import process from "node:process";
import { styleText } from "node:util";
import { codeOf, env } from "../base/runtime.ts";

export type Style = "red" | "yellow" | "green" | "dim" | "bold";
export type Cell = string | [text: string, style?: Style];

export const isTerminal = Boolean(process.stdout.isTTY) && env.TERM !== "dumb";

/** Set while nodes are being changed, which a closed pipe must not cut short. */
export const busy = { changing: false };

process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
  if (!busy.changing) process.exit();
});

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** The width to fit. Piped output is not wrapped, unless COLUMNS says so. */
export function columns(): number {
  return Math.max(30, (isTerminal && process.stdout.columns) || Number(env.COLUMNS) || Infinity);
}

export function paint(text: string, style?: Style): string {
  return style && isTerminal && !env.NO_COLOR ? styleText(style, text, { validateStream: false }) : text;
}

/** Text from outside, with nothing in it that a terminal would obey. */
export function plain(text: string): string {
  return text.normalize().replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (char) => /\s/.test(char) ? " " : "\ufffd");
}

const WIDE =
  /^[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]|\p{Emoji_Presentation}|\ufe0f/u;

function graphemes(text: string): string[] {
  return /^[ -~]*$/.test(text) ? [...text] : [...new Intl.Segmenter().segment(text)].map(({ segment }) => segment);
}

/** The terminal cells that text takes: two for Korean, other East Asian scripts and emoji. */
function widthOf(text: string): number {
  return graphemes(text).reduce((sum, char) => sum + (WIDE.test(char) ? 2 : 1), 0);
}

/** Cuts text to a width, with an ellipsis. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  return `${wrap(text.replaceAll(" ", "\u00a0"), width - 1)[0]?.replaceAll("\u00a0", " ")}…`;
}

/** Breaks text into lines, at spaces where it can. */
export function wrap(text: string, width: number): string[] {
  if (width === Infinity) return [text];
  const lines = [];
  let line = "";
  for (const word of text.split(" ")) {
    if (line && widthOf(`${line} ${word}`) > width) [line] = ["", lines.push(line)];
    else if (line) line += " ";
    for (const char of widthOf(word) > width ? graphemes(word) : [word]) {
      if (widthOf(line + char) > width) [line] = ["", lines.push(line)];
      line += char;
    }
  }
  return [...lines, line];
}

/** `text` after `lead`, wrapped, with further lines indented. */
export function hanging(lead: string, text: string, style?: Style, indent = widthOf(lead)): string {
  const lines = wrap(plain(text), columns() - Math.max(indent, widthOf(lead)));
  return lines.map((line, index) => (index === 0 ? lead : " ".repeat(indent)) + paint(line, style)).join("\n");
}

/**
 * A table whose last column is prose. Columns that do not fit go on in a further line of each row, still lined up, and
 * prose goes below where it does not fit beside them.
 */
export function table(head: string[], rows: Cell[][]): string {
  const all = [head.map((text): Cell => [text, "dim"]), ...rows]
    .map((row) => row.map((cell) => typeof cell === "string" ? [cell] as const : cell))
    .map((row) => row.map(([text, style]) => ({ text: plain(text), style })));
  const widths = head.map((_, column) => Math.max(...all.map((row) => widthOf(row[column]?.text ?? ""))));
  const bands: number[][] = [[]];
  let used = 0;
  for (const [column, width] of widths.slice(0, -1).entries()) {
    if (used > 0 && used + width > columns()) [used] = [2, bands.push([])];
    bands.at(-1)?.push(column);
    used += width + 2;
  }
  return all.map((row) => {
    const lines = bands.map((band, index) =>
      (index > 0 ? "  " : "") + band.map((column) => {
        const { text = "", style } = row[column] ?? {};
        return paint(text, text ? style : undefined) + " ".repeat((widths[column] ?? 0) - widthOf(text) + 2);
      }).join("")
    );
    const { text = "", style } = row.at(-1) ?? {};
    const beside = used + widthOf(text) <= columns() && lines.at(-1)?.trim();
    lines.push(beside ? lines.pop() + paint(text, style) : hanging("  ", text, style));
    return lines.map((line) => line.trimEnd()).filter(Boolean).join("\n");
  }).join(bands.length > 1 ? "\n\n" : "\n");
}
