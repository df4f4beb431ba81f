import { resolve } from "node:path";
import { array, env, type Json, messageOf } from "../../core/runtime.ts";
import { expandHome } from "../../core/values.ts";
import type { Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { ours, remedyText, sentence } from "../../base/remedy.ts";
import { parseChoice } from "../../config/settings.ts";
import { NODE_IN_URL, parseTarget, type Target } from "../../config/targets.ts";
import { type StoredTarget, storedTargets, targetId } from "../../notify/message.ts";
import { alone, editConfig } from "../../setup/config_file.ts";
import { set, unset } from "../../setup/json_edit.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { type NodeTask, usage, UsageError } from "../command.ts";
import { aimAt, type Fleet, fromNodes, only, printFailures, printOfNode, runOn } from "../fleet.ts";
import { nodeVerb } from "../node_verb.ts";
import { readTarget } from "../read_target.ts";
import { hanging, print, printLines } from "../terminal.ts";

type Listed = ReturnType<typeof listed>;
type Outcome = "added" | "updated" | "unchanged" | "removed" | "absent";
type Options = { add?: Json; removeId?: string };
type Answer = { targets: Listed[]; result?: Outcome };
type Result = NodeResult<Answer>;

const SEE_LIST = ours("See", "notify", "list");
const OUTCOMES: Record<Outcome, string> = {
  added: "is added",
  updated: "was there already, and now has these events",
  unchanged: "was there already",
  removed: "is removed",
  absent: "is not there",
};

/** What may be shown of a target: no URL, header, token or argument. */
function listed({ number, id, target, problem }: StoredTarget) {
  const chatId = target?.type === "telegram" ? target.chatId : undefined;
  return { number, id, type: target?.type, chatId, events: target?.events, problem };
}

function add(dirs: Dirs, entry: Json): Outcome {
  const target = parseTarget(entry);
  const stored = storedTargets(dirs);
  const same = stored.find(({ id }) => id === targetId(target));
  if (`${same?.target?.events.toSorted()}` === `${target.events.toSorted()}`) return "unchanged";
  editConfig(dirs, (text) => set(text, ["notify", same ? same.number - 1 : stored.length], entry));
  return same ? "updated" : "added";
}

function remove(dirs: Dirs, removeId: string): Outcome {
  const found = storedTargets(dirs).filter(({ id }) => id === removeId);
  if (found.length === 0) return "absent";
  editConfig(dirs, (text) => found.reduceRight((text, { number }) => unset(text, ["notify", number - 1]), text));
  return "removed";
}

function runOnNode(dirs: Dirs, options: Options): Answer {
  let result: Outcome | undefined;
  if (options.add) result = add(dirs, options.add);
  if (options.removeId) result = remove(dirs, options.removeId);
  return { result, targets: storedTargets(dirs).map(listed) };
}

const task: NodeTask<Options, Answer> = {
  verb: "notify",
  copy: "installed",
  isOfAnyCopy: true,
  run: (dirs, options) =>
    options.add || options.removeId ? alone(dirs, () => runOnNode(dirs, options)) : runOnNode(dirs, options),
};

function targetLine({ number, id, type, chatId, events = [], problem }: Listed): string {
  if (problem) return hanging(`  ${number}  `, `${id} is not valid: ${problem}.`, { style: "red" });
  const chat = chatId ? `, chat ${chatId}` : "";
  return hanging(`  ${number}  `, `${type} ${id}${chat}: ${events.join(", ") || "no events"}`);
}

/** Nodes with the same list share it. */
function printList(fleet: Fleet | undefined, results: Result[]): void {
  const answered = results.filter(({ error }) => !error);
  for (const group of Map.groupBy(answered, ({ targets }) => JSON.stringify(targets)).values()) {
    const nodes = group.map(({ node }) => node);
    const targets = group[0]?.targets ?? [];
    if (fleet) print(hanging("", nodes.join(", "), { style: "bold" }));
    printLines(targets.map(targetLine));
    if (targets.length === 0) {
      print(hanging("  ", fromNodes(fleet, nodes, sentence("No target is set.", ours("Run", "notify", "add")))));
    }
  }
}

/** The id of the target that a number or an id means. A number must mean one target on all the nodes. */
function chooseTarget(fleet: Fleet | undefined, results: Result[], word: string): string {
  const found = results.flatMap(({ node, targets = [] }) =>
    targets.filter(({ number, id }) => word === `${number}` || word === id).map((target) => ({ ...target, node }))
  );
  const byId = Map.groupBy(found, ({ id }) => id);
  if (found[0] && byId.size === 1) return found[0].id;
  const asked = results.map(({ node }) => node);
  if (byId.size === 0) {
    // The word is not repeated, as it may be a URL.
    throw new UsageError(fromNodes(fleet, asked, sentence("No target has that number or id.", SEE_LIST)));
  }
  const choices = [...byId].map(([id, targets]) => {
    const nodes = targets.map(({ node }) => node);
    const choice = ours(`For the ${targets[0]?.type ?? "entry"} on ${nodes.join(", ")}:`, "notify", "remove", id);
    return remedyText(choice, aimAt(fleet, nodes));
  });
  throw Object.assign(new UsageError(`Target ${word} is not the same on every node.`), { choices });
}

/** Hooks run in other folders than this command does. */
function withAbsolutePath(entry: Json): Json {
  const [program, ...argv] = array(entry.command);
  if (typeof program !== "string" || !program.includes("/")) return entry;
  return { ...entry, command: [resolve(expandHome(program.trim(), dirsOf(env).home)), ...argv] };
}

function refuseSharedHeartbeat(target: Target): void {
  if (target.type !== "webhook" || !target.events.includes("heartbeat") || target.url.includes(NODE_IN_URL)) return;
  throw new Error(`with one heartbeat URL, any node that lives hides one that is down. Put ${NODE_IN_URL} in the URL`);
}

async function addTarget(fleet: Fleet | undefined): Promise<{ id: string; nodes: Result[] }> {
  let entry, id;
  try {
    entry = withAbsolutePath(await readTarget());
    const target = parseTarget(entry);
    if ((fleet?.nodes.length ?? 0) > 1) refuseSharedHeartbeat(target);
    id = targetId(target);
  } catch (error) {
    throw new UsageError(`No target was added: ${messageOf(error).replace(/\.$/, "")}.`);
  }
  return { id, nodes: await runOn(fleet, task, { add: entry }) };
}

async function removeTarget(fleet: Fleet | undefined, word: string): Promise<{ id?: string; nodes: Result[] }> {
  const lists = await runOn(fleet, task, {});
  const answered = lists.filter(({ error }) => !error);
  if (answered.length === 0) return { nodes: lists };
  const id = chooseTarget(fleet, lists, word);
  const done = await runOn(only(fleet, answered), task, { removeId: id });
  return { id, nodes: lists.map((list) => done.find(({ node }) => node === list.node) ?? list) };
}

/** `next-cycle notify`. */
export const command = nodeVerb({
  about: "List, add or remove the targets that get alerts",
  takes: "[list|add|remove [N]]",
  flags: {},
  examples: ["notify add --nodes all", "notify add < target.json", "notify list", "notify remove 2"],
  task,
  async ask({ words: [typed = "list", word] }, fleet): Promise<{ id?: string; nodes: Result[] }> {
    const action = usage(() => parseChoice(typed, ["list", "add", "remove"] as const), "The word after notify ");
    if (action === "remove") {
      if (word === undefined) throw new UsageError("N is missing.", SEE_LIST);
      return removeTarget(fleet, word);
    }
    if (word !== undefined) {
      throw new UsageError(
        `notify ${action} takes no argument. A target is given on standard input, as it is a secret.`,
      );
    }
    return action === "add" ? addTarget(fleet) : { nodes: await runOn(fleet, task, {}) };
  },
  print({ id, nodes }, fleet) {
    if (!id) printList(fleet, nodes);
    for (const { node, result } of nodes) if (result) printOfNode(fleet, node, `Target ${id} ${OUTCOMES[result]}.`);
    printFailures(fleet, nodes);
    const changed = nodes.filter(({ result }) => result === "added").map(({ node }) => node);
    const test = ours("To test it, run", "doctor", "--notify");
    if (changed.length > 0) print(hanging("", remedyText(test, aimAt(fleet, changed))));
  },
});
