/** `report`: the night of all nodes, for a terminal and as a message. */
import { counted } from "../../base/format.ts";
import type { Dirs } from "../../base/paths.ts";
import { aimed, ours, type Sentence, sentence } from "../../base/remedy.ts";
import { messageOfVerb, nodeName, readTargets } from "../../notify/message.ts";
import { sendMessage } from "../../notify/send.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { advised, aimAt, failureText, printFailures } from "../advice.ts";
import { type Fleet, lanesIn, only, runOn } from "../fleet.ts";
import { card, type Cell, factLines, laneName, laneTitle, minuteText, parseSince, table } from "../layout.ts";
import { costText, figuresOf, gapsOf, nowText, sizeText, troublesOf } from "../night/describe.ts";
import { type LaneNight, type Night, readNight } from "../night/read_night.ts";
import { nodeVerb } from "../node_verb.ts";
import { columns, hanging, plain, print, printWrapped } from "../terminal.ts";
import { clip } from "../wrap.ts";

/** A node either sums up its night, or sends the sum of all nodes to some of its targets. */
type Options = { since: number } | { text: string; targetIds: string[] };
type Answer = Partial<Night> & { targetIds?: string[]; problems?: string[] };
type Result = NodeResult<Answer>;
type Row = LaneNight & { node: string };

const HEAD = ["NODE", "PROJECT", "LANE", "ROUNDS", "CLEARS", "PEAK", "NOW", "COST", "HANDOFF (FIRST LINE)"];

async function task(dirs: Dirs, options: Options): Promise<Answer> {
  // A target that takes only readings or heartbeats is a program that expects nothing else.
  const targets = readTargets(dirs).filter(({ target }) => target?.events.includes("report"));
  if ("since" in options) return { ...readNight(dirs, options.since), targetIds: targets.map(({ id }) => id) };

  const message = messageOfVerb(nodeName(dirs), "summary", "report", options.text);
  const sending = options.targetIds.map(async (id) => {
    const target = targets.find((stored) => stored.id === id)?.target;
    const problem = target ? await sendMessage(target, message, { tries: 2 }) : "it has been removed";
    return problem ? [`Target ${id}: ${problem}.`] : [];
  });
  return { problems: (await Promise.all(sending)).flat() };
}

/** The lanes of all nodes: those that need the user, then those that had trouble, then the rest. */
function rowsOf(results: Result[]): Row[] {
  const urgency = (row: Row): number => row.needs.length > 0 ? 2 : Math.min(1, troublesOf(row).length);
  return lanesIn(results).sort((a, b) => urgency(b) - urgency(a));
}

function headline(results: Result[], since: string): string {
  const stuck = rowsOf(results).filter(({ needs }) => needs.length > 0).length;
  const failed = results.filter(({ error }) => error).length;
  const waiting = [stuck > 0 && counted(stuck, "lane"), failed > 0 && counted(failed, "node")].filter(Boolean);
  return `Since ${minuteText(since)}: ${waiting.join(" and ") || "nothing"} ${
    stuck + failed > 1 ? "need" : "needs"
  } you.`;
}

function cellsOf(row: Row): Cell[] {
  const figures = [`${row.rounds}`, `${row.clears}`, sizeText(row.peak), nowText(row), costText(row)];
  return [clip(row.node, 14), laneName(row), clip(row.lane, 10), ...figures, row.handoff ?? "-"];
}

function cardOf(row: Row): string {
  const handoff = clip(plain(row.handoff ?? ""), columns() - 2);
  return card(`${laneTitle(row)} · ${nowText(row)}`, [...factLines(figuresOf(row)), [handoff, "dim"]]);
}

function printReport(fleet: Fleet, results: Result[], since: string): void {
  const rows = rowsOf(results);
  printWrapped(headline(results, since), "bold");
  for (const row of rows) if (row.needsYou) printWrapped(`${laneTitle(row)} needs you: ${row.needsYou}`, "red");
  printFailures(fleet, results);
  const [head, ...lines] = table(HEAD, rows.map(cellsOf), { clipLast: true }) ?? [];
  if (head && rows.length > 0) print(head);
  for (const [index, row] of rows.entries()) {
    print(lines[index] ?? cardOf(row));
    for (const said of troublesOf(row)) {
      print(hanging("  ", advised(fleet, row, said), { style: said.open ? "red" : undefined, indent: 4 }));
    }
  }
  for (const gap of gapsOf(results)) printWrapped(gap, "dim");
}

/** The report as a message. It holds no text of a handoff, and no path of this machine's next-cycle. */
function messageText(fleet: Fleet, results: Result[], since: string): string {
  const from = (node: string, said: Sentence, lane?: string): string =>
    aimed(said, { ...aimAt(fleet, [node], lane), program: undefined });
  const failures = results.flatMap(({ node, error: text, fix }) => text ? `${node}: ${from(node, { text, fix })}` : []);
  const lanes = rowsOf(results).flatMap((row) => [
    `${laneTitle(row)}: ${[...figuresOf(row), `now ${nowText(row)}`].join(", ")}`,
    ...troublesOf(row).map((said) => `  ${from(row.node, said, row.lane)}`),
  ]);
  return [headline(results, since), ...failures, ...lanes, ...gapsOf(results)].join("\n");
}

/** Each target gets one message, from the first node that has it. Gives the number of targets, and what failed. */
async function sendReport(fleet: Fleet, results: Result[], text: string) {
  const taken = new Set<string>();
  const sending = results.map(async (result) => {
    const targetIds = [...new Set(result.targetIds)].filter((id) => !taken.has(id));
    for (const id of targetIds) taken.add(id);
    const [sent] = targetIds.length > 0 ? await runOn(only(fleet, [result]), task, { text, targetIds }) : [];
    const problems = sent?.error ? [failureText(fleet, sent)] : sent?.problems ?? [];
    return problems.map((problem) => `${result.node}: ${problem}`);
  });
  const problems = (await Promise.all(sending)).flat();
  const unsent = sentence("It was not sent, as no target takes the event report.", ours("Run", "notify", "add"));
  return { targets: taken.size, problems: taken.size > 0 ? problems : [aimed(unsent, aimAt(fleet, fleet.nodes))] };
}

export const report = nodeVerb({
  about: "Sum up the night, with what needs you first",
  flags: {
    "since TIME": "Begin at this time, such as 24h or 2026-12-25T22:00 (12h)",
    notify: "Also send it to each target that takes reports",
  },
  examples: ["report", "report --since 24h --notify"],
  task,
  coversHub: () => true,
  async ask(call, fleet) {
    const since = new Date(parseSince(call.value("since") ?? "12h")).toISOString();
    const results = await runOn(fleet, task, { since: Date.parse(since) });
    const sent = call.flag("notify") ? await sendReport(fleet, results, messageText(fleet, results, since)) : undefined;
    return { ok: !sent?.problems.length, since, nodes: results.map(({ targetIds: _, ...node }) => node), sent };
  },
  print({ nodes, since, sent }, fleet) {
    printReport(fleet, nodes, since);
    for (const problem of sent?.problems ?? []) printWrapped(problem, "red");
    if (sent?.problems.length === 0) print(`It was sent to ${counted(sent.targets, "target")}.`);
  },
});
