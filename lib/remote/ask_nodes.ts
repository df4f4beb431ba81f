import type { Json } from "../base/files.ts";
import { cliFlags } from "../setup/launcher.ts";
import { ROOT } from "../setup/product.ts";
import { RUNNING } from "../setup/runtime.ts";
import { type Ending, exchange } from "./exchange.ts";
import { type FailureCode, FIRST_VERBS, type NodeResult, type Request, requestLine } from "./protocol.ts";
import { type Copy, CUT_SHORT, NOT_INSTALLED, packProduct, sshCommand, sshToType } from "./ssh.ts";

/** How to reach the nodes, and who hears from them meanwhile. */
export interface AskOptions {
  copy: Copy;
  /** The copy that answers for `local`, if not the running one. */
  root?: string;
  sshConfig?: string;
  /** The time limit for each node. */
  seconds: number;
  onStep?(node: string, text: string): void;
  onPart?(node: string, part: Json): void;
}

const SSH_FAILED = 255;

function failure(errorCode: FailureCode, error: string): Json {
  return { error, errorCode };
}

/** The line of standard error that most likely says what went wrong. */
function lastComplaint(stderr: string): string | undefined {
  const lines = stderr.split("\n").map((line) => line.trim()).filter(Boolean);
  const line = lines.findLast((line) => /^(next-cycle|error):/.test(line)) ?? lines.at(-1);
  return line?.replace(/^next-cycle: /, "").replace(/\.$/, "");
}

function failureOf(node: string, ending: Ending, { copy, sshConfig, seconds }: AskOptions): Json {
  const trySsh = node === "local" ? "Allow it longer with --timeout." : `Try \`${sshToType(node, sshConfig)}\`.`;
  if (ending.type === "timed-out") return failure("timeout", `No answer within ${seconds} s. ${trySsh}`);
  if (ending.type === "not-started") {
    return failure("failed", `Cannot run ssh (${ending.cause}). Install OpenSSH's client.`);
  }
  const complaint = lastComplaint(ending.stderr);
  if (ending.code === SSH_FAILED) {
    const code = ending.stderr.includes("Could not resolve hostname") ? "unknown-host" : "unreachable";
    return failure(code, `Unreachable: ${complaint ?? "the connection dropped"}. ${trySsh}`);
  }
  if (ending.code === NOT_INSTALLED) {
    return failure("not-installed", "next-cycle is not installed. Run `next-cycle install`.");
  }
  if (ending.code === CUT_SHORT) {
    const cause = complaint ?? "cut short";
    return failure("failed", `The copy did not arrive whole (${cause}). Nothing was changed; try again.`);
  }
  const cause = complaint ?? `It exited with ${ending.code} and no answer`;
  if (copy === "sent") return failure("failed", `${cause}.`);
  return failure("failed", `Its installed copy gave no answer: ${cause}. Run \`next-cycle install\`.`);
}

async function askNode(node: string, request: Request, product: Uint8Array[], options: AskOptions): Promise<Json> {
  const isLocal = node === "local";
  const command = isLocal
    ? [RUNNING.path, ...cliFlags(RUNNING), `${options.root ?? ROOT}/cli.ts`, "node-job"]
    : sshCommand(node, options.copy, options.seconds, options.sshConfig);
  // Another machine is told its alias. The caller's folder means nothing there.
  const sent = isLocal ? request : { ...request, options: { ...request.options, node, project: undefined } };
  const input = [new TextEncoder().encode(requestLine(sent)), ...isLocal ? [] : product];

  let verbs = FIRST_VERBS;
  let result: Json | undefined;
  const ending = await exchange(command, input, options.seconds, (reply) => {
    verbs = reply.verbs ?? verbs;
    result = reply.result ?? result;
    if (reply.step) options.onStep?.(node, reply.step);
    if (reply.part) options.onPart?.(node, reply.part);
  });
  if (!result) return failureOf(node, ending, options);
  if (verbs.includes(request.verb)) return result;
  return failure("too-old", `Its next-cycle is too old for ${request.verb}. Run \`next-cycle install\`.`);
}

/** Sends a request to all the nodes at once, over one connection each. A node's failure is its own result. */
export function askNodes<Answer>(
  nodes: string[],
  request: Request,
  options: AskOptions,
): Promise<NodeResult<Answer>>[] {
  const needsProduct = options.copy === "sent" && nodes.some((node) => node !== "local");
  const product = needsProduct ? [packProduct()] : [];
  return nodes.map(async (node) => {
    options.onStep?.(node, "connecting");
    const result = await askNode(node, request, product, options);
    options.onStep?.(node, result.error ? "failed" : "done");
    return { ...result, node } as NodeResult<Answer>;
  });
}
