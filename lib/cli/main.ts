import process from "node:process";
import { messageOf } from "../base/runtime.ts";
import { VERSION } from "../setup/product.ts";
import { UsageError } from "./command.ts";
import { overview, verbHelp } from "./help.ts";
import { parseCall, suggest } from "./parse_call.ts";
import { pasteable } from "./pasteable.ts";
import { quoteFinalCommand } from "./quote_final_command.ts";
import { serveJob } from "./serve_job.ts";
import { print, printError } from "./terminal.ts";
import { loadCommand, VERBS } from "./verbs.ts";

async function run([verb = "help", ...args]: string[]): Promise<number> {
  if (verb === "node-job") return serveJob();
  if (verb === "help" && args[0]) return run([args[0], "--help"]);
  const has = (...flags: string[]): boolean => [verb, ...args].some((arg) => flags.includes(arg));
  if (has("--version", "-V")) {
    print(VERSION);
    return 0;
  }
  const command = await loadCommand(verb);
  if (verb === "help" || has("--help", "-h")) {
    print(command ? verbHelp(verb, command) : await overview());
    return 0;
  }
  if (command) return command.run(parseCall(verb, command, args));
  throw new UsageError(`Unknown verb "${verb}".${suggest(verb, VERBS)} See \`next-cycle --help\`.`);
}

/** Runs a command line, and sets the exit code: 0 done, 1 failed, 2 a wrong command line. */
export async function main(args: string[]): Promise<void> {
  try {
    process.exitCode = await run(args);
  } catch (error) {
    printError(`next-cycle: ${pasteable(quoteFinalCommand(messageOf(error), []))}`);
    if (error instanceof UsageError) error.choices.forEach(printError);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
