import { basename } from "node:path";
import { dirsOf } from "../base/paths.ts";
import { readText } from "../base/files.ts";
import { env } from "../base/runtime.ts";
import { parseSeconds } from "../config/values.ts";
import type { Entry } from "../state/journal.ts";
import { followJournal, readJournal } from "../state/read_journal.ts";
import { clip, columns, hanging, isTerminal, paint, plain, print, type Style } from "./terminal.ts";
import { type Call, usage } from "./verbs.ts";

const NEWEST = 100;
const STYLES: Record<string, Style> = { report: "red", fault: "red", notify: "red", cleared: "green" };

function parseSince(text: string): number {
  const date = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN;
  return date || Date.now() - parseSeconds(text.replace(/ ago$/, "")) * 1000;
}

function line({ ts, lane, project, event, text, handoff }: Entry): string {
  const date = new Date(ts);
  const time = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(5, 19).replace("T", " ");
  const lead = `${time} ${clip(plain(basename(project)), 14)} ${clip(plain(lane), 10)}  `;
  const sentence = event === "report" ? `Reported: ${text}` : text;
  const body = columns() < 100
    ? `\n${hanging("  ", sentence, STYLES[event])}`
    : hanging(lead, sentence, STYLES[event]).slice(lead.length);
  // The path is left whole, so that it can be copied.
  return `${paint(lead, "dim")}${body}${handoff ? `\n  Handoff: ${plain(handoff)}` : ""}`;
}

function printHandoff(entries: Entry[]): number {
  const path = entries.findLast((entry) => entry.handoff)?.handoff;
  if (!path) throw new Error("The journal has no clear for that lane and time. See next-cycle log");
  const text = readText(path)?.replace(/\n$/, "");
  if (text === undefined) throw new Error(`${path} is no longer in the archive.`);
  print(isTerminal ? text.split("\n").map(plain).join("\n") : text);
  return 0;
}

export async function log(call: Call): Promise<number> {
  const dirs = dirsOf(env);
  const [from, lane, json] = [call.value("since"), call.value("lane"), call.flag("json")];
  const since = from === undefined ? 0 : await usage(() => parseSince(from), `--since: "${from}" `);
  const wanted = (entry: Entry): boolean =>
    Date.parse(entry.ts) >= since && (!lane || entry.lane === lane || basename(entry.project) === lane);
  if (call.flag("handoff")) return printHandoff(readJournal(dirs).filter(wanted));
  let first = true;
  for await (const batch of followJournal(dirs)) {
    const entries = batch.filter(wanted);
    const cut = first && !json && !since && entries.length > NEWEST;
    if (cut) print(paint(`The newest ${NEWEST} of ${entries.length}; --since shows more.`, "dim"));
    if (first && !json && entries.length === 0) print(paint("No entries.", "dim"));
    for (const entry of cut ? entries.slice(-NEWEST) : entries) print(json ? JSON.stringify(entry) : line(entry));
    if (!call.flag("follow")) break;
    first = false;
  }
  return 0;
}
