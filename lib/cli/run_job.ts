import { release } from "node:os";
import process from "node:process";
import { dirsOf } from "../base/paths.ts";
import { env, messageOf } from "../base/runtime.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { nodeName } from "../setup/record.ts";
import type { Channel, Job } from "./command.ts";

function systemName(): string {
  if (process.platform === "darwin") return "macOS";
  return /microsoft/i.test(release()) ? "WSL2" : "Linux";
}

/** Runs a job on this machine. What it throws becomes the result's `error`. */
export async function runJob<Options, Answer>(
  job: Job<Options, Answer>,
  options: Options,
  channel: Channel,
): Promise<NodeResult<Answer>> {
  const dirs = dirsOf(env);
  const machine = { node: nodeName(dirs), system: `${systemName()} ${process.arch}` };
  try {
    return { ...machine, ...await job.run(dirs, options, channel) };
  } catch (error) {
    return { ...machine, error: messageOf(error), errorCode: "failed" } as NodeResult<Answer>;
  }
}
