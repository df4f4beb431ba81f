import { basename } from "node:path";
import { durationText, readingText } from "../base/format.ts";
import { sleep } from "../base/runtime.ts";
import type { NodeResult } from "../remote/jobs.ts";
import type { LaneStatus } from "../cycle/lane_status.ts";
import { onNodes } from "./nodes.ts";
import { type Cell, clip, isTerminal, plain, print, printJson, table } from "./terminal.ts";
import type { Call } from "./verbs.ts";

const HEAD = ["NODE", "LANE", "PROJECT", "CONTEXT", "RECENT", "HANDOFF", "WAKE", "DRIVER", "24H", "WAITING"];

/** A bar that is full at the threshold, and the figures. */
function context({ tokens, window, windowSource, threshold }: LaneStatus): Cell {
  if (tokens === null || window === null) return "-";
  const share = tokens / (threshold ?? window);
  const bar = "█".repeat(Math.min(6, Math.floor(share * 6))).padEnd(6, "░");
  const text = readingText({ tokens, window, windowSource: windowSource === "guess" ? "guess" : "event" });
  return [`${bar} ${text}`, share >= 1 ? "yellow" : undefined];
}

function sparkline(history: number[]): string {
  return history.slice(-12).map((share) => "▁▂▃▄▅▆▇█"[Math.min(7, Math.floor(share * 7))]).join("") || "-";
}

function rowsOf({ node, error, installed, lanes = [] }: NodeResult<"status">): Cell[][] {
  const name = clip(plain(node), 14);
  if (lanes.length === 0) {
    const text = error ?? (installed ? "No live lanes." : "No live lanes: next-cycle is not installed.");
    return [[name, ...HEAD.slice(2).map(() => ""), [text, error ? "red" : "dim"]]];
  }
  return lanes.map((lane) => [
    name,
    clip(lane.lane, 10),
    clip(plain(basename(lane.project)), 14),
    context(lane),
    sparkline(lane.history),
    lane.handoffAge === null ? "-" : durationText(lane.handoffAge * 1000),
    lane.nextWakeIn === null ? "-" : lane.nextWakeIn < 0 ? "due" : durationText(lane.nextWakeIn * 1000),
    lane.driver ?? "-",
    `${lane.clearsLastDay}`,
    [lane.waitingFor, lane.stuck ? "red" : undefined],
  ]);
}

export async function status(call: Call): Promise<number> {
  const watch = call.flag("watch");
  while (true) {
    const nodes = await onNodes(call, { verb: "status", options: {} });
    const ok = nodes.every(({ error }) => !error);
    if (call.flag("json")) watch ? print(JSON.stringify({ ok, nodes })) : printJson({ ok, nodes });
    else print(`${watch && isTerminal ? "\x1b[H\x1b[J" : ""}${table(HEAD, nodes.flatMap(rowsOf))}${watch ? "\n" : ""}`);
    if (!watch) return ok ? 0 : 1;
    await sleep(call.value("nodes") ? 5000 : 1000);
  }
}
