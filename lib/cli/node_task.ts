/** Running a verb's task on this machine, for itself or for another. */
import { release } from "node:os";
import process from "node:process";
import { readAllInput } from "../core/input.ts";
import { env } from "../core/runtime.ts";
import { dirsOf } from "../base/processes.ts";
import { sentenceOf } from "../base/remedy.ts";
import { nodeName } from "../notify/message.ts";
import { type NodeReply, type NodeRequest, type NodeResult, PROTOCOL, replyLine } from "../remote/protocol.ts";
import type { Channel, Command, NodeTask } from "./command.ts";
import { onOutputClosed, print } from "./terminal.ts";

function systemName(): string {
  if (process.platform === "darwin") return "macOS";
  return /microsoft/i.test(release()) ? "WSL2" : "Linux";
}

/** Runs a task on this machine. What it throws becomes the result's `error`. */
export async function runTask<Options, Answer>(
  task: NodeTask<Options, Answer>,
  options: Options,
  channel: Channel,
): Promise<NodeResult<Answer>> {
  const dirs = dirsOf(env);
  const machine = { node: nodeName(dirs), system: `${systemName()} ${process.arch}` };
  try {
    return { ...machine, ...await task.run(dirs, options, channel) };
  } catch (error) {
    const { text, fix } = sentenceOf(error);
    return { ...machine, error: text, fix, errorCode: "failed" } as NodeResult<Answer>;
  }
}

function reply(message: NodeReply): void {
  process.stdout.write(replyLine(message));
}

/** `next-cycle node-job`, the other end of `--nodes`: reads a request from standard input, and answers it. */
export async function serveTask(verbs: Map<string, Command>): Promise<number> {
  reply({ step: "working", protocol: PROTOCOL });
  const { job: verb, protocol, options, interruptible }: NodeRequest = JSON.parse(await readAllInput(32));
  const task = protocol === PROTOCOL ? verbs.get(verb)?.task : undefined;
  if (!task) {
    reply({ result: { error: "Its next-cycle is newer than this one. Upgrade this one.", errorCode: "failed" } });
    return 0;
  }
  // When ssh ends, nothing is signalled here. Only a write shows that the caller has gone.
  const probe = interruptible ? setInterval(() => print(""), 1000) : undefined;
  if (interruptible) onOutputClosed(() => process.kill(process.pid, "SIGINT"));
  const channel: Channel = { step: (step) => reply({ step }), part: (part) => reply({ part }) };
  reply({ result: await runTask(task, options as never, channel) });
  clearInterval(probe);
  return 0;
}
