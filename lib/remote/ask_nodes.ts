/** Sending a request to the nodes, and making sense of how each one ends. */
import { spawn } from "node:child_process";
import { codeOf, type Json } from "../core/runtime.ts";
import { ROOT, RUNNING } from "../base/processes.ts";
import { ours, REINSTALL, type Remedy, sentence } from "../base/remedy.ts";
import { cliFlags } from "../setup/launcher.ts";
import {
  type FailureCode,
  type NodeReply,
  type NodeRequest,
  type NodeResult,
  parseReply,
  PROTOCOL,
  requestLine,
} from "./protocol.ts";
import { type Copy, CUT_SHORT, NOT_INSTALLED, packProduct, sshCommand, sshToType } from "./ssh.ts";

/** Who hears from a task before it ends, and whether it ends with its caller. */
export interface Listeners {
  interruptible?: boolean;
  onStep?(node: string, text: string): void;
  onPart?(node: string, part: Json): void;
}

/** How to reach the nodes. */
interface AskOptions extends Listeners {
  copy: Copy;
  /** The copy that answers for `local`, if not the running one. */
  root?: string;
  sshConfig?: string;
  /** The time limit for each node. */
  seconds: number;
}

const SSH_FAILED = 255;

function failure(errorCode: FailureCode, cause: string, advice?: string | Remedy): Json {
  const { text: error, fix } = sentence(cause, advice);
  return { error, errorCode, fix };
}

/** The line of standard error that most likely says what went wrong. */
function lastComplaint(stderr: string): string | undefined {
  const lines = stderr.split("\n").map((line) => line.trim()).filter(Boolean);
  const line = lines.findLast((line) => /^(next-cycle|error):/.test(line)) ?? lines.at(-1);
  return line?.replace(/^next-cycle: /, "").replace(/\.$/, "");
}

function failureOf(node: string, ending: Ending, { copy, sshConfig, seconds }: AskOptions): Json {
  const advice = node === "local" ? "Allow it longer with --timeout." : `Try \`${sshToType(node, sshConfig)}\`.`;
  if (ending.type === "timed-out") return failure("timeout", `It gave no answer within ${seconds} s.`, advice);
  if (ending.type === "flooded") return failure("failed", "Its answer is above the limit of 32 MB.", advice);
  if (ending.type === "not-started") {
    return failure("failed", `Cannot run ssh (${ending.cause}).`, "Install OpenSSH's client.");
  }
  // cmd.exe says that it has no `sh` in its own language, and PowerShell by this name.
  if (/^['"]sh['"]|CommandNotFoundException/m.test(ending.stderr)) {
    return failure("failed", "That alias leads to a Windows shell.", "Point it at the sshd inside WSL.");
  }
  const complaint = lastComplaint(ending.stderr);
  if (ending.code === SSH_FAILED) {
    const code = ending.stderr.includes("Could not resolve hostname") ? "unknown-host" : "unreachable";
    return failure(code, `It cannot be reached: ${complaint ?? "the connection dropped"}.`, advice);
  }
  if (ending.code === NOT_INSTALLED) {
    const cause = "next-cycle is not installed. If you no longer use that node, uninstall takes it off the list.";
    return failure("not-installed", cause, ours("To install it, run", "install"));
  }
  if (ending.code === CUT_SHORT) {
    const cause = `The copy did not arrive whole (${complaint ?? "cut short"}).`;
    return failure("failed", cause, "Nothing was changed; try again.");
  }
  const cause = complaint ?? `It exited with ${ending.code} and no answer`;
  if (copy === "sent") return failure("failed", `${cause}.`);
  return failure("failed", `Its installed copy gave no answer: ${cause}.`, REINSTALL);
}

async function askNode(node: string, request: NodeRequest, product: Uint8Array[], options: AskOptions): Promise<Json> {
  const isLocal = node === "local";
  const command = isLocal
    ? [RUNNING.path, ...cliFlags(RUNNING), `${options.root ?? ROOT}/cli.ts`, "node-job"]
    : sshCommand(node, options.copy, options.seconds, options.sshConfig);
  // Another machine is told its alias. The caller's folder means nothing there.
  const sent = isLocal ? request : { ...request, options: { ...request.options, node, project: undefined } };
  const input = [new TextEncoder().encode(requestLine(sent)), ...isLocal ? [] : product];

  let protocol = 0;
  let result: Json | undefined;
  const ending = await exchange(command, input, options, (reply) => {
    protocol = reply.protocol ?? protocol;
    result = reply.result ?? result;
    if (reply.step) options.onStep?.(node, reply.step);
    if (reply.part) options.onPart?.(node, reply.part);
  });
  if (!result) return failureOf(node, ending, options);
  return protocol < PROTOCOL ? failure("too-old", `Its next-cycle is too old for ${request.job}.`, REINSTALL) : result;
}

/** Sends a request to all the nodes at once, over one connection each. A node's failure is its own result. */
export function askNodes<Answer>(
  nodes: string[],
  request: NodeRequest,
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

/** How a program that was given a request ended. */
type Ending =
  | { type: "exited"; code: number | null; stderr: string }
  | { type: "timed-out" }
  | { type: "flooded" }
  | { type: "not-started"; cause: string };

/** A proxy or a shared connection may hold the pipes open long after ssh has gone. */
const DRAIN_MS = 500;
/** This is 24 days. A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_LINE = 32 << 20;

/** Runs a program on `input`, and passes on its replies. The time limit ends with the first part of an endless answer. */
function exchange(
  [program = "", ...argv]: string[],
  input: Uint8Array[],
  { seconds, onPart }: AskOptions,
  onReply: (reply: NodeReply) => void,
): Promise<Ending> {
  const { promise, resolve } = Promise.withResolvers<Ending>();
  const child = spawn(program, argv);
  let unfinishedLine = "";
  let stderr = "";
  let drain: ReturnType<typeof setTimeout> | undefined;

  const end = (ending: Ending): void => {
    clearTimeout(limit);
    clearTimeout(drain);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.destroy();
    resolve(ending);
  };
  const abort = (ending: Ending): void => {
    child.removeAllListeners("exit").kill("SIGKILL");
    end(ending);
  };
  const limit = setTimeout(() => abort({ type: "timed-out" }), Math.min(seconds * 1000, LONGEST_TIMER_MS));

  child.on("error", (error) => end({ type: "not-started", cause: `${codeOf(error)}` }));
  child.on("exit", (code) => {
    clearTimeout(limit);
    drain = setTimeout(() => end({ type: "exited", code, stderr }), DRAIN_MS);
  });
  child.on("close", (code) => end({ type: "exited", code, stderr }));
  child.stderr?.setEncoding("utf8").on("data", (text: string) => stderr = (stderr + text).slice(-4000));
  child.stdout?.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinishedLine + lines[0];
    unfinishedLine = lines.pop() ?? "";
    if (unfinishedLine.length > LONGEST_LINE) return abort({ type: "flooded" });
    for (const reply of lines.map(parseReply)) {
      if (reply?.part && onPart) clearTimeout(limit);
      if (reply) onReply(reply);
    }
  });
  // A program that ends early stops reading, and its exit code says why.
  child.stdin?.on("error", () => {});
  for (const bytes of input) child.stdin?.write(bytes);
  child.stdin?.end();
  return promise;
}
