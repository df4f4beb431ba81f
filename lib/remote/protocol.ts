/** One request to a node, and its replies. */
import { type Json, parseShallow } from "../core/runtime.ts";
import { escapeInJson } from "../base/format.ts";
import type { Remedy } from "../base/remedy.ts";

/** What `next-cycle node-job` reads on standard input. */
export interface NodeRequest {
  /** The verb. Copies from before `PROTOCOL` look for it under another name, and so do nothing. */
  job: string;
  protocol: number;
  options: object;
  /** The work is to be interrupted when the caller goes away. Other work is finished all the same. */
  interruptible?: boolean;
}

/** One line that a node prints. */
export interface NodeReply {
  /** What it is doing now. */
  step?: string;
  /** In the first reply. */
  protocol?: number;
  /** A piece of an answer that has no end. */
  part?: Json;
  /** The last reply. */
  result?: Json;
}

/** Why a node gave no answer. */
export type FailureCode = "unknown-host" | "unreachable" | "timeout" | "not-installed" | "too-old" | "failed";

/** One node's outcome: the verb's answer, or the reason that there is none. */
export type NodeResult<Answer> =
  & { node: string; system?: string; error?: string; errorCode?: FailureCode; fix?: Remedy }
  & Partial<Answer>;

/** Raised whenever a task's options or answer change. Two copies work together only if theirs is the same. */
export const PROTOCOL = 4;

/** Marks our lines among whatever a login script prints. */
const TAG = "@next-cycle@";

/** A request as one line of ASCII, since a node's `read` may run in any locale. */
export function requestLine(request: NodeRequest): string {
  return `${escapeInJson(JSON.stringify(request), /[^ -~]/g)}\n`;
}

/** A reply, on a line of its own even after a banner with no line end. */
export function replyLine(reply: NodeReply): string {
  return `\n${TAG}${JSON.stringify(reply)}\n`;
}

/** The reply in a line of a node's output, if it holds one. */
export function parseReply(line: string): NodeReply | undefined {
  const at = line.indexOf(TAG);
  return at < 0 ? undefined : parseShallow(line.slice(at + TAG.length));
}
