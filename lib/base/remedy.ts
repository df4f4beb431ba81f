/** What the user can do about a trouble. It is data, so that it can be worded for the machine on which it is read. */
import { messageOf } from "../core/json.ts";

/** Advice that leads up to commands, such as `Mend that, then run`. */
export interface Remedy {
  text: string;
  /** The words of each command. Ours start with `next-cycle`. */
  commands: string[][];
  /** They are run on the node that has the trouble, perhaps at a `terminal`; or else here, in a `clone`. */
  where?: "terminal" | "clone";
}

/** Words for the user. `text` is whole as it stands, and ends in the wording of `fix`, if there is one. */
export interface Sentence {
  text: string;
  fix?: Remedy;
}

/** What a remedy must be aimed at. */
export interface Aim {
  /** How to start next-cycle, if not by that name. */
  program?: string;
  /** Where the trouble is on other machines: our flags that reach them, and the `ssh` command for each. */
  nodeFlags?: string;
  ssh?: string[];
  lane?: string;
}

const LANE_VERBS = ["pause", "resume", "clear", "stop", "send", "show", "log"];

/** A word as a shell must be given it. A leading `~/` still stands for the home folder. */
export function shellWord(word: string): string {
  const [, home = "", rest = ""] = /^(~\/(?=.))?([\s\S]*)$/.exec(word) ?? [];
  // A terminal, a messenger or our own wrapping would alter these.
  if (/[\p{Cc}\p{Cf}`]/u.test(rest) || rest !== rest.normalize()) return `${home}"$(printf '${inOctal(rest)}')"`;
  return home + (/^[\p{L}\p{N}_@%+:,./-]+$/u.test(rest) ? rest : `'${rest.replaceAll("'", "'\\''")}'`);
}

/** A text as a format for `printf`, in plain ASCII. */
function inOctal(text: string): string {
  const escape = (byte: number): string => `\\${byte.toString(8).padStart(3, "0")}`;
  return text.replace(/[^\w./]/gu, (char) => [...new TextEncoder().encode(char)].map(escape).join(""));
}

/** The remedy that is one command of ours. */
export function ours(text: string, ...words: string[]): Remedy {
  return { text, commands: [["next-cycle", ...words]] };
}

/** A remedy's commands as they are typed. A program that has no `--nodes` is run on each node through ssh. */
export function commandLines({ commands, where }: Remedy, aim: Aim = {}): string[] {
  const { program = "next-cycle", nodeFlags, ssh = [], lane } = aim;
  return commands.map(([first = "", ...words]) => {
    const rest = words.map(shellWord);
    if (first !== "next-cycle") {
      const line = [shellWord(first), ...rest].join(" ");
      const toNodes = where === "terminal" ? ssh.map((command) => command.replace("ssh ", "ssh -t ")) : ssh;
      return toNodes.map((command) => `${command} ${shellWord(line)}`).join("; ") || line;
    }
    if (lane && LANE_VERBS.includes(words[0] ?? "") && !words.includes("--lane")) rest.push("--lane", shellWord(lane));
    const start = where === "clone" ? "sh bin/next-cycle" : program;
    return [start, ...rest, nodeFlags].filter(Boolean).join(" ");
  });
}

/** A remedy in words: Run `next-cycle doctor`. */
export function remedyText(remedy: Remedy, aim?: Aim): string {
  return `${remedy.text} ${commandLines(remedy, aim).map((line) => `\`${line}\``).join(" and then ")}.`;
}

/** A cause, with what to do about it: plain advice, or a remedy. */
export function sentence(cause: string, advice: string | Remedy = ""): Sentence {
  if (typeof advice === "string") return { text: `${cause} ${advice}`.trim() };
  return { text: `${cause} ${remedyText(advice)}`.trim(), fix: advice };
}

/** A sentence whose remedy works where it is read. One that was stored with none is given as it is. */
export function aimed({ text, fix }: Sentence, aim: Aim): string {
  return fix ? text.slice(0, -remedyText(fix).length) + remedyText(fix, aim) : text;
}

/** A sentence without its remedy. */
export function withoutRemedy({ text, fix }: Sentence): string {
  return fix ? text.slice(0, -remedyText(fix).length).trim() : text;
}

/** An error that has a remedy. */
export class RemedyError extends Error {
  fix?: Remedy;

  constructor(cause: string, advice?: string | Remedy) {
    const { text, fix } = sentence(cause, advice);
    super(text);
    this.fix = fix;
  }
}

/** The words of anything thrown. */
export function sentenceOf(error: unknown): Sentence {
  return { text: messageOf(error), fix: error instanceof RemedyError ? error.fix : undefined };
}

/** The same without a full stop, to stand inside a sentence. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/\.$/, "");
}

/** The remedy for a part of the install that is missing or out of date. */
export const REINSTALL = ours("Run", "install");

/** The remedy for a fault whose cause is not known. */
export const RUN_DOCTOR = ours("Run", "doctor");

/** The remedy for a trouble whose cause the journal has. */
export const SEE_LOG = ours("To see why, run", "log");
