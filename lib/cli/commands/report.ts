import { peekJson } from "../../core/runtime.ts";
import { counted } from "../../base/format.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { aimed, ours, type Sentence, sentence } from "../../base/remedy.ts";
import { messageOfVerb, nodeName, type StoredTarget, storedTargets } from "../../notify/message.ts";
import { sendMessage } from "../../notify/send.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import type { NodeTask } from "../command.ts";
import { aimAt, failureOf, type Fleet, fromNodes, hubFleet, only, printFailures, runOn } from "../fleet.ts";
import { card, type Cell, laneName, laneTitle, minuteText, parseSince, SINCE_FLAG, table } from "../layout.ts";
import { costText, figuresOf, gapsOf, nowText, sizeText, troublesOf } from "../night/describe.ts";
import { type LaneNight, type Night, readNight } from "../night/read_night.ts";
import { nodeVerb } from "../node_verb.ts";
import { columns, hanging, plain, print, printLines } from "../terminal.ts";
import { clip } from "../wrap.ts";

/** A node either sums up its night, or sends the sum of all nodes to some of its targets. */
type Options = { since: number } | { text: string; targetIds: string[] };
type Answer = Partial<Night> & { targetIds?: string[]; problems?: string[] };
type Result = NodeResult<Answer>;
type Lane = LaneNight & { node: string };

const HEAD = ["NODE", "PROJECT", "LANE", "ROUNDS", "CLEARS", "PEAK", "NOW", "COST", "HANDOFF (FIRST LINE)"];

/** A target that takes only readings or heartbeats is a program that expects nothing else. */
function reportTargets(dirs: Dirs): StoredTarget[] {
  return storedTargets(dirs).filter(({ target }) => target?.events.includes("report"));
}

async function sendFromNode(dirs: Dirs, text: string, targetIds: string[]): Promise<string[]> {
  const message = messageOfVerb(nodeName(dirs), "summary", "report", text);
  const targets = reportTargets(dirs);
  const problems = await Promise.all(targetIds.map(async (id) => {
    const target = targets.find((stored) => stored.id === id)?.target;
    const problem = target ? await sendMessage(target, message, { tries: 2 }) : "it has been removed";
    return problem ? [`Target ${id}: ${problem}.`] : [];
  }));
  return problems.flat();
}

async function runOnNode(dirs: Dirs, options: Options): Promise<Answer> {
  if ("text" in options) return { problems: await sendFromNode(dirs, options.text, options.targetIds) };
  // A damaged config.json shows in the lanes, and must not cost the counts.
  const hasConfig = Array.isArray(peekJson(configPath(dirs)).notify);
  return { ...readNight(dirs, options.since), targetIds: hasConfig ? reportTargets(dirs).map(({ id }) => id) : [] };
}

const task: NodeTask<Options, Answer> = { verb: "report", copy: "installed", run: runOnNode };

/** The lanes of all nodes: those that need the user, then those that had trouble, then the rest. */
function lanesOf(results: Result[]): Lane[] {
  const urgency = (lane: Lane): number => lane.needs.length > 0 ? 2 : Math.min(1, troublesOf(lane).length);
  const lanes = results.flatMap(({ node, lanes = [] }) => lanes.map((lane) => ({ ...lane, node })));
  return lanes.sort((a, b) => urgency(b) - urgency(a));
}

function headline(results: Result[], since: string): string {
  const stuck = lanesOf(results).filter(({ needs }) => needs.length > 0).length;
  const failed = results.filter(({ error }) => error).length;
  const waiting = [];
  if (stuck > 0) waiting.push(counted(stuck, "lane"));
  if (failed > 0) waiting.push(counted(failed, "node"));
  const verb = stuck + failed > 1 ? "need" : "needs";
  return `Since ${minuteText(since)}: ${waiting.join(" and ") || "nothing"} ${verb} you.`;
}

