/** The machines that a command line is about, and running a verb's task on them. */
import { existsSync } from "node:fs";
import { release } from "node:os";
import { resolve } from "node:path";
import process from "node:process";
import type { Json } from "../core/json.ts";
import { expandHome } from "../core/values.ts";
import { dirsOf } from "../base/processes.ts";
import { RemedyError, sentenceOf, withoutRemedy } from "../base/remedy.ts";
import { aliasOf, nodeName } from "../notify/message.ts";
import { otherInstalledCopy } from "../setup/copies.ts";
import { askNodes } from "../remote/ask_nodes.ts";
import { allNodes, chooseNodes, type NodeList } from "../remote/node_list.ts";
import { type NodeResult, PROTOCOL } from "../remote/protocol.ts";
import type { Copy } from "../remote/ssh.ts";
import { type Call, secondsIn, type Task, usage, UsageError } from "./verb.ts";

/** The nodes that a verb runs on. */
export interface Fleet extends NodeList {
  /** `here` is this machine alone. Otherwise `--nodes` has `named` them, or they are all the nodes of this `hub`. */
  reach: "here" | "named" | "hub";
  /** What `all` means. */
  remembered: NodeList;
  /** The time limit for each node. */
  seconds: number;
  verb: string;
  /** With `any`, this machine's share need not be run by the installed copy, as it does not depend on lanes' format. */
  copy: Copy | "any";
}

/** Reads the node flags. With `coversHub`, a hub's nodes are meant even if no flag names them. */
export function fleetOf(call: Call, copy: Fleet["copy"], coversHub: boolean): Fleet {
  const dirs = dirsOf();
  const names = call.value("nodes");
  const config = call.value("ssh-config");
  const remembered = names !== undefined || coversHub ? allNodes(dirs) : { nodes: [] };
  const others = remembered.nodes.filter((node) => node !== "local" && node !== aliasOf(dirs));
  const reach = names !== undefined ? "named" : others.length > 0 ? "hub" : "here";
  if (reach === "here" && config) throw new UsageError("--ssh-config needs --nodes.");
  const chosen = usage(() => chooseNodes(remembered, names ?? ["local", ...others].join()));
  const sshConfig = config ? resolve(expandHome(config, dirs.home)) : chosen.sshConfig;
  if (sshConfig && !existsSync(sshConfig)) throw new UsageError(`${sshConfig} is missing. Check --ssh-config.`);
  const seconds = secondsIn("--timeout", call.value("timeout") ?? "60s");
  return { nodes: chosen.nodes, sshConfig, reach, remembered, seconds, verb: call.verb, copy };
}

/** The fleet cut down to the nodes of some results. */
export function only(fleet: Fleet, results: { node: string }[]): Fleet {
  return fleet.reach === "here" ? fleet : { ...fleet, nodes: results.map(({ node }) => node) };
}

/** Runs a task in this process. What it throws becomes the result's `error`. */
export async function runHere<Options, Answer>(
  task: Task<Options, Answer>,
  options: Options,
  emit: (part: Json) => void,
): Promise<NodeResult<Answer>> {
  const linux = /microsoft/i.test(release()) ? "WSL2" : "Linux";
  const system = process.platform === "darwin" ? "macOS" : linux;
  const machine = { node: nodeName(dirsOf()), system: `${system} ${process.arch}` };
  try {
    return { ...machine, ...await task(dirsOf(), options, emit) };
  } catch (error) {
    const { text, fix } = sentenceOf(error);
    return { ...machine, error: text, fix, errorCode: "failed" } as NodeResult<Answer>;
  }
}

/** Starts a task on each node at once. `onPart` hears the parts of an answer that has no end. */
export function startOn<Options extends object, Answer>(
  fleet: Fleet,
  task: Task<Options, Answer>,
  options: Options,
  onPart?: (node: string, part: Json) => void,
): Promise<NodeResult<Answer>>[] {
  const root = fleet.copy === "installed" ? otherInstalledCopy(dirsOf()) : undefined;
  if (fleet.reach === "here" && !root) return [runHere(task, options, (part) => onPart?.("local", part))];
  const request = { job: fleet.verb, protocol: PROTOCOL, options };
  const copy = fleet.copy === "sent" ? "sent" : "installed";
  const results = askNodes<Answer>(fleet.nodes, request, { ...fleet, copy, root, onPart });
  if (fleet.reach !== "here") return results;
  return results.map(async (result) => ({ ...await result, node: nodeName(dirsOf()) }));
}

/** Runs a task on each node at once. A failure is that node's result, but on this machine alone it is thrown. */
export async function runOn<Options extends object, Answer>(
  fleet: Fleet,
  task: Task<Options, Answer>,
  options: Options,
) {
  const results = await Promise.all(startOn(fleet, task, options));
  const [{ error, fix } = {}] = results;
  if (fleet.reach === "here" && error) throw new RemedyError(withoutRemedy({ text: error, fix }), fix);
  return results;
}

/** The lanes of all the nodes that answered, each with its node. */
export function lanesIn<Row>(results: NodeResult<{ lanes: Row[] }>[]): (Row & { node: string })[] {
  return results.flatMap(({ node, lanes = [] }) => lanes.map((lane) => ({ ...lane, node })));
}
