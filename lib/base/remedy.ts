/** Sentences give a remedy as a command in backticks. This makes it work where the sentence is read. */

/** What a remedy must be aimed at. */
export interface Aim {
  /** How to start next-cycle, if not by that name. */
  program?: string;
  /** The flags that reach the node, if it is another machine. */
  nodeFlags?: string;
  /** The lane that the sentence is about. */
  lane?: string;
}

const LANE_VERBS = ["pause", "resume", "clear", "log"];
const NODE_VERBS = [...LANE_VERBS, "status", "report", "doctor", "config", "notify", "install", "uninstall"];
const QUOTED = /`next-cycle ([a-z]+)([^`]*)`/g;
/** Version 0.1.0 wrote most remedies with no backticks, and nodes and journals of that version are still read. */
const UNQUOTED =
  /`[^`]*`|(?<![\w/]|: (?=next-cycle install$))next-cycle (?:install|resume|log)\b(?: --[\w-]+(?: \w+%?)?)*/g;

/** A word as a shell must be given it. */
export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_@%+:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Adds the node and the lane to each next-cycle command in `text` that takes them and does not name them. */
export function aimRemedies(text: string, { program = "next-cycle", nodeFlags, lane }: Aim): string {
  const quoted = text.replace(UNQUOTED, (found) => found.startsWith("`") ? found : `\`${found}\``);
  return quoted.replace(QUOTED, (_, verb: string, rest: string) => {
    const words = [program, verb + rest];
    if (lane && LANE_VERBS.includes(verb) && !/ --(lane|all)\b/.test(rest)) words.push("--lane", shellWord(lane));
    if (nodeFlags && NODE_VERBS.includes(verb) && !rest.includes(" --nodes")) words.push(nodeFlags);
    return `\`${words.join(" ")}\``;
  });
}
