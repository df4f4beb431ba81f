/** Tables for a wide terminal, cards for a narrow one, and the lanes and times in them. */
import { basename } from "node:path";
import type { Fleet } from "./fleet.ts";
import { columns, hanging, paint, plain, type Style } from "./terminal.ts";
import { secondsIn } from "./verb.ts";
import { clip, fill, widthOf } from "./wrap.ts";

/** Text, with a style or with none. */
export type Cell = string | [text: string, style?: Style];

const GAP = "  ";

function cellOf(cell: Cell = ""): { text: string; style?: Style } {
  const [text, style] = typeof cell === "string" ? [cell] : cell;
  return { text: plain(text), style };
}

/** What a lane is known by. */
export interface Titled {
  node?: string;
  lane: string;
  project: string;
  name?: string | null;
}

/** The name of a lane's session, or else of its project's folder, short enough for a column. */
export function laneName({ project, name }: Titled): string {
  return clip(plain(name || basename(project)), 16) || "-";
}

/** A heading for one lane. Its node is left out if the fleet is only this machine. */
export function laneTitle(titled: Titled, fleet?: Fleet): string {
  const name = `${laneName(titled)} ${clip(plain(titled.lane), 10)}`;
  return titled.node && fleet?.reach !== "here" ? `${titled.node} · ${name}` : name;
}

/**
 * A line for each row; undefined if the columns do not fit. The last column is prose, which goes below its row where it
 * does not fit beside it, or with `clipLast` is cut.
 */
export function table(head: string[], rows: Cell[][], { clipLast = false } = {}): string[] | undefined {
  const all = [head.map((text): Cell => [text, "dim"]), ...rows].map((row) => row.map(cellOf));
  const widths = head.slice(0, -1).map((_, column) => Math.max(...all.map((row) => widthOf(row[column]?.text ?? ""))));
  const room = columns() - widths.reduce((sum, width) => sum + width + GAP.length, 0);
  if (room < widthOf(head.at(-1) ?? "")) return undefined;
  return all.map((row) => {
    const cells = widths.map((width, column) => {
      const { text = "", style } = row[column] ?? {};
      return paint(text, style) + " ".repeat(width - widthOf(text)) + GAP;
    }).join("");
    const { text = "", style } = row[widths.length] ?? {};
    if (clipLast || widthOf(text) <= room) return (cells + paint(clip(text, room), style)).trimEnd();
    return `${cells.trimEnd()}\n${hanging("  ", text, { style })}`;
  });
}

/** A title, and indented below it the parts that are not empty. */
export function card(title: string, parts: Cell[]): string {
  const lines = parts.map(cellOf).filter(({ text }) => text).map(({ text, style }) => hanging("  ", text, { style }));
  return [hanging("", title, { style: "bold" }), ...lines].join("\n");
}

/** Short facts for a card, in as few lines as they fit in. */
export function factLines(facts: string[]): string[] {
  return fill(facts.map(plain), columns() - 2, " · ");
}

/** The value of `--since`, a date or a length of time ago, in milliseconds since the epoch. */
export function parseSince(text: string): number {
  // A date alone would be read as UTC.
  const withTime = text.length === 10 ? `${text}T00:00` : text;
  const date = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(withTime) : NaN;
  return Number.isNaN(date) ? Math.max(0, Date.now() - secondsIn("--since", text.replace(/ ago$/, "")) * 1000) : date;
}

/** `12-25 09:30:05`. */
export function secondText(time: string | number): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(5, 19).replace("T", " ");
}

/** `12-25 09:30`. */
export function minuteText(ts: string): string {
  return secondText(ts).slice(0, -3);
}
