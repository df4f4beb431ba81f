/** What a file in commands/ exports, and what it is given. */
import type { Json } from "../base/files.ts";
import type { Dirs } from "../base/paths.ts";
import { messageOf } from "../base/runtime.ts";
import type { Copy } from "../remote/ssh.ts";

/** A command line, parsed. */
export interface Call {
  words: string[];
  flag(name: string): boolean;
  value(name: string): string | undefined;
}

/** How a job speaks to its caller before it ends. */
export interface Channel {
  step(text: string): void;
  part(part: Json): void;
}

/** The share of a verb that runs on a node. Its options and its answer travel as JSON. */
export interface Job<Options, Answer> {
  verb: string;
  copy: Copy;
  /** It may write a lane, which only the installed copy may do: that alone is sure to share the hooks' format. */
  writesLanes?: boolean;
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
  job?: Job<never, object>;
  /** Gives the exit code. */
  run(call: Call): Promise<number>;
}

/** The flag of each verb that can print JSON. */
export const JSON_FLAG = { json: "Print JSON" };

/** A mistake in the command line, which exits with 2. */
export class UsageError extends Error {
  /** Commands that may have been meant, a sentence each. */
  choices: string[];

  constructor(message: string, choices: string[] = []) {
    super(message);
    this.choices = choices;
  }
}

/** Runs `parse`, and turns what it throws into a mistake in the command line. */
export async function usage<T>(parse: () => T | Promise<T>, lead = ""): Promise<T> {
  try {
    return await parse();
  } catch (error) {
    throw new UsageError(lead + messageOf(error));
  }
}
