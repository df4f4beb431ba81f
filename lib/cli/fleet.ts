/** The machines that a command line is about, and running a job on them. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Json } from "../base/files.ts";
import { dirsOf, expandHome } from "../base/paths.ts";
import { shellWord } from "../base/remedy.ts";
import { env } from "../base/runtime.ts";
import { parseSeconds } from "../config/values.ts";
import { askNodes } from "../remote/ask_nodes.ts";
import { chooseNodes, type NodeList, readNodeList } from "../remote/node_list.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { sshToType } from "../remote/ssh.ts";
import { otherInstalledCopy } from "../setup/copies.ts";
import { nodeName } from "../setup/record.ts";
import { type Call, type Job, usage, UsageError } from "./command.ts";
import { pasteable } from "./pasteable.ts";
import { quoteFinalCommand } from "./quote_final_command.ts";
import { runJob } from "./run_job.ts";
import { hanging, paint } from "./terminal.ts";

const USUAL_SECONDS = 60;

/** The flags of each verb that can run on other machines. */
export const NODE_FLAGS = {
  "nodes A,B": "SSH aliases; local is this machine; all is those installed",
  "ssh-config FILE": "Use this file instead of ~/.ssh/config",
  "timeout TIME": "The limit for each node (60s)",
};

/** The nodes that `--nodes` names. Without that flag there is no fleet, and a job runs in this process. */
export interface Fleet extends NodeList {
  seconds: number;
  /** What nodes.json holds, which a remedy need not repeat. */
  remembered: NodeList;
}

/** Who hears from a job before it ends, and whether it ends with its caller. */
export interface Listeners {
  interruptible?: boolean;
  onStep?(node: string, text: string): void;
  onPart?(node: string, part: Json): void;
}

/** Reads the node flags. */
export async function fleetOf(call: Call, usualTimeout = `${USUAL_SECONDS}s`): Promise<Fleet | undefined> {
  const names = call.value("nodes");
  const config = call.value("ssh-config");
  if (names === undefined) {
    if (config) throw new UsageError("--ssh-config needs --nodes.");
    return undefined;
  }
  const dirs = dirsOf(env);
  const remembered = readNodeList(dirs);
  const chosen = await usage(() => chooseNodes(remembered, names));
  const sshConfig = config ? resolve(expandHome(config, dirs.home)) : chosen.sshConfig;
  if (sshConfig && !existsSync(sshConfig)) throw new UsageError(`${sshConfig} is missing. Check --ssh-config.`);
  const timeout = call.value("timeout") ?? usualTimeout;
  const seconds = await usage(() => parseSeconds(timeout), `--timeout: "${timeout}" `);
  return { nodes: chosen.nodes, sshConfig, seconds, remembered };
}

/** The fleet cut down to the nodes of some results. */
export function only(fleet: Fleet | undefined, results: { node: string }[]): Fleet | undefined {
  return fleet && { ...fleet, nodes: results.map(({ node }) => node) };
}

/** Starts a job on each node at once. */
export function startOn<Options extends object, Answer>(
  fleet: Fleet | undefined,
  job: Job<Options, Answer>,
  options: Options,
  { interruptible, onStep, onPart }: Listeners = {},
): Promise<NodeResult<Answer>>[] {
  const dirs = dirsOf(env);
  const root = job.writesLanes ? otherInstalledCopy(dirs) : undefined;
  if (!fleet && !root) {
    return [runJob(job, options, { step: (text) => onStep?.("local", text), part: (part) => onPart?.("local", part) })];
  }
  const { nodes = ["local"], sshConfig, seconds = USUAL_SECONDS } = fleet ?? {};
  const request = { verb: job.verb, options, interruptible };
  const results = askNodes<Answer>(nodes, request, { copy: job.copy, root, sshConfig, seconds, onStep, onPart });
  return fleet ? results : results.map(async (result) => ({ ...await result, node: nodeName(dirs) }));
}

/** Runs a job on each node at once. A failure on a node is that node's result; with no fleet, it is thrown. */
export async function runOn<Options extends object, Answer>(
  fleet: Fleet | undefined,
  job: Job<Options, Answer>,
  options: Options,
): Promise<NodeResult<Answer>[]> {
  const results = await Promise.all(startOn(fleet, job, options));
  if (!fleet && results[0]?.error) throw new Error(results[0].error);
  return results;
}

/** Whether every node answered. */
export function allAnswered(results: { error?: string }[]): boolean {
  return results.every(({ error }) => !error);
}

/** The flags that reach some of the fleet's nodes from this machine. */
export function nodeFlagsOf(fleet: Fleet | undefined, nodes: string[]): string | undefined {
  if (!fleet || `${nodes}` === "local") return undefined;
  const isAll = nodes.length > 1 && `${nodes}` === `${fleet.remembered.nodes}`;
  const names = isAll ? "all" : nodes.join(",");
  const isRemembered = chooseNodes(fleet.remembered, names).sshConfig === fleet.sshConfig;
  if (isRemembered || !fleet.sshConfig) return `--nodes ${names}`;
  return `--nodes ${names} --ssh-config ${shellWord(fleet.sshConfig)}`;
}

/** A sentence from some nodes, with remedies that work on this machine. */
export function fromNodes(fleet: Fleet | undefined, nodes: string[], text: string, lane?: string): string {
  const others = fleet ? nodes.filter((node) => node !== "local") : [];
  const quoted = quoteFinalCommand(text, others.map((node) => sshToType(node, fleet?.sshConfig)));
  return pasteable(quoted, { nodeFlags: nodeFlagsOf(fleet, nodes), lane });
}

/** A row for each node that gave no answer. */
export function failureRows(fleet: Fleet | undefined, results: { node: string; error?: string }[]): string[] {
  return results.flatMap(({ node, error }) => {
    if (!error) return [];
    return paint(hanging("", `${node}: ${fromNodes(fleet, [node], error)}`, { indent: 2 }), "red");
  });
}
