/** The one runner of the verbs that can reach other machines: it chooses the nodes, prints JSON, and gives the exit code. */
import type { NodeResult } from "../remote/protocol.ts";
import { type Call, type Command, JSON_FLAG, type NodeTask, UsageError } from "./command.ts";
import { type Fleet, fleetOf, startOn } from "./fleet.ts";
import { printJson, showProgress } from "./terminal.ts";

const NODE_FLAGS = {
  "nodes A,B": "Run it on these SSH aliases, on local (this machine) or on all",
  "ssh-config FILE": "Use this file instead of ~/.ssh/config",
  "timeout TIME": "Wait this long for each node (60s)",
};

/** What a verb has found. It is the verb's JSON too, in which `ok` is also false if a node gave no answer. */
interface Found {
  ok?: boolean;
  nodes: NodeResult<object>[];
}

/** A verb gives its flags, its task, how it asks the nodes, and its printing. */
interface NodeVerb<Outcome> extends Omit<Command, "run"> {
  /** The limit for each node, where it is not the usual one. */
  timeout?(call: Call): string | undefined;
  /** The nodes that it reaches without `--nodes`, where that is more than this machine. */
  usualFleet?(call: Call): Fleet | undefined;
  ask(call: Call, fleet: Fleet | undefined): Promise<Outcome>;
  print(outcome: Outcome, fleet: Fleet | undefined, call: Call): void;
  /** The exit code, where it is not that of `isOk`. */
  exitCode?(outcome: Outcome): number | undefined;
  /** Its printing sees to `--json` as well. */
  printsJson?: boolean;
}

/** Whether all went well, on every node. */
export function isOk({ ok = true, nodes }: Found): boolean {
  return ok && nodes.every(({ error }) => !error);
}

/** The command of such a verb. */
export function nodeVerb<Outcome extends Found>(verb: NodeVerb<Outcome>): Command {
  async function run(call: Call): Promise<number> {
    const fleet = fleetOf(call, verb.timeout?.(call)) ?? verb.usualFleet?.(call);
    if (!fleet && call.value("ssh-config")) throw new UsageError("--ssh-config needs --nodes.");
    const outcome = await verb.ask(call, fleet);
    if (call.flag("json") && !verb.printsJson) printJson({ ...outcome, ok: isOk(outcome) });
    else verb.print(outcome, fleet, call);
    // Where a hub has asked all its nodes by itself, one that is down does not change the exit code.
    const judged = fleet?.isUnasked ? { ...outcome, nodes: outcome.nodes.slice(0, 1) } : outcome;
    return verb.exitCode?.(judged) ?? (isOk(judged) ? 0 : 1);
  }
  return { ...verb, flags: { ...verb.flags, ...NODE_FLAGS, json: verb.flags.json ?? JSON_FLAG.json }, run };
}

/** Runs a task that takes a while on each node, and shows its steps if `shown`. */
export async function runInSteps<Options extends object, Answer>(
  fleet: Fleet | undefined,
  task: NodeTask<Options, Answer>,
  options: Options,
  { shown = false, interruptible = false },
): Promise<NodeResult<Answer>[]> {
  const progress = shown ? showProgress() : undefined;
  const results = await Promise.all(startOn(fleet, task, options, { interruptible, onStep: progress?.onStep }));
  progress?.end();
  return results;
}
