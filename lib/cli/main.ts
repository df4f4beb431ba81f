import process from "node:process";
import { parseArgs } from "node:util";
import { nearest } from "../base/format.ts";
import { messageOf } from "../base/runtime.ts";
import { hanging, plain, print } from "./terminal.ts";
import { type Call, UsageError, type Verb, VERBS } from "./verbs.ts";

function list(entries: [string, string][]): string[] {
  const width = Math.max(...entries.map(([name]) => name.length));
  return entries.map(([name, text]) => hanging(`  ${name.padEnd(width)}  `, text));
}

function overview(): string {
  return [
    "next-cycle keeps a Claude Code /loop at a small context.\n\nUsage: next-cycle VERB [FLAGS]\n",
    ...list(Object.entries(VERBS).map(([name, { about }]) => [name, about])),
    "\nExamples:\n  next-cycle status --nodes all\n  next-cycle log --help\n  next-cycle --version",
    "\nExit codes: 0 done, 1 failed, 2 a wrong command line.",
  ].join("\n");
}

function help(name: string, { about, takes, flags, examples }: Verb): string {
  return [
    `${about}.\n\nUsage: next-cycle ${name} ${takes ? `${takes} ` : ""}[FLAGS]\n`,
    ...list([...Object.entries(flags), ["help", "Show this"]].map(([flag, text = ""]) => [`--${flag}`, text])),
    "\nExamples:",
    ...examples.map((example) => `  next-cycle ${example}`),
  ].join("\n");
}

function suggest(word: string, known: string[], prefix = ""): string {
  const near = nearest(word, known, 2) ?? known.find((name) => word.length > 2 && name.startsWith(word));
  return near ? ` Did you mean ${prefix}${near}?` : "";
}

function parse(name: string, { flags, takes }: Verb, args: string[]): Call {
  const options = Object.fromEntries(
    Object.keys(flags).map((flag) => flag.split(" "))
      .map(([name = "", value]) => [name, { type: value ? "string" : "boolean" } as const]),
  );
  const { values, positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const refuse = (text: string): never => {
    throw new UsageError(`${text} See next-cycle ${name} --help`);
  };
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const type = Object.hasOwn(options, token.name) ? options[token.name]?.type : undefined;
    if (!type) refuse(`Unknown flag ${token.rawName}.${suggest(token.name, Object.keys(options), "--")}`);
    const lacking = token.value === undefined || (!token.inlineValue && token.value.startsWith("--"));
    if (type === "string" && lacking) refuse(`${token.rawName} needs a value.`);
    if (type === "boolean" && token.value !== undefined) refuse(`${token.rawName} takes no value.`);
  }
  const extra = positionals[takes ? 1 : 0];
  if (extra !== undefined) refuse(`Did not expect ${JSON.stringify(extra)}.`);
  if (takes && !takes.startsWith("[") && positionals.length === 0) refuse(`${takes} is missing.`);
  const value = (flag: string): string | undefined => typeof values[flag] === "string" ? values[flag] : undefined;
  return { words: positionals, flag: (flag) => values[flag] === true, value };
}

async function run([name = "--help", ...args]: string[]): Promise<number> {
  if (name === "node-job") return (await import("./nodes.ts")).serveJob();
  if (name === "help" && args[0]) return run([args[0], "--help"]);
  const verb = Object.hasOwn(VERBS, name) ? VERBS[name] : undefined;
  const has = (...flags: string[]): boolean => [name, ...args].some((arg) => flags.includes(arg));
  if (has("--version", "-V")) print((await import("../setup/product.ts")).VERSION);
  else if (name === "help" || has("--help", "-h")) print(verb ? help(name, verb) : overview());
  else if (verb) return (await verb.load())(parse(name, verb, args));
  else throw new UsageError(`Unknown verb "${name}".${suggest(name, Object.keys(VERBS))} See next-cycle --help`);
  return 0;
}

/** Runs a command line, and sets the exit code: 0 done, 1 failed, 2 a wrong command line. */
export async function main(args: string[]): Promise<void> {
  try {
    process.exitCode = await run(args);
  } catch (error) {
    console.error(`next-cycle: ${plain(messageOf(error))}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