function laneLines(fleet: Fleet | undefined, lanes: Lane[]): string[] {
  const troubleLines = (lane: Lane): string[] =>
    troublesOf(lane).map((said) =>
      hanging("  ", fromNodes(fleet, [lane.node], said, lane.lane), { style: said.open ? "red" : undefined, indent: 4 })
    );
  const row = (lane: Lane): Cell[] => [
    clip(lane.node, 14),
    laneName(lane),
    clip(lane.lane, 10),
    `${lane.rounds}`,
    `${lane.clears}`,
    sizeText(lane.peak),
    nowText(lane),
    costText(lane),
    lane.handoff ?? "-",
  ];
  const asCard = (lane: Lane): string => {
    const handoff = lane.handoff === null ? "" : clip(plain(lane.handoff), columns() - 2);
    return card(`${laneTitle(lane.node, lane)} · ${nowText(lane)}`, [{ facts: figuresOf(lane) }, [handoff, "dim"]]);
  };
  const lines = table(HEAD, lanes.map(row), { clipLast: true });
  const body = lanes.flatMap((lane, index) => [lines?.[index + 1] ?? asCard(lane), ...troubleLines(lane)]);
  return lines && lanes.length > 0 ? [lines[0] ?? "", ...body] : body;
}

function printReport(fleet: Fleet | undefined, results: Result[], since: string): void {
  print(hanging("", headline(results, since), { style: "bold" }));
  for (const lane of lanesOf(results).filter(({ needsYou }) => needsYou)) {
    print(hanging("", `${laneTitle(lane.node, lane)} needs you: ${lane.needsYou}`, { indent: 2, style: "red" }));
  }
  printFailures(fleet, results);
  printLines(laneLines(fleet, lanesOf(results)));
  printLines(gapsOf(results).map((gap) => hanging("", gap, { style: "dim" })));
}

/** The report as a message, which holds no text of a handoff. */
function messageText(fleet: Fleet | undefined, results: Result[], since: string): string {
  const from = (node: string, said: Sentence, lane?: string): string =>
    aimed(said, { ...aimAt(fleet, [node], lane), program: undefined });
  const failures = results.flatMap(({ node, error, fix }) =>
    error ? `${node}: ${from(node, { text: error, fix })}` : []
  );
  const lanes = lanesOf(results).flatMap((lane) => [
    `${laneTitle(lane.node, lane)}: ${[...figuresOf(lane), `now ${nowText(lane)}`].join(", ")}`,
    ...troublesOf(lane).map((said) => `  ${from(lane.node, said, lane.lane)}`),
  ]);
  return [headline(results, since), ...failures, ...lanes, ...gapsOf(results)].join("\n");
}

/** Each target gets one message, from the first node that has it. Gives the number of targets, and what failed. */
async function notify(fleet: Fleet | undefined, results: Result[], text: string) {
  const taken = new Set<string>();
  const sending = results.map(async (result) => {
    const targetIds = [...new Set(result.targetIds)].filter((id) => !taken.has(id));
    for (const id of targetIds) taken.add(id);
    if (targetIds.length === 0) return [];
    const [sent] = await runOn(only(fleet, [result]), task, { text, targetIds });
    const problems = sent?.error ? [failureOf(fleet, sent)] : sent?.problems ?? [];
    return problems.map((problem) => `${result.node}: ${problem}`);
  });
  const problems = (await Promise.all(sending)).flat();
  if (taken.size === 0) {
    const said = sentence("It was not sent, as no target takes the event report.", ours("Run", "notify", "add"));
    problems.push(fromNodes(fleet, results.map(({ node }) => node), said));
  }
  return { targets: taken.size, problems };
}

/** `next-cycle report`. */
export const command = nodeVerb({
  about: "Sum up the night, with what needs you first",
  flags: {
    [SINCE_FLAG]: "Begin at this time, such as 24h or 2026-12-25T22:00 (12h)",
    notify: "Also send it to each target that takes reports",
  },
  examples: ["report", "report --since 24h --notify"],
  task,
  usualFleet: hubFleet,
  async ask(call, fleet) {
    const sinceMs = parseSince(call.value("since") ?? "12h");
    const since = new Date(sinceMs).toISOString();
    const results = await runOn(fleet, task, { since: sinceMs });
    const sent = call.flag("notify") ? await notify(fleet, results, messageText(fleet, results, since)) : undefined;
    return { ok: !sent?.problems.length, since, nodes: results.map(({ targetIds: _, ...node }) => node), sent };
  },
  print({ nodes, since, sent }, fleet) {
    printReport(fleet, nodes, since);
    printLines(sent?.problems.map((text) => hanging("", text, { style: "red", indent: 2 })) ?? []);
    if (sent?.problems.length === 0) print(`It was sent to ${counted(sent.targets, "target")}.`);
  },
});
