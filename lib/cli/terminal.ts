/** Standard output and standard error. */
import process from "node:process";
import { styleText } from "node:util";
import { codeOf, env } from "../core/runtime.ts";
import { escapeInJson } from "../base/text.ts";
import { fill, widthOf, wrap } from "./wrap.ts";

/** The colours and weights in use. */
export type Style = "red" | "yellow" | "green" | "dim" | "bold";

/** Whether standard output can be coloured and redrawn. */
export const isTerminal = Boolean(process.stdout.isTTY) && env.TERM !== "dumb";

// A closed pipe must not cut short a change to the nodes.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
});

/** Calls `stop` when a write shows that nobody reads any more. Commands that have no end need it. */
export function onOutputClosed(stop: () => void): void {
  process.stdout.once("error", stop);
}

/** Prints a line. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Prints some lines, if there are any. */
export function printLines(lines: string[]): void {
  if (lines.length > 0) print(lines.join("\n"));
}

/** Prints someone else's words, such as the model's. They keep their lines, and a terminal obeys nothing in them. */
export function printText(text: string): void {
  const lines = text.split(/\r?\n/).map(plain);
  print(lines.flatMap((line) => widthOf(line) > columns() ? fill(line.split(" "), columns()) : line).join("\n"));
}

/** Prints a value as JSON, with an escape for each character that a terminal would obey. */
export function printJson(value: unknown, indent = 2): void {
  print(escapeInJson(JSON.stringify(value, null, indent), /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g));
}

/** Prints a sentence on standard error. */
export function printError(text: string): void {
  process.stderr.write(`${hanging("", text, { indent: 2 })}\n`);
}

/** The width to fit. Piped output is not wrapped, unless COLUMNS says so. */
export function columns(): number {
  return Math.max(30, (isTerminal && process.stdout.columns) || Number(env.COLUMNS) || Infinity);
}

/** Text in a style, where the terminal and NO_COLOR allow it. */
export function paint(text: string, style?: Style): string {
  if (!text || !style || !isTerminal || env.NO_COLOR) return text;
  return styleText(style, text, { validateStream: false });
}

/** Text from outside, with nothing in it that a terminal would obey. */
export function plain(text: string): string {
  return text.normalize().replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (char) => /\s/.test(char) ? " " : "\ufffd");
}

/** `text` after `lead`, wrapped, with further lines indented. */
export function hanging(lead: string, text: string, options: { style?: Style; indent?: number } = {}): string {
  const { style, indent = widthOf(lead) } = options;
  const lines = wrap(plain(text), columns() - Math.max(indent, widthOf(lead)));
  return lead + lines.map((line) => paint(line, style)).join(`\n${" ".repeat(indent)}`);
}

/** Prints a sentence. If it takes more than one line, the others are indented. */
export function printWrapped(text: string, style?: Style): void {
  print(hanging("", text, { indent: 2, style }));
}
