/** Sending a request to the nodes, and making sense of how each one ends. */
import { spawn } from "node:child_process";
import type { Json } from "../core/json.ts";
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

/** How to reach the nodes. */
interface AskOptions {
  copy: Copy;
  /** The copy that answers for `local`, if not the running one. */
  root?: string;
  sshConfig?: string;
  /** The time limit for each node. It ends with the first part of an answer that has no end. */
  seconds: number;
  onPart?(node: string, part: Json): void;
}

/** How a program that was given a request ended: with an exit code, or for one of these reasons. */
type Ending = number | null | "timeout" | "flood" | "no-ssh";

const SSH_FAILED = 255;
/** A proxy or a shared connection may hold the pipes open long after ssh has gone. */
const DRAIN_MS = 500;
/** This is 24 days. A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_LINE = 32 << 20;

/** Runs a program on `input`, and gives its last reply with how it ended. */
async function exchange(node: string, [program = "", ...argv]: string[], input: Uint8Array[], options: AskOptions) {
  const { promise: ended, resolve: end } = Promise.withResolvers<Ending>();
  const child = spawn(program, argv);
  let timer = setTimeout(end, Math.min(options.seconds * 1000, LONGEST_TIMER_MS), "timeout");
  let [unfinishedLine, stderr] = ["", ""];
  let last: NodeReply = {};

  child.on("error", () => end("no-ssh")).on("close", end).on("exit", (code) => {
    clearTimeout(timer);
    timer = setTimeout(end, DRAIN_MS, code);
  });
  child.stderr?.setEncoding("utf8").on("data", (text: string) => stderr = (stderr + text).slice(-4000));
  child.stdout?.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinishedLine + lines[0];
    unfinishedLine = lines.pop() ?? "";
    if (unfinishedLine.length > LONGEST_LINE) end("flood");
    for (const reply of lines.map(parseReply)) {
      if (reply?.result) last = reply;
      if (!reply?.part || !options.onPart) continue;
      if (child.exitCode === null) clearTimeout(timer);
      options.onPart(node, reply.part);
    }
  });
  // A program that ends early stops reading, and its exit code says why.
  child.stdin?.on("error", () => {});
  for (const bytes of input) child.stdin?.write(bytes);
  child.stdin?.end();

  const ending = await ended;
  clearTimeout(timer);
  child.removeAllListeners("exit").kill("SIGKILL");
  for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.destroy();
  return { ...last, ending, stderr };
}

function failure(errorCode: FailureCode, cause: string, advice?: string | Remedy): Json {
  const { text: error, fix } = sentence(cause, advice);
  return { error, errorCode, fix };
}

function failureOf(node: string, ending: Ending, stderr: string, { copy, sshConfig, seconds }: AskOptions): Json {
  const advice = node === "local" ? "Allow it longer with --timeout." : `Try \`${sshToType(node, sshConfig)}\`.`;
  const lines = stderr.split("\n").map((line) => line.trim().replace(/\.$/, "")).filter(Boolean);
  const complaint = (lines.findLast((line) => /^(next-cycle|error):/.test(line)) ?? lines.at(-1)) ||
    "no cause was given";

  if (ending === "timeout") return failure("timeout", `It gave no answer within ${seconds} s.`, advice);
  if (ending === "flood") return failure("failed", "Its answer is above the limit of 32 MB.", advice);
  if (ending === "no-ssh") return failure("failed", "ssh cannot be run.", "Install OpenSSH's client.");
  // cmd.exe says that it has no `sh` in its own language, and PowerShell by this name.
  if (/^['"]sh['"]|CommandNotFoundException/m.test(stderr)) {
    return failure("failed", "That alias leads to a Windows shell.", "Point it at the sshd inside WSL.");
  }
  if (ending === SSH_FAILED) {
    const code = stderr.includes("Could not resolve hostname") ? "unknown-host" : "unreachable";
    return failure(code, `It cannot be reached: ${complaint}.`, advice);
  }
  if (ending === NOT_INSTALLED) {
    const cause = "next-cycle is not installed. If you no longer use that node, uninstall takes it off the list.";
    return failure("not-installed", cause, ours("To install it, run", "install"));
  }
  if (ending === CUT_SHORT) return failure("failed", `The copy did not arrive whole (${complaint}).`, "Try again.");
  return failure("failed", `It gave no answer (${complaint}).`, copy === "sent" ? advice : REINSTALL);
}

/** Sends a request to all the nodes at once, over one connection each. A node's failure is its own result. */
export function askNodes<Answer>(nodes: string[], request: NodeRequest, options: AskOptions) {
  const needsProduct = options.copy === "sent" && nodes.some((node) => node !== "local");
  const product = needsProduct ? [packProduct()] : [];
  return nodes.map(async (node) => {
    const isLocal = node === "local";
    const command = isLocal
      ? [RUNNING.path, ...cliFlags(RUNNING), `${options.root ?? ROOT}/cli.ts`, "node-job"]
      : sshCommand(node, options.copy, options.seconds, options.sshConfig);
    // Another machine is told its alias. The caller's folder means nothing there.
    const sent = isLocal ? request : { ...request, options: { ...request.options, node, project: undefined } };
    const input = [new TextEncoder().encode(requestLine(sent)), ...isLocal ? [] : product];
    const { result, protocol = 0, ending, stderr } = await exchange(node, command, input, options);
    const tooOld = protocol < PROTOCOL &&
      failure("too-old", `Its next-cycle is too old for ${request.job}.`, REINSTALL);
    return { ...result ? tooOld || result : failureOf(node, ending, stderr, options), node } as NodeResult<Answer>;
  });
}
