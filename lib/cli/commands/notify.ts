import type { Json } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { messageOf } from "../../base/runtime.ts";
import { parseChoice } from "../../config/values.ts";
import { parseTarget } from "../../config/targets.ts";
import { type StoredTarget, storedTargets, targetId } from "../../cycle/notify/stored_targets.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { set, unset } from "../../setup/json_edit.ts";
import { type Call, type Command, type Job, JSON_FLAG, usage, UsageError } from "../command.ts";
import { editConfig } from "../edit_config.ts";
import { allAnswered, failureRows, type Fleet, fleetOf, fromNodes, NODE_FLAGS, only, runOn } from "../fleet.ts";
import { readTarget } from "../read_target.ts";
import { hanging, print, printJson, printLines } from "../terminal.ts";

/** What may be shown of a target: no URL, header, token or argument. */
interface Listed {
  number: number;
  id: string;
  type?: string;
  chatId?: string;
  events?: string[];
  problem?: string;
}

type Outcome = "added" | "updated" | "unchanged" | "removed" | "absent";
type Options = { add?: Json; removeId?: string };
type Answer = { targets: Listed[]; result?: Outcome };
type Result = NodeResult<Answer>;

const OUTCOMES: Record<Outcome, string> = {
  added: "is added",
  updated: "was there already, and now has these events",
  unchanged: "was there already",
  removed: "is removed",
  absent: "is not there",
};

function listed({ number, id, target, problem }: StoredTarget): Listed {
  const chatId = target?.type === "telegram" ? target.chatId : undefined;
  return { number, id, type: target?.type, chatId, events: target?.events, problem };
}

async function add(dirs: Dirs, entry: Json): Promise<Outcome> {
  const target = parseTarget(entry);
  const stored = await storedTargets(dirs);
  const same = stored.find(({ id }) => id === targetId(target));
  if (`${same?.target?.events.toSorted()}` === `${target.events.toSorted()}`) return "unchanged";
  await editConfig(dirs, (text) => set(text, ["notify", same ? same.number - 1 : stored.length], entry));
  return same ? "updated" : "added";
}

async function remove(dirs: Dirs, removeId: string): Promise<Outcome> {
  const found = (await storedTargets(dirs)).filter(({ id }) => id === removeId);
  if (found.length === 0) return "absent";
  await editConfig(dirs, (text) => found.reduceRight((text, { number }) => unset(text, ["notify", number - 1]), text));
  return "removed";
}

async function runOnNode(dirs: Dirs, options: Options): Promise<Answer> {
  let result: Outcome | undefined;
  if (options.add) result = await add(dirs, options.add);
  if (options.removeId) result = await remove(dirs, options.removeId);
  return { result, targets: (await storedTargets(dirs)).map(listed) };
}

const job: Job<Options, Answer> = { verb: "notify", copy: "installed", run: runOnNode };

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
    if (targets.length === 0) print(hanging("  ", fromNodes(fleet, nodes, "No targets. Run `next-cycle notify add`.")));
  }
}

function printOutcomes(fleet: Fleet | undefined, results: Result[], id: string): void {
  for (const { node, result } of results) {
    if (result) print(hanging("", `${fleet ? `${node}: ` : ""}Target ${id} ${OUTCOMES[result]}.`, { indent: 2 }));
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
    throw new UsageError(fromNodes(fleet, asked, "No target has that number or id. See `next-cycle notify list`."));
  }
  const choices = [...byId].map(([id, targets]) => {
    const nodes = targets.map(({ node }) => node);
    const choice = `For the ${targets[0]?.type ?? "entry"} on ${nodes.join(", ")}: \`next-cycle notify remove ${id}\`.`;
    return fromNodes(fleet, nodes, choice);
  });
  throw new UsageError(`Target ${word} is not the same on every node.`, choices);
}

async function addTarget(fleet: Fleet | undefined): Promise<{ id: string; results: Result[] }> {
  let entry, id;
  try {
    entry = await readTarget();
    id = targetId(parseTarget(entry));
  } catch (error) {
    throw new UsageError(`No target was added: ${messageOf(error).replace(/\.$/, "")}.`);
  }
  return { id, results: await runOn(fleet, job, { add: entry }) };
}

async function removeTarget(fleet: Fleet | undefined, word: string): Promise<{ id?: string; results: Result[] }> {
  const lists = await runOn(fleet, job, {});
  const answered = lists.filter(({ error }) => !error);
  if (answered.length === 0) return { results: lists };
  const id = chooseTarget(fleet, lists, word);
  const done = await runOn(only(fleet, answered), job, { removeId: id });
  return { id, results: lists.map((list) => done.find(({ node }) => node === list.node) ?? list) };
}

async function run(call: Call): Promise<number> {
  const [typed = "list", word] = call.words;
  const action = await usage(() => parseChoice(typed, ["list", "add", "remove"] as const), "The word after notify ");
  if (action === "remove" && word === undefined) throw new UsageError("N is missing. See `next-cycle notify list`.");
  if (action !== "remove" && word !== undefined) {
    throw new UsageError(`notify ${action} takes no argument. A target is given on standard input, as it is a secret.`);
  }
  const fleet = await fleetOf(call);
  const actions = {
    list: async () => ({ id: undefined, results: await runOn(fleet, job, {}) }),
    add: () => addTarget(fleet),
    remove: () => removeTarget(fleet, word ?? ""),
  };
  const { id, results } = await actions[action]();
  const ok = allAnswered(results);
  if (call.flag("json")) {
    printJson({ ok, nodes: results });
    return ok ? 0 : 1;
  }
  if (id) printOutcomes(fleet, results, id);
  else printList(fleet, results);
  printLines(failureRows(fleet, results));
  const changed = results.filter(({ result }) => result === "added").map(({ node }) => node);
  if (changed.length > 0) {
    print(hanging("", fromNodes(fleet, changed, "To test it, run `next-cycle doctor --notify`.")));
  }
  return ok ? 0 : 1;
}

/** `next-cycle notify`. */
export const command: Command = {
  about: "List, add or remove the targets that are told",
  takes: "[list|add|remove [N]]",
  flags: { ...NODE_FLAGS, ...JSON_FLAG },
  examples: ["notify add --nodes all", "notify add < target.json", "notify list", "notify remove 2"],
  job,
  run,
};
