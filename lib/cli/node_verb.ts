/** Both ends of a verb that can reach other machines: the one that asks the nodes and prints, and the one that answers. */
import process from "node:process";
import { readAllInput } from "../core/input.ts";
import { type NodeRequest, type NodeResult, PROTOCOL, replyLine } from "../remote/protocol.ts";
import { type Fleet, fleetOf, runHere } from "./fleet.ts";
import { onOutputClosed, print, printJson } from "./terminal.ts";
import type { Call, Verb } from "./verb.ts";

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

/** Such a verb says how it asks the nodes, and how it prints what it has found. */
interface NodeVerb<Outcome> extends Omit<Verb, "run"> {
  /** The copy of the product that answers on a node, if not the installed one. */
  copy?: Fleet["copy"];
  /** Whether it reaches all the nodes of a hub without `--nodes`. */
  coversHub?(call: Call): boolean;
  ask(call: Call, fleet: Fleet): Promise<Outcome>;
  /** A verb that lists `json` among its own flags prints that itself. */
  print(outcome: Outcome, fleet: Fleet, call: Call): void;
  /** The exit code, where it is not that of `isOk`. */
  exitCode?(outcome: Outcome, call: Call): number | undefined;
}

/** Whether all went well, on every node. */
export function isOk({ ok = true, nodes }: Found): boolean {
  return ok && nodes.every(({ error }) => !error);
}

/** Makes a verb of that. */
export function nodeVerb<Outcome extends Found>(verb: NodeVerb<Outcome>): Verb {
  async function run(call: Call): Promise<number> {
    const fleet = fleetOf(call, verb.copy ?? "installed", verb.coversHub?.(call) ?? false);
    const outcome = await verb.ask(call, fleet);
    if (call.flag("json") && !verb.flags?.json) printJson({ ...outcome, ok: isOk(outcome) });
    else verb.print(outcome, fleet, call);
    // Where a hub has asked all its nodes by itself, one that is down does not change the exit code.
    const judged = fleet.reach === "hub" ? { ...outcome, nodes: outcome.nodes.slice(0, 1) } : outcome;
    return verb.exitCode?.(judged, call) ?? (isOk(judged) ? 0 : 1);
  }
  return { ...verb, flags: { ...verb.flags, ...NODE_FLAGS, json: verb.flags?.json ?? "Print JSON" }, run };
}

/** The other end of `--nodes`: reads a request from standard input, and answers it. */
export async function serve(verbs: Map<string, Verb>): Promise<void> {
  const { job: verb, protocol, options }: NodeRequest = JSON.parse(await readAllInput(32));
  const task = protocol === PROTOCOL ? verbs.get(verb)?.task : undefined;
  // When ssh ends, nothing is signalled here. Only a write shows that the caller has gone.
  const probe = options.endsWithCaller ? setInterval(() => print(""), 1000) : undefined;
  if (probe) onOutputClosed(() => process.kill(process.pid, "SIGINT"));
  const result = task
    ? await runHere(task, options as never, (part) => print(replyLine({ part })))
    : { error: "Its next-cycle is newer than this one. Upgrade this one.", errorCode: "failed" };
  print(replyLine({ result, protocol: PROTOCOL }));
  clearInterval(probe);
}
