/** `notify`: listing, adding and removing the targets of some nodes. */
import { resolve } from "node:path";
import { array, type Json, string } from "../../core/json.ts";
import { expandHome } from "../../core/values.ts";
import type { Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { aimed, causeOf, ours, remedyText, sentence } from "../../base/remedy.ts";
import { parseChoice } from "../../config/settings.ts";
import { NODE_IN_URL, parseTarget } from "../../config/targets.ts";
import { storedTargets, targetId } from "../../notify/message.ts";
import { alone, editConfig } from "../../setup/config_file.ts";
import { set, unset } from "../../setup/json_edit.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { aimAt, printFailures, printOfNode } from "../advice.ts";
import { type Fleet, only, runOn } from "../fleet.ts";
import { nodeVerb } from "../node_verb.ts";
import { readTarget } from "../read_target.ts";
import { hanging, print, printWrapped } from "../terminal.ts";
import { usage, UsageError } from "../verb.ts";

const SEE_LIST = ours("See", "notify", "list");
const OUTCOMES = {
  added: "is added",
  updated: "was there already, and now has these events",
  unchanged: "was there already",
  removed: "is removed",
  absent: "is not there",
};

type Result = NodeResult<Awaited<ReturnType<typeof task>>>;

/** Stores `entry` as the target with that id. With no entry, that target is removed. */
function store(dirs: Dirs, id: string, entry?: Json): keyof typeof OUTCOMES {
  const stored = storedTargets(dirs);
  const same = stored.filter((target) => target.id === id);
  const places = same.map(({ number }) => ["notify", number - 1]);
  if (!entry && same.length === 0) return "absent";
  if (entry && `${same[0]?.target?.events.toSorted()}` === `${parseTarget(entry).events.toSorted()}`) {
    return "unchanged";
  }
  const place = places[0] ?? ["notify", stored.length];
  editConfig(dirs, (text) => entry ? set(text, place, entry) : places.reduceRight(unset, text));
  if (!entry) return "removed";
  return same.length > 0 ? "updated" : "added";
}

/** What it gives of the targets has no URL, header, token or argument. */
async function task(dirs: Dirs, { add, id }: { add?: Json; id?: string }) {
  const result = id ? await alone(dirs, () => store(dirs, id, add)) : undefined;
  const targets = storedTargets(dirs).map(({ number, id, target, problem }) => {
    const chatId = target?.type === "telegram" ? target.chatId : undefined;
    return { number, id, type: target?.type, chatId, events: target?.events, problem };
  });
  return { result, targets };
}

/** Nodes with the same list share it. */
function printList(fleet: Fleet, results: Result[]): void {
  const answered = results.filter(({ error }) => !error);
  for (const group of Map.groupBy(answered, ({ targets }) => JSON.stringify(targets)).values()) {
    const [nodes, targets] = [group.map(({ node }) => node), group[0]?.targets ?? []];
    if (fleet.reach !== "here") printWrapped(nodes.join(", "), "bold");
    for (const { number, id, type, chatId, events = [], problem } of targets) {
      const text = `${type} ${id}${chatId ? `, chat ${chatId}` : ""}: ${events.join(", ") || "no events"}`;
      print(hanging(`  ${number}  `, problem ? `${id} is not valid: ${problem}.` : text));
    }
    const none = sentence("No target is set.", ours("Run", "notify", "add"));
    if (targets.length === 0) print(hanging("  ", aimed(none, aimAt(fleet, nodes))));
  }
}

/** A target that the user gives, checked before any node is changed. */
async function newTarget(fleet: Fleet): Promise<{ add: Json; id: string }> {
  const add = await readTarget();
  const [program, ...argv] = array(add.command);
  // The watcher runs in another folder than this command does.
  if (string(program).includes("/")) {
    add.command = [resolve(expandHome(string(program).trim(), dirsOf().home)), ...argv];
  }
  const target = parseTarget(add);
  const isShared = fleet.nodes.length > 1 && target.type === "webhook" && !target.url.includes(NODE_IN_URL);
  const danger = "with one heartbeat URL, any node that lives hides one that is down";
  if (isShared && target.events.includes("heartbeat")) throw new Error(`${danger}. Put ${NODE_IN_URL} in the URL`);
  return { add, id: targetId(target) };
}

async function removeTarget(fleet: Fleet, word: string): Promise<{ id?: string; nodes: Result[] }> {
  const lists = await runOn(fleet, task, {});
  const answered = lists.filter(({ error }) => !error);
  if (answered.length === 0) return { nodes: lists };
  const isMeant = ({ number, id }: { number: number; id: string }): boolean => word === `${number}` || word === id;
  const [id, other] = new Set(lists.flatMap(({ targets = [] }) => targets.filter(isMeant).map(({ id }) => id)));
  const mistake = (cause: string) => new UsageError(aimed(sentence(cause, SEE_LIST), aimAt(fleet, fleet.nodes)));
  // The word is not repeated, as it may be a URL.
  if (!id) throw mistake("No target has that number or id.");
  if (other) throw mistake("That number is not the same on every node, so name the target by its id.");
  const done = await runOn(only(fleet, answered), task, { id });
  return { id, nodes: lists.map((list) => done.find(({ node }) => node === list.node) ?? list) };
}

export const notify = nodeVerb({
  about: "List, add or remove the targets that get alerts",
  takes: "[list|add|remove [N]]",
  examples: ["notify add --nodes all", "notify add < target.json", "notify list", "notify remove 2"],
  task,
  copy: "any",
  async ask({ words: [typed = "list", word] }, fleet): Promise<{ id?: string; nodes: Result[] }> {
    const action = usage(() => parseChoice(typed, ["list", "add", "remove"] as const), "The word after notify ");
    if (action === "remove" && !word) throw new UsageError("N is missing.", SEE_LIST);
    if (action === "remove" && word) return removeTarget(fleet, word);
    if (word) {
      throw new UsageError(`notify ${action} takes no argument. A target is a secret, so give it on standard input.`);
    }
    if (action === "list") return { nodes: await runOn(fleet, task, {}) };
    const target = await newTarget(fleet).catch((error) => {
      throw new UsageError(`No target was added: ${causeOf(error)}.`);
    });
    return { id: target.id, nodes: await runOn(fleet, task, target) };
  },
  print({ id, nodes }, fleet) {
    if (!id) printList(fleet, nodes);
    for (const { node, result } of nodes) if (result) printOfNode(fleet, node, `Target ${id} ${OUTCOMES[result]}.`);
    printFailures(fleet, nodes);
    const changed = nodes.filter(({ result }) => result === "added").map(({ node }) => node);
    if (changed.length > 0) {
      printWrapped(remedyText(ours("To test it, run", "doctor", "--notify"), aimAt(fleet, changed)));
    }
  },
});
