import process from "node:process";
import { durationText, readingText } from "../../base/format.ts";
import { sleep, stat } from "../../base/runtime.ts";
import { type LaneStatus, status } from "../../cycle/lane_status.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { recordPath } from "../../setup/record.ts";
import { type Call, type Command, type Job, JSON_FLAG } from "../command.ts";
import { allAnswered, type Fleet, fleetOf, fromNodes, NODE_FLAGS, startOn } from "../fleet.ts";
import { card, type Cell, counted, laneTitle, projectName, table } from "../layout.ts";
import { isTerminal, onOutputClosed, print, printJson, type Style } from "../terminal.ts";
import { clip } from "../wrap.ts";

interface Answer {
  installed: boolean;
  lanes: LaneStatus[];
}
type Result = NodeResult<Answer>;

const HEAD = ["NODE", "LANE", "PROJECT", "CONTEXT", "RECENT", "HANDOFF", "WAKE", "DRIVER", "24H", "WAITING"];
const BAR_CELLS = 6;

const job: Job<object, Answer> = {
  verb: "status",
  copy: "installed",
  writesLanes: true,
  run: async (dirs) => ({ installed: stat(recordPath(dirs)) !== undefined, lanes: await status(dirs) }),
};

/** A node with no install has no lanes, which for this verb is no failure. */
async function ask(fleet: Fleet | undefined): Promise<Result[]> {
  const results = await Promise.all(startOn(fleet, job, {}));
  return results.map((result) =>
    result.errorCode === "not-installed" ? { node: result.node, installed: false, lanes: [] } : result
  );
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

function waiting(fleet: Fleet | undefined, node: string, { waitingFor, lane, stuck }: LaneStatus): Cell {
  return [fromNodes(fleet, [node], waitingFor, lane), stuck ? "red" : undefined];
}

function whyNoLanes(fleet: Fleet | undefined, { node, error, installed }: Result): Cell {
  if (error) return [fromNodes(fleet, [node], error), "red"];
  if (installed) return ["No live lanes.", "dim"];
  return [fromNodes(fleet, [node], "No live lanes: next-cycle is not installed. Run `next-cycle install`."), "dim"];
}

function rowsOf(fleet: Fleet | undefined, result: Result): Cell[][] {
  const { node, lanes = [] } = result;
  const name = clip(node, 14);
  if (lanes.length === 0) return [[name, ...HEAD.slice(2).map(() => ""), whyNoLanes(fleet, result)]];
  return lanes.map((lane) => [
    name,
    clip(lane.lane, 10),
    projectName(lane.project),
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
  if (driver) facts.push(driver);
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
  return (table(HEAD, rows) ?? results.flatMap((result) => cardsOf(fleet, result))).join("\n");
}

function isOk(results: Result[]): boolean {
  return allAnswered(results) && !results.some(({ lanes }) => lanes?.some(({ phase }) => phase === "crashed"));
}

async function watch(fleet: Fleet | undefined, json: boolean): Promise<never> {
  onOutputClosed(() => process.exit());
  const eraseScreen = isTerminal ? "\x1b[H\x1b[J" : "";
  while (true) {
    const nodes = await ask(fleet);
    print(json ? JSON.stringify({ ok: isOk(nodes), nodes }) : `${eraseScreen}${render(fleet, nodes)}\n`);
    await sleep(fleet ? 5000 : 1000);
  }
}

async function run(call: Call): Promise<number> {
  const fleet = await fleetOf(call);
  if (call.flag("watch")) return watch(fleet, call.flag("json"));
  const nodes = await ask(fleet);
  if (call.flag("json")) printJson({ ok: isOk(nodes), nodes });
  else print(render(fleet, nodes));
  return isOk(nodes) ? 0 : 1;
}

/** `next-cycle status`. */
export const command: Command = {
  about: "Show each live lane, and what it waits for",
  flags: { ...NODE_FLAGS, watch: "Refresh until interrupted", ...JSON_FLAG },
  examples: ["status", "status --nodes all --watch"],
  job,
  run,
};
