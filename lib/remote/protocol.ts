/** One request to a node, and its replies. Version 0.1.0 speaks this too, so fields are only ever added. */
import { type Json, parseObject } from "../base/files.ts";

/** What `next-cycle node-job` reads on standard input. */
export interface Request {
  verb: string;
  options: object;
  /** The work is to be interrupted when the caller goes away. Other work is finished all the same. */
  interruptible?: boolean;
}

/** One line that a node prints. */
export interface Reply {
  /** What it is doing now. */
  step?: string;
  /** In the first reply, the verbs that this copy knows. Version 0.1.0 does not say. */
  verbs?: string[];
  /** A piece of an answer that has no end. */
  part?: Json;
  /** The last reply. */
  result?: Json;
}

/** Why a node gave no answer. */
export type FailureCode = "unknown-host" | "unreachable" | "timeout" | "not-installed" | "too-old" | "failed";

/** One node's outcome: the verb's answer, or the reason that there is none. */
export type NodeResult<Answer> =
  & { node: string; system?: string; error?: string; errorCode?: FailureCode }
  & Partial<Answer>;

/** The verbs that version 0.1.0 answers. */
export const FIRST_VERBS = ["install", "uninstall", "doctor", "status"];

/** Marks our lines among whatever a login script prints. */
const TAG = "@next-cycle@";

/** A request as one line of ASCII, since a node's `read` may run in any locale. */
export function requestLine(request: Request): string {
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(request).replace(/[^ -~]/g, escape)}\n`;
}

/** A reply, on a line of its own even after a banner with no line end. */
export function replyLine(reply: Reply): string {
  return `\n${TAG}${JSON.stringify(reply)}\n`;
}

/** The reply in a line of a node's output, if it holds one. */
export function parseReply(line: string): Reply | undefined {
  const at = line.indexOf(TAG);
  return at < 0 ? undefined : parseObject(line.slice(at + TAG.length));
}
