/** One request to a node, and its replies. */
import { type Json, parseShallow } from "../core/json.ts";
import type { Remedy } from "../base/remedy.ts";
import { escapeInJson } from "../base/text.ts";

/** What a node reads on standard input. It is run as `next-cycle node-job`, a name that earlier releases know too. */
export interface NodeRequest {
  /** The verb. */
  job: string;
  protocol: number;
  /** With `endsWithCaller`, the work is interrupted when the caller goes away. Other work is finished all the same. */
  options: object & { endsWithCaller?: boolean };
}

/** One line that a node prints: a part of an answer that has no end, or else the result with the node's protocol. */
export interface NodeReply {
  part?: Json;
  result?: Json;
  protocol?: number;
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
  return `\n${TAG}${JSON.stringify(reply)}`;
}

/** The reply in a line of a node's output, if it holds one. */
export function parseReply(line: string): NodeReply | undefined {
  const at = line.indexOf(TAG);
  return at < 0 ? undefined : parseShallow(line.slice(at + TAG.length));
}
