import { parseArgs } from "node:util";
import { nearest } from "../base/format.ts";
import { type Call, type Command, UsageError } from "./command.ts";

/** A question that offers the known word that `word` is a slip for, after a space; else nothing. */
export function suggest(word: string, known: string[], prefix = ""): string {
  const near = nearest(word, known, 2) ?? known.find((name) => word.length > 2 && name.startsWith(word));
  return near ? ` Did you mean ${prefix}${near}?` : "";
}

/** Checks a verb's arguments against its flags and words. */
export function parseCall(verb: string, { flags, takes }: Command, args: string[]): Call {
  const types = new Map<string, "string" | "boolean">();
  for (const flag of Object.keys(flags)) {
    const [name = "", value] = flag.split(" ");
    types.set(name, value ? "string" : "boolean");
  }
  const options = Object.fromEntries([...types].map(([name, type]) => [name, { type }]));
  const { values, positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const refuse = (text: string): never => {
    throw new UsageError(`${text} See \`next-cycle ${verb} --help\`.`);
  };

  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const type = types.get(token.name);
    if (!type) refuse(`Unknown flag ${token.rawName}.${suggest(token.name, [...types.keys()], "--")}`);
    const lacksValue = token.value === undefined || (!token.inlineValue && token.value.startsWith("--"));
    if (type === "string" && lacksValue) refuse(`${token.rawName} needs a value.`);
    if (type === "boolean" && token.value !== undefined) refuse(`${token.rawName} takes no value.`);
  }
  const extra = positionals[takes?.split(" ").length ?? 0];
  if (extra !== undefined) refuse(`Did not expect ${JSON.stringify(extra)}.`);
  if (takes && !takes.startsWith("[") && positionals.length === 0) refuse(`${takes} is missing.`);
  return {
    words: positionals,
    flag: (name) => values[name] === true,
    value: (name) => typeof values[name] === "string" ? values[name] : undefined,
  };
}
