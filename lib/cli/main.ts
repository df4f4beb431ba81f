/** The command line: a verb, its help, and the exit code. */
import process from "node:process";
import { ours, sentenceOf } from "../base/remedy.ts";
import { VERSION } from "../setup/copies.ts";
import { type Command, parseCall, suggest, UsageError } from "./command.ts";
import { fromNodes } from "./fleet.ts";
import { serveTask } from "./node_task.ts";
import { columns, hanging, print, printError } from "./terminal.ts";
import { VERBS } from "./verbs.ts";
import { wrapCommand } from "./wrap.ts";

/** Descriptions go below their names where they would get less room than this. */
const LEAST_ROOM = 28;

const EXIT_CODES = "It exits with 0 when it is done, with 1 when it has failed, with 2 for a wrong command line, " +
  "and with 3 when a job or its answer is still to come.";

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
function overview(): string {
  return [
    hanging("", "next-cycle keeps a Claude Code /loop or /goal at a small context, and watches it."),
    "\nUsage: next-cycle VERB [FLAGS]\n",
    ...list([...VERBS].map(([name, { about }]) => [name, about])),
    ...exampleLines(["status", "log --help", "--version"]),
    "",
    hanging("", EXIT_CODES),
  ].join("\n");
}

/** The text of `next-cycle VERB --help`. */
function verbHelp(verb: string, { about, takes, flags, examples }: Command): string {
  const described = Object.entries({ ...flags, help: "Show this help" });
  return [
    hanging("", `${about}.`),
    "",
    hanging("Usage: ", ["next-cycle", verb, takes, "[FLAGS]"].filter(Boolean).join(" ")),
    "",
    ...list(described.map(([flag, text]) => [`--${flag}`, text])),
    ...exampleLines(examples),
  ].join("\n");
}

function run([verb = "help", ...args]: string[]): number | Promise<number> {
  if (verb === "node-job") return serveTask(VERBS);
  if (verb === "help" && args[0]) return run([args[0], "--help"]);
  const beforeText = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const has = (...flags: string[]): boolean => [verb, ...beforeText].some((arg) => flags.includes(arg));
  if (has("--version", "-V")) {
    print(VERSION);
    return 0;
  }
  const command = VERBS.get(verb);
  if (verb === "help" || has("--help", "-h")) {
    print(command ? verbHelp(verb, command) : overview());
    return 0;
  }
  if (command) return command.run(parseCall(verb, command, args));
  throw new UsageError(`There is no verb "${verb}".${suggest(verb, [...VERBS.keys()])}`, ours("See", "--help"));
}

/** Runs a command line, and sets the exit code: 0 done, 1 failed, 2 a wrong command line. */
export async function main(args: string[]): Promise<void> {
  try {
    process.exitCode = await run(args);
  } catch (error) {
    printError(`next-cycle: ${fromNodes(undefined, [], sentenceOf(error))}`);
    if (error instanceof UsageError) error.choices.forEach(printError);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
