/** The command line: a verb, its help, and the exit code. */
import process from "node:process";
import { aimed, ours, sentenceOf } from "../base/remedy.ts";
import { VERSION } from "../setup/copies.ts";
import { programName } from "./advice.ts";
import { serve } from "./node_verb.ts";
import { columns, hanging, print, printError } from "./terminal.ts";
import { parseCall, suggest, UsageError } from "./verb.ts";
import { VERBS } from "./verbs/mod.ts";
import { wrapCommand } from "./wrap.ts";

/** Descriptions go below their names where they would get less room than this. */
const LEAST_ROOM = 28;

const EXIT_CODES = "It exits with 0 when it is done, with 1 when it has failed, with 2 for a wrong command line, " +
  "and with 3 when a job or its answer is still to come.";

function printHelp(about: string, usage: string, entries: [name: string, text: string][], examples: string[]): void {
  print(`${hanging("", about)}\n\n${hanging("Usage: ", `next-cycle ${usage} [FLAGS]`)}\n`);
  const width = Math.max(...entries.map(([name]) => name.length));
  const isNarrow = columns() - width - 4 < LEAST_ROOM;
  for (const [name, text] of entries) {
    print(isNarrow ? `  ${name}\n${hanging("    ", text)}` : hanging(`  ${name.padEnd(width)}  `, text));
  }
  const lines = examples.flatMap((example) => wrapCommand(`next-cycle ${example}`, columns() - 2));
  print(["\nExamples:", ...lines].join("\n  "));
}

async function run([name = "help", ...args]: string[]): Promise<number> {
  const verb = VERBS.get(name);
  const beforeText = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const has = (...flags: string[]): boolean => [name, ...beforeText].some((arg) => flags.includes(arg));
  const wantsHelp = name === "help" || has("--help", "-h");

  if (name === "node-job") await serve(VERBS);
  else if (name === "help" && args[0]) await run([args[0], "--help"]);
  else if (has("--version", "-V")) print(VERSION);
  else if (verb && !wantsHelp) return verb.run(parseCall(name, verb, args));
  else if (verb) {
    const flags = Object.entries({ ...verb.flags, help: "Show this help" });
    const usage = `${name} ${verb.takes ?? ""}`.trim();
    printHelp(`${verb.about}.`, usage, flags.map(([flag, text]) => [`--${flag}`, text]), verb.examples);
  } else if (wantsHelp) {
    const about = `next-cycle keeps a Claude Code /loop or /goal at a small context, and watches it. ${EXIT_CODES}`;
    printHelp(about, "VERB", [...VERBS].map(([name, { about }]) => [name, about]), [
      "status",
      "log --help",
      "--version",
    ]);
  } else throw new UsageError(`There is no verb "${name}".${suggest(name, [...VERBS.keys()])}`, ours("See", "--help"));
  return 0;
}

/** Runs a command line, and sets the exit code. */
export async function main(args: string[]): Promise<void> {
  try {
    process.exitCode = await run(args);
  } catch (error) {
    printError(`next-cycle: ${aimed(sentenceOf(error), { program: programName() })}`);
    if (error instanceof UsageError) error.choices.forEach(printError);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
