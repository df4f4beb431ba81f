import type { Dirs } from "../../base/paths.ts";
import { aimRemedies } from "../../base/remedy.ts";
import { messageOfVerb } from "../../cycle/notify/message.ts";
import { type StoredTarget, storedTargets } from "../../cycle/notify/stored_targets.ts";
import { send } from "../../cycle/send.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { nodeName } from "../../setup/record.ts";
import { type Call, type Command, type Job, JSON_FLAG } from "../command.ts";
import {
  allAnswered,
  failureRows,
  type Fleet,
  fleetOf,
  fromNodes,
  NODE_FLAGS,
  nodeFlagsOf,
  only,
  runOn,
} from "../fleet.ts";
import { card, type Cell, counted, laneTitle, projectName, table } from "../layout.ts";
import { figuresOf, gapsOf, nowText, sizeText, troublesOf } from "../night/describe.ts";
import { type LaneNight, type Night, readNight } from "../night/read_night.ts";
import { columns, hanging, plain, print, printJson, printLines } from "../terminal.ts";
import { minuteText, parseSince, SINCE_FLAG } from "../times.ts";
import { clip } from "../wrap.ts";

/** A node either sums up its night, or sends the sum of all nodes to some of its targets. */
type Options = { since: number } | { text: string; targetIds: string[] };
type Answer = Partial<Night> & { targetIds?: string[]; problems?: string[] };
type Result = NodeResult<Answer>;
type Lane = LaneNight & { node: string };

const HEAD = ["NODE", "PROJECT", "LANE", "ROUNDS", "CLEARS", "PEAK", "NOW", "HANDOFF (FIRST LINE)"];

/** A target that takes only readings or heartbeats is a program that expects nothing else. */
async function reportTargets(dirs: Dirs): Promise<StoredTarget[]> {
  return (await storedTargets(dirs)).filter(({ target }) => target?.events.includes("report"));
}

async function sendFromNode(dirs: Dirs, text: string, targetIds: string[]): Promise<string[]> {
  const message = messageOfVerb(nodeName(dirs), "summary", "report", text);
  const targets = await reportTargets(dirs);
  const problems = await Promise.all(targetIds.map(async (id) => {
    const target = targets.find((stored) => stored.id === id)?.target;
    const problem = target ? await send(target, message, { tries: 2 }) : "it has been removed";
    return problem ? [`Target ${id}: ${problem}.`] : [];
  }));
  return problems.flat();
}

async function runOnNode(dirs: Dirs, options: Options): Promise<Answer> {
  if ("text" in options) return { problems: await sendFromNode(dirs, options.text, options.targetIds) };
  // A damaged config.json shows in the lanes, and must not cost the counts.
  const targets = await reportTargets(dirs).catch(() => []);
  return { ...await readNight(dirs, options.since), targetIds: targets.map(({ id }) => id) };
}

const job: Job<Options, Answer> = { verb: "report", copy: "installed", writesLanes: true, run: runOnNode };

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
    troublesOf(lane).map(({ text, open }) =>
      hanging("  ", fromNodes(fleet, [lane.node], text, lane.lane), { style: open ? "red" : undefined, indent: 4 })
    );
  const row = (lane: Lane): Cell[] => [
    clip(lane.node, 14),
    projectName(lane.project),
    clip(lane.lane, 10),
    `${lane.rounds}`,
    `${lane.clears}`,
    sizeText(lane.peak),
    nowText(lane),
    lane.handoff ?? "-",
  ];
  const asCard = (lane: Lane): string => {
    const handoff = lane.handoff === null ? "" : clip(plain(lane.handoff), columns() - 2);
    return card(laneTitle(lane.node, lane), [{ facts: figuresOf(lane) }, [handoff, "dim"]]);
  };
  const lines = table(HEAD, lanes.map(row), { clipLast: true });
  const body = lanes.flatMap((lane, index) => [lines?.[index + 1] ?? asCard(lane), ...troubleLines(lane)]);
  return lines && lanes.length > 0 ? [lines[0] ?? "", ...body] : body;
}

function printReport(fleet: Fleet | undefined, results: Result[], since: string): void {
  print(hanging("", headline(results, since), { style: "bold" }));
  printLines(failureRows(fleet, results));
  printLines(laneLines(fleet, lanesOf(results)));
  printLines(gapsOf(results).map((gap) => hanging("", gap, { style: "dim" })));
}

/** The report as a message, which holds no text of a handoff. */
function messageText(fleet: Fleet | undefined, results: Result[], since: string): string {
  const aimed = (node: string, text: string, lane?: string): string =>
    aimRemedies(text, { nodeFlags: nodeFlagsOf(fleet, [node]), lane });
  const failures = results.flatMap(({ node, error }) => error ? `${node}: ${aimed(node, error)}` : []);
  const lanes = lanesOf(results).flatMap((lane) => [
    `${laneTitle(lane.node, lane)}: ${figuresOf(lane).join(", ")}`,
    ...troublesOf(lane).map(({ text }) => `  ${aimed(lane.node, text, lane.lane)}`),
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
    const [sent] = await runOn(only(fleet, [result]), job, { text, targetIds });
    const problems = sent?.error ? [sent.error] : sent?.problems ?? [];
    return problems.map((problem) => `${result.node}: ${fromNodes(fleet, [result.node], problem)}`);
  });
  const problems = (await Promise.all(sending)).flat();
  if (taken.size === 0) {
    const text = "It was not sent, as no target takes the event report. Run `next-cycle notify add`.";
    problems.push(fromNodes(fleet, results.map(({ node }) => node), text));
  }
  return { targets: taken.size, problems };
}

async function run(call: Call): Promise<number> {
  const sinceMs = await parseSince(call.value("since") ?? "12h");
  const since = new Date(sinceMs).toISOString();
  const fleet = await fleetOf(call);
  const results = await runOn(fleet, job, { since: sinceMs });
  if (!call.flag("json")) printReport(fleet, results, since);
  const sent = call.flag("notify") ? await notify(fleet, results, messageText(fleet, results, since)) : undefined;
  const ok = allAnswered(results) && !sent?.problems.length;
  if (call.flag("json")) {
    printJson({ ok, since, nodes: results.map((node) => ({ ...node, targetIds: undefined })), sent });
  } else if (sent?.problems.length) {
    printLines(sent.problems.map((text) => hanging("", text, { style: "red", indent: 2 })));
  } else if (sent) print(`Sent to ${counted(sent.targets, "target")}.`);
  return ok ? 0 : 1;
}

/** `next-cycle report`. */
export const command: Command = {
  about: "Sum up the night, with what needs you first",
  flags: {
    [SINCE_FLAG]: "From then on: 12h, the default, or 2026-12-25T22:00",
    notify: "Send it too, once to each target that takes reports",
    ...NODE_FLAGS,
    ...JSON_FLAG,
  },
  examples: ["report --nodes all", "report --since 24h --notify"],
  job,
  run,
};
