/** What a verb is, and how its command line is read. */
import { parseArgs } from "node:util";
import type { Json } from "../core/json.ts";
import { parseAt, parseSeconds, quoted } from "../core/values.ts";
import type { Dirs } from "../base/paths.ts";
import { ours, type Remedy, RemedyError, sentenceOf, withoutRemedy } from "../base/remedy.ts";
import { nearest } from "../base/text.ts";

/** A command line, parsed. */
export interface Call {
  verb: string;
  words: string[];
  flag(name: string): boolean;
  value(name: string): string | undefined;
}

/** The share of a verb that runs on a node. All that it takes and gives travels as JSON. */
export type Task<Options, Answer> = (
  dirs: Dirs,
  options: Options,
  /** Sends a part of an answer that has no end. */
  emit: (part: Json) => void,
) => Answer | Promise<Answer>;

/** One verb. */
export interface Verb {
  about: string;
  /** Its positional arguments; those in brackets are optional. */
  takes?: string;
  /** Each flag as `name` or `name VALUE`, with what it does. */
  flags?: Record<string, string>;
  examples: string[];
  task?: Task<never, object>;
  /** Gives the exit code. */
  run(call: Call): number | Promise<number>;
}

/** A mistake in the command line, which exits with 2. `choices` are commands that may have been meant. */
export class UsageError extends RemedyError {
  constructor(cause: string, advice?: Remedy, readonly choices: string[] = []) {
    super(cause, advice);
  }
}

/** Runs `parse`, and turns what it throws into a mistake in the command line. */
export function usage<T>(parse: () => T, lead = ""): T {
  try {
    return parse();
  } catch (error) {
    const said = sentenceOf(error);
    throw new UsageError(lead + withoutRemedy(said), said.fix);
  }
}

/** A length of time on the command line, in seconds. `where` names its flag or its word. */
export function secondsIn(where: string, word: string): number {
  return usage(() => parseAt(where, word, parseSeconds));
}

/** A question that offers the known word that `word` is a slip for, after a space; else nothing. */
export function suggest(word: string, known: string[], prefix = ""): string {
  const near = nearest(word, known, 2);
  return near ? ` Did you mean ${prefix}${near}?` : "";
}

/** Checks a verb's arguments against its flags and words. */
export function parseCall(verb: string, { flags = {}, takes = "" }: Verb, args: string[]): Call {
  const options: Record<string, { type: "string" | "boolean" }> = {};
  for (const [name = "", value] of Object.keys(flags).map((flag) => flag.split(" "))) {
    options[name] = { type: value ? "string" : "boolean" };
  }
  const mistake = (text: string) => new UsageError(text, ours("See", verb, "--help"));
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value } = token;
    const known = Object.keys(options);
    if (!known.includes(name)) throw mistake(`There is no flag ${rawName}.${suggest(name, known, "--")}`);
    if (options[name]?.type === "string" && value === undefined) throw mistake(`${rawName} needs a value.`);
  }
  const { values, positionals: words } = usage(() => parseArgs({ args, options, allowPositionals: true }));
  const expected = takes.split(" ").filter(Boolean);
  const advice = takes.includes("TEXT") ? " Put the whole text in quotes." : "";
  if (words.length > expected.length) {
    throw mistake(`${verb} does not take ${quoted(words[expected.length])}.${advice}`);
  }
  if (/^\w/.test(takes) && !words[0]) throw mistake(`${expected[0]} is missing.`);
  const value = (name: string) => typeof values[name] === "string" ? values[name] : undefined;
  return { verb, words, flag: (name) => values[name] === true, value };
}
