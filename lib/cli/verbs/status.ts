/** `status`: a row or a card for each lane. */
import process from "node:process";
import { sleep, stat } from "../../core/runtime.ts";
import { counted, durationText, readingText } from "../../base/format.ts";
import { type Dirs, recordPath } from "../../base/paths.ts";
import { REINSTALL, SEE_LOG, sentence } from "../../base/remedy.ts";
import { backlogOf, backlogText } from "../../state/outbox.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { advised, failureText } from "../advice.ts";
import { type Fleet, lanesIn, startOn } from "../fleet.ts";
import { type LaneStatus, lanesWithStatus } from "../lane_status.ts";
import { card, type Cell, laneName, laneTitle, table } from "../layout.ts";
import { isOk, nodeVerb } from "../node_verb.ts";
import { isTerminal, onOutputClosed, printJson, printLines, printWrapped, type Style } from "../terminal.ts";
import { clip } from "../wrap.ts";

type Result = NodeResult<ReturnType<typeof task>>;
type Row = LaneStatus & { node: string };

const HEAD = ["NODE", "LANE", "PROJECT", "CONTEXT", "RECENT", "HANDOFF", "WAKE", "DRIVER", "24H", "WAITING"];
const BAR_CELLS = 6;

function task(dirs: Dirs) {
  const lanes = lanesWithStatus(dirs).map(({ row }) => row);
  return { installed: stat(recordPath(dirs)) !== undefined, lanes, backlog: backlogOf(dirs) };
}

function hasCrash(nodes: Result[]): boolean {
  return lanesIn(nodes).some(({ phase }) => phase === "crashed");
}

/** A node with no install has no lanes, which for this verb is no failure. A crashed lane is one. */
async function look(fleet: Fleet): Promise<{ ok: boolean; nodes: Result[] }> {
  const nodes = (await Promise.all(startOn(fleet, task, {}))).map((result) =>
    result.errorCode === "not-installed" ? { node: result.node, installed: false, lanes: [] } : result
  );
  return { ok: !hasCrash(nodes), nodes };
}

/** The figures, after a bar that is full at the threshold. */
function context({ tokens, window, windowSource, threshold }: Row): [string, Style?] {
  if (tokens === null || window === null) return ["-"];
  const share = tokens / (threshold ?? window);
  const bar = "█".repeat(Math.min(BAR_CELLS, Math.floor(share * BAR_CELLS))).padEnd(BAR_CELLS, "░");
  const text = readingText({ tokens, window, windowSource: windowSource ?? "event" });
  return [`${bar} ${text}`, share >= 1 ? "yellow" : undefined];
}

function sparkline({ history }: Row): string {
  return history.slice(-12).map((share) => "▁▂▃▄▅▆▇█"[Math.min(7, Math.floor(share * 7))]).join("") || "-";
}

function timeText(seconds: number | null): string {
  return seconds === null ? "-" : durationText(seconds * 1000);
}

function waiting(fleet: Fleet, row: Row): Cell {
  const { sentences, stuck, needsYou, queued, stopIn } = row;
  const texts = [
    needsYou && `It needs you: "${needsYou}"`,
    ...sentences.map((said) => advised(fleet, row, said)),
    queued.length > 0 && `These jobs wait: ${queued.map((text) => `"${text}"`).join(", ")}.`,
    stopIn !== null && `It stops ${stopIn > 0 ? `in ${timeText(stopIn)}` : "as soon as it can"}.`,
  ];
  return [texts.filter(Boolean).join(" "), stuck ? "red" : undefined];
}

function whyNoLanes(fleet: Fleet, result: Result): Cell {
  if (result.error) return [failureText(fleet, result), "red"];
  if (result.installed) return ["No lane is live.", "dim"];
  return [advised(fleet, result, sentence("No lane is live, and next-cycle is not installed.", REINSTALL)), "dim"];
}

function rowsOf(fleet: Fleet, result: Result): Cell[][] {
  const node = clip(result.node, 14);
  if (!result.lanes?.length) return [[node, ...HEAD.slice(2).map(() => ""), whyNoLanes(fleet, result)]];
  return lanesIn([result]).map((row) => {
    const times = [timeText(row.handoffAge), (row.nextWakeIn ?? 0) < 0 ? "due" : timeText(row.nextWakeIn)];
    const figures = [context(row), sparkline(row), ...times, row.driver ?? "-", `${row.clearsLastDay}`];
    return [node, clip(row.lane, 10), laneName(row), ...figures, waiting(fleet, row)];
  });
}

/** A card has no headings, so what a table has in columns is said in sentences. */
function cardOf(fleet: Fleet, row: Row): string {
  const { handoffAge, nextWakeIn } = row;
  const [figures, style] = context(row);
  const facts = [
    nextWakeIn !== null && `The next round is ${nextWakeIn < 0 ? "due" : `in ${timeText(nextWakeIn)}`}.`,
    handoffAge !== null && `The handoff is ${timeText(handoffAge)} old.`,
    `It has had ${counted(row.clearsLastDay, "clear")} in 24 hours.`,
  ];
  const size: Cell = row.tokens === null ? "" : [`${figures} ${sparkline(row)}`, style];
  return card(laneTitle(row), [size, waiting(fleet, row), facts.filter(Boolean).join(" ")]);
}

function printStatus(fleet: Fleet, results: Result[]): void {
  const cardsOf = (result: Result): string[] =>
    result.lanes?.length
      ? lanesIn([result]).map((row) => cardOf(fleet, row))
      : [card(result.node, [whyNoLanes(fleet, result)])];
  printLines(table(HEAD, results.flatMap((result) => rowsOf(fleet, result))) ?? results.flatMap(cardsOf));
  for (const { node, backlog } of results) {
    if (backlog) printWrapped(`${node}: ${advised(fleet, { node }, sentence(backlogText(backlog), SEE_LOG))}`, "red");
  }
}

async function watch(fleet: Fleet, json: boolean): Promise<never> {
  onOutputClosed(() => process.exit());
  while (true) {
    const found = await look(fleet);
    if (json) printJson({ ...found, ok: isOk(found) }, 0);
    else {
      process.stdout.write(isTerminal ? "\x1b[H\x1b[J" : "\n");
      printStatus(fleet, found.nodes);
    }
    await sleep(fleet.reach === "here" ? 1000 : 5000);
  }
}

export const status = nodeVerb({
  about: "Show each live lane, and what it waits for",
  flags: { watch: "Refresh it until you press Ctrl-C" },
  examples: ["status", "status --watch", "status --nodes local"],
  task,
  coversHub: () => true,
  exitCode: ({ nodes }) => Number(hasCrash(nodes) || !isOk({ nodes })),
  ask: (call, fleet) => call.flag("watch") ? watch(fleet, call.flag("json")) : look(fleet),
  print: ({ nodes }, fleet) => printStatus(fleet, nodes),
});
