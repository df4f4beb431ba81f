import type { Command } from "./command.ts";
import { columns, hanging } from "./terminal.ts";
import { loadCommand, VERBS } from "./verbs.ts";
import { wrapCommand } from "./wrap.ts";

/** Descriptions go below their names where they would get less room than this. */
const LEAST_ROOM = 28;

function list(entries: [name: string, text: string][]): string[] {
  const width = Math.max(...entries.map(([name]) => name.length));
  if (columns() - width - 4 < LEAST_ROOM) {
    return entries.flatMap(([name, text]) => [`  ${name}`, hanging("    ", text)]);
  }
  return entries.map(([name, text]) => hanging(`  ${name.padEnd(width)}  `, text));
}

function exampleLines(examples: string[]): string[] {
  const lines = examples.flatMap((example) => wrapCommand(`next-cycle ${example}`, columns() - 2));
  return ["", "Examples:", ...lines.map((line) => `  ${line}`)];
}

/** The text of `next-cycle --help`. */
export async function overview(): Promise<string> {
  const verbs: [string, string][] = [];
  for (const name of VERBS) verbs.push([name, (await loadCommand(name))?.about ?? ""]);
  return [
    hanging("", "next-cycle keeps a Claude Code /loop or /goal at a small context, and watches it."),
    "\nUsage: next-cycle VERB [FLAGS]\n",
    ...list(verbs),
    ...exampleLines(["status --nodes all", "log --help", "--version"]),
    "",
    hanging("", "Exit codes: 0 done, 1 failed, 2 a wrong command line."),
  ].join("\n");
}

/** The text of `next-cycle VERB --help`. */
export function verbHelp(verb: string, { about, takes, flags, examples }: Command): string {
  const described = Object.entries({ ...flags, help: "Show this" });
  return [
    hanging("", `${about}.`),
    "",
    hanging("Usage: ", ["next-cycle", verb, takes, "[FLAGS]"].filter(Boolean).join(" ")),
    "",
    ...list(described.map(([flag, text]) => [`--${flag}`, text])),
    ...exampleLines(examples),
  ].join("\n");
}
