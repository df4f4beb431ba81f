import process from "node:process";
import { sleep, stat } from "../../core/runtime.ts";
import { counted, durationText, readingText } from "../../base/format.ts";
import { recordPath } from "../../base/paths.ts";
import { ours, REINSTALL, sentence } from "../../base/remedy.ts";
import { type Backlog, backlogOf, backlogText } from "../../state/outbox.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import type { NodeTask } from "../command.ts";
import { failureOf, type Fleet, fromNodes, hubFleet, startOn } from "../fleet.ts";
import { type LaneStatus, lanesWithStatus } from "../lane_status.ts";
import { card, type Cell, laneName, laneTitle, table } from "../layout.ts";
import { isOk, nodeVerb } from "../node_verb.ts";
import { hanging, isTerminal, onOutputClosed, print, printJson, type Style } from "../terminal.ts";
import { clip } from "../wrap.ts";

interface Answer {
  installed: boolean;
  lanes: LaneStatus[];
  backlog: Backlog | null;
}
type Result = NodeResult<Answer>;

const HEAD = ["NODE", "LANE", "PROJECT", "CONTEXT", "RECENT", "HANDOFF", "WAKE", "DRIVER", "24H", "WAITING"];
const BAR_CELLS = 6;

const task: NodeTask<object, Answer> = {
  verb: "status",
  copy: "installed",
  run: (dirs) => ({
    installed: stat(recordPath(dirs)) !== undefined,
    lanes: lanesWithStatus(dirs).map(({ row }) => row),
    backlog: backlogOf(dirs),
  }),
};

/** A node with no install has no lanes, which for this verb is no failure. A crashed lane is one. */
async function look(fleet: Fleet | undefined): Promise<{ ok: boolean; nodes: Result[] }> {
  const nodes = (await Promise.all(startOn(fleet, task, {}))).map((result) =>
    result.errorCode === "not-installed" ? { node: result.node, installed: false, lanes: [] } : result
  );
  return { ok: !hasCrash(nodes), nodes };
}

function hasCrash(nodes: Result[]): boolean {
  return nodes.some(({ lanes }) => lanes?.some(({ phase }) => phase === "crashed"));
}

/** The figures, after a bar that is full at the threshold. */
function context({ tokens, window, windowSource, threshold }: LaneStatus): [string, Style?] {
  if (tokens === null || window === null) return ["-"];
  const share = tokens / (threshold ?? window);
  const bar = "█".repeat(Math.min(BAR_CELLS, Math.floor(share * BAR_CELLS))).padEnd(BAR_CELLS, "░");
  const text = readingText({ tokens, window, windowSource: windowSource === "guess" ? "guess" : "event" });
  return [`${bar} ${text}`, share >= 1 ? "yellow" : undefined];
}

function sparkline(history: number[]): string {
  return history.slice(-12).map((share) => "▁▂▃▄▅▆▇█"[Math.min(7, Math.floor(share * 7))]).join("") || "-";
}

function timeText(seconds: number | null): string {
  if (seconds === null) return "-";
  return seconds < 0 ? "due" : durationText(seconds * 1000);
}

function waiting(fleet: Fleet | undefined, node: string, row: LaneStatus): Cell {
  const { sentences, lane, stuck, needsYou, queued, stopIn } = row;
  const texts = [
    needsYou && `It needs you: "${needsYou}"`,
    ...sentences.map((said) => fromNodes(fleet, [node], said, lane)),
    queued.length > 0 && `These jobs wait: ${queued.map((text) => `"${text}"`).join(", ")}.`,
    stopIn !== null && `It stops ${stopIn > 0 ? `in ${timeText(stopIn)}` : "as soon as it can"}.`,
  ];
  return [texts.filter(Boolean).join(" "), stuck ? "red" : undefined];
}

function whyNoLanes(fleet: Fleet | undefined, result: Result): Cell {
  if (result.error) return [failureOf(fleet, result), "red"];
  if (result.installed) return ["No lane is live.", "dim"];
  return [
    fromNodes(fleet, [result.node], sentence("No lane is live, and next-cycle is not installed.", REINSTALL)),
    "dim",
  ];
}

function rowsOf(fleet: Fleet | undefined, result: Result): Cell[][] {
  const { node, lanes = [] } = result;
  const name = clip(node, 14);
  if (lanes.length === 0) return [[name, ...HEAD.slice(2).map(() => ""), whyNoLanes(fleet, result)]];
  return lanes.map((lane) => [
    name,
    clip(lane.lane, 10),
    laneName(lane),
    context(lane),
    sparkline(lane.history),
    timeText(lane.handoffAge && Math.max(0, lane.handoffAge)),
    timeText(lane.nextWakeIn),
    lane.driver ?? "-",
    `${lane.clearsLastDay}`,
    waiting(fleet, node, lane),
  ]);
}

function factsOf({ handoffAge, nextWakeIn, driver, clearsLastDay }: LaneStatus): string[] {
  const facts = [];
  if (nextWakeIn !== null) facts.push(nextWakeIn < 0 ? "wake due" : `wake in ${timeText(nextWakeIn)}`);
  if (handoffAge !== null) facts.push(`handoff ${durationText(handoffAge * 1000)} old`);
  if (driver) facts.push(`driver ${driver}`);
  return [...facts, `${counted(clearsLastDay, "clear")} in 24 h`];
}

function cardsOf(fleet: Fleet | undefined, result: Result): string[] {
  const { node, lanes = [] } = result;
  if (lanes.length === 0) return [card(node, [whyNoLanes(fleet, result)])];
  return lanes.map((lane) => {
    const [figures, style] = context(lane);
    const size: Cell = lane.tokens === null ? "" : [`${figures} ${sparkline(lane.history)}`, style];
    return card(laneTitle(node, lane), [size, { facts: factsOf(lane) }, waiting(fleet, node, lane)]);
  });
}

function render(fleet: Fleet | undefined, results: Result[]): string {
  const rows = results.flatMap((result) => rowsOf(fleet, result));
  const backlogs = results.flatMap(({ node, backlog }) => {
    if (!backlog) return [];
    const said = fromNodes(fleet, [node], sentence(backlogText(backlog), ours("To see why, run", "log")));
    return hanging("", `${node}: ${said}`, { indent: 2, style: "red" });
  });
  return [...table(HEAD, rows) ?? results.flatMap((result) => cardsOf(fleet, result)), ...backlogs].join("\n");
}

async function watch(fleet: Fleet | undefined, json: boolean): Promise<never> {
  onOutputClosed(() => process.exit());
  const eraseScreen = isTerminal ? "\x1b[H\x1b[J" : "";
  while (true) {
    const found = await look(fleet);
    if (json) printJson({ ...found, ok: isOk(found) }, 0);
    else print(`${eraseScreen}${render(fleet, found.nodes)}\n`);
    await sleep(fleet ? 5000 : 1000);
  }
}

/** `next-cycle status`. */
export const command = nodeVerb({
  about: "Show each live lane, and what it waits for",
  flags: { watch: "Refresh it until you press Ctrl-C" },
  examples: ["status", "status --watch", "status --nodes local"],
  task,
  usualFleet: hubFleet,
  exitCode: ({ nodes }) => Number(hasCrash(nodes) || nodes.some(({ error }) => error)),
  ask: (call, fleet) => call.flag("watch") ? watch(fleet, call.flag("json")) : look(fleet),
  print: ({ nodes }, fleet) => print(render(fleet, nodes)),
});
