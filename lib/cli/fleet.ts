/** The machines that a command line is about, and running a task on them. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { parseSeconds } from "../core/input.ts";
import { env } from "../core/runtime.ts";
import { expandHome, quoted } from "../core/values.ts";
import { dirsOf, ROOT } from "../base/processes.ts";
import { type Aim, aimed, type Sentence, shellWord, Trouble } from "../base/remedy.ts";
import { aliasOf, nodeName } from "../notify/message.ts";
import { buildOf, currentBuild, otherInstalledCopy } from "../setup/copies.ts";
import { realPath } from "../setup/edits.ts";
import { launcherPath } from "../setup/launcher.ts";
import { askNodes, type Listeners } from "../remote/ask_nodes.ts";
import { allNodes, chooseNodes, type NodeList } from "../remote/node_list.ts";
import { type NodeResult, PROTOCOL } from "../remote/protocol.ts";
import { sshToType } from "../remote/ssh.ts";
import { type Call, type NodeTask, usage, UsageError } from "./command.ts";
import { runTask } from "./node_task.ts";
import { hanging, print, type Style } from "./terminal.ts";

const USUAL_SECONDS = 60;

/** The nodes that `--nodes` names. Without that flag there is no fleet, and a task runs in this process. */
export interface Fleet extends NodeList {
  seconds: number;
  /** What `all` means, which a remedy need not repeat. */
  remembered: NodeList;
  /** No `--nodes` has named them: they are all the nodes of this hub. */
  isUnasked?: boolean;
}

/** Reads the node flags. */
export function fleetOf(
  call: Call,
  usualTimeout = `${USUAL_SECONDS}s`,
  names = call.value("nodes"),
): Fleet | undefined {
  if (names === undefined) return undefined;
  const config = call.value("ssh-config");
  const dirs = dirsOf(env);
  const remembered = allNodes(dirs);
  const chosen = usage(() => chooseNodes(remembered, names));
  const sshConfig = config ? resolve(expandHome(config, dirs.home)) : chosen.sshConfig;
  if (sshConfig && !existsSync(sshConfig)) throw new UsageError(`${sshConfig} is missing. Check --ssh-config.`);
  const timeout = call.value("timeout") ?? usualTimeout;
  const seconds = usage(() => parseSeconds(timeout), `--timeout: ${quoted(timeout)} `);
  return { nodes: chosen.nodes, sshConfig, seconds, remembered };
}

/** On a hub, this machine and then all its nodes; elsewhere undefined. */
export function hubFleet(call: Call): Fleet | undefined {
  const dirs = dirsOf(env);
  const others = allNodes(dirs).nodes.filter((node) => node !== "local" && node !== aliasOf(dirs));
  const fleet = others.length > 0 ? fleetOf(call, undefined, ["local", ...others].join()) : undefined;
  return fleet && { ...fleet, isUnasked: true };
}

/** The fleet cut down to the nodes of some results. */
export function only(fleet: Fleet | undefined, results: { node: string }[]): Fleet | undefined {
  return fleet && { ...fleet, nodes: results.map(({ node }) => node) };
}

/** Starts a task on each node at once. */
export function startOn<Options extends object, Answer>(
  fleet: Fleet | undefined,
  task: NodeTask<Options, Answer>,
  options: Options,
  { interruptible, onStep, onPart }: Listeners = {},
): Promise<NodeResult<Answer>>[] {
  const dirs = dirsOf(env);
  const root = task.copy === "installed" && !task.isOfAnyCopy ? otherInstalledCopy(dirs) : undefined;
  if (!fleet && !root) {
    return [
      runTask(task, options, { step: (text) => onStep?.("local", text), part: (part) => onPart?.("local", part) }),
    ];
  }
  const { nodes = ["local"], sshConfig, seconds: limit = USUAL_SECONDS } = fleet ?? {};
  const seconds = limit + (task.waits?.(options) ?? 0);
  const request = { job: task.verb, protocol: PROTOCOL, options, interruptible };
  const results = askNodes<Answer>(nodes, request, { copy: task.copy, root, sshConfig, seconds, onStep, onPart });
  return fleet ? results : results.map(async (result) => ({ ...await result, node: nodeName(dirs) }));
}

/** Runs a task on each node at once. A failure on a node is that node's result; with no fleet, it is thrown. */
export async function runOn<Options extends object, Answer>(
  fleet: Fleet | undefined,
  task: NodeTask<Options, Answer>,
  options: Options,
): Promise<NodeResult<Answer>[]> {
  const results = await Promise.all(startOn(fleet, task, options));
  const [{ error, fix } = {}] = results;
  if (!fleet && error) throw Object.assign(new Trouble(error), { fix });
  return results;
}

/** The flags that reach some of the fleet's nodes from this machine. */
function nodeFlagsOf(fleet: Fleet | undefined, nodes: string[]): string | undefined {
  if (!fleet || `${nodes}` === "local") return undefined;
  const isAll = nodes.length > 1 && `${nodes}` === `${fleet.remembered.nodes}`;
  const names = isAll ? "all" : nodes.join(",");
  const isRemembered = chooseNodes(fleet.remembered, names).sshConfig === fleet.sshConfig;
  if (isRemembered || !fleet.sshConfig) return `--nodes ${names}`;
  return `--nodes ${names} --ssh-config ${shellWord(fleet.sshConfig)}`;
}

/** What to type to start this version. Another may be older, and a clone or a launcher may be off PATH. */
function programName(): string {
  if (!env.HOME) return "next-cycle";
  const dirs = dirsOf(env);
  const path = currentBuild(dirs) === buildOf() ? launcherPath(dirs) : `${ROOT}/bin/next-cycle`;
  const onPath = env.PATH?.split(":").map((dir) => `${dir}/next-cycle`).find(existsSync);
  if (onPath && realPath(onPath) === realPath(path)) return "next-cycle";
  if (path === `${process.cwd()}/bin/next-cycle`) return "bin/next-cycle";
  return shellWord(path.startsWith(`${dirs.home}/`) ? `~${path.slice(dirs.home.length)}` : path);
}

/** How a remedy for some nodes is typed in this shell. */
export function aimAt(fleet: Fleet | undefined, nodes: string[], lane?: string): Aim {
  const ssh = fleet && nodes.filter((node) => node !== "local").map((node) => sshToType(node, fleet.sshConfig));
  return { program: programName(), nodeFlags: nodeFlagsOf(fleet, nodes), ssh, lane };
}

/** A sentence from some nodes, with a remedy that works in this shell. */
export function fromNodes(fleet: Fleet | undefined, nodes: string[], said: Sentence, lane?: string): string {
  return said.fix ? aimed(said, aimAt(fleet, nodes, lane)) : said.text;
}

/** Why a node gave no answer. */
export function failureOf(fleet: Fleet | undefined, { node, error = "", fix }: NodeResult<object>): string {
  return fromNodes(fleet, [node], { text: error, fix });
}

/** Prints what a node has to say, after its name where there may be several. */
export function printOfNode(fleet: Fleet | undefined, node: string, text: string, style?: Style): void {
  print(hanging("", fleet ? `${node}: ${text}` : text, { indent: 2, style }));
}

/** Prints a row for each node that gave no answer. */
export function printFailures(fleet: Fleet | undefined, results: NodeResult<object>[]): void {
  for (const result of results) if (result.error) printOfNode(fleet, result.node, failureOf(fleet, result), "red");
}
