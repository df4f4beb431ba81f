/** The verbs: what a file in commands/ exports, and how its command line is read. */
import { parseArgs, type ParseArgsConfig } from "node:util";
import { type Json, messageOf } from "../core/runtime.ts";
import { quoted } from "../core/values.ts";
import { nearest } from "../base/format.ts";
import type { Dirs } from "../base/paths.ts";
import { ours, sentenceOf, Trouble } from "../base/remedy.ts";
import type { Copy } from "../remote/ssh.ts";

/** A command line, parsed. */
export interface Call {
  words: string[];
  flag(name: string): boolean;
  value(name: string): string | undefined;
}

/** How a task speaks to its caller before it ends. */
export interface Channel {
  step(text: string): void;
  part(part: Json): void;
}

/** The share of a verb that runs on a node. Its options and its answer travel as JSON. */
export interface NodeTask<Options, Answer> {
  verb: string;
  copy: Copy;
  /** On this machine it need not be run by the installed copy, as it does not depend on the format of lanes. */
  isOfAnyCopy?: boolean;
  /** The seconds for which it waits on purpose, which come on top of a node's time limit. */
  waits?(options: Options): number;
  run(dirs: Dirs, options: Options, channel: Channel): Answer | Promise<Answer>;
}

/** One verb. */
export interface Command {
  about: string;
  /** Its positional arguments; those in brackets are optional. */
  takes?: string;
  /** Each flag as `name` or `name VALUE`, with what it does. */
  flags: Record<string, string>;
  examples: string[];
  task?: NodeTask<never, object>;
  /** Gives the exit code. */
  run(call: Call): number | Promise<number>;
}

/** A mistake in the command line, which exits with 2. */
export class UsageError extends Trouble {
  /** Commands that may have been meant, a sentence each. */
  choices: string[] = [];
}

/** Runs `parse`, and turns what it throws into a mistake in the command line. */
export function usage<T>(parse: () => T, lead = "", end = ""): T {
  try {
    return parse();
  } catch (error) {
    throw Object.assign(new UsageError(lead + messageOf(error) + end), { fix: sentenceOf(error).fix });
  }
}

/** The flag of each verb that can print JSON. */
export const JSON_FLAG = { json: "Print JSON" };

/** A question that offers the known word that `word` is a slip for, after a space; else nothing. */
export function suggest(word: string, known: string[], prefix = ""): string {
  const near = nearest(word, known, 2) ?? known.find((name) => word.length > 2 && name.startsWith(word));
  return near ? ` Did you mean ${prefix}${near}?` : "";
}

/** Checks a verb's arguments against its flags and words. */
export function parseCall(verb: string, { flags, takes }: Command, args: string[]): Call {
  const options: ParseArgsConfig["options"] = {};
  for (const [name = "", value] of Object.keys(flags).map((flag) => flag.split(" "))) {
    options[name] = { type: value ? "string" : "boolean" };
  }
  const refuse = (text: string): never => {
    throw new UsageError(text, ours("See", verb, "--help"));
  };
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value } = token;
    if (!Object.hasOwn(options, name)) {
      refuse(`There is no flag ${rawName}.${suggest(name, Object.keys(options), "--")}`);
    }
    if (options[name]?.type === "string" && value === undefined) refuse(`${rawName} needs a value.`);
  }
  const { values, positionals } = usage(() => parseArgs({ args, options, allowPositionals: true }));
  const extra = positionals[takes?.split(" ").length ?? 0];
  const advice = takes?.includes("TEXT") ? " Put the whole text in quotes." : "";
  if (extra !== undefined) refuse(`${verb} does not take ${quoted(extra)}.${advice}`);
  if (takes && !takes.startsWith("[") && positionals.length === 0) refuse(`${takes.split(" ")[0]} is missing.`);
  return {
    words: positionals,
    flag: (name) => values[name] === true,
    value: (name) => typeof values[name] === "string" ? values[name] : undefined,
  };
}
