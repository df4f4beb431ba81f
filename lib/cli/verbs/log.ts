/** `log`: the journal's entries, or with `--handoff` the newest handoffs. */
import process from "node:process";
import { type HandoffFile, readHandoff } from "../../core/checks.ts";
import { sleep } from "../../core/runtime.ts";
import type { Dirs } from "../../base/paths.ts";
import type { Entry } from "../../lane/entry.ts";
import { timed } from "../../lane/reports.ts";
import { handoffToShow } from "../../state/handoffs.ts";
import { type Offsets, readJournal } from "../../state/journal.ts";
import { presentLanes } from "../../state/lanes.ts";
import { FLAWS } from "../../gate/observe.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { advised, failureText } from "../advice.ts";
import { type Fleet, lanesIn, runOn, startOn } from "../fleet.ts";
import { isNamed, LANE_FLAG, rowOf } from "../lane_verb.ts";
import { laneTitle, parseSince, secondText, type Titled } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import {
  columns,
  hanging,
  isTerminal,
  onOutputClosed,
  paint,
  plain,
  print,
  printError,
  printJson,
  printLines,
  printWrapped,
} from "../terminal.ts";

interface Options {
  since: number;
  lane?: string;
  /** The most entries to give of those that are there already. */
  newest?: number;
  handoff?: boolean;
  /** It is set by `--follow`. */
  endsWithCaller?: boolean;
}

/** Some entries, and how many there were before the newest were taken. */
type Batch = { entries: Entry[]; total: number };
/** A lane's newest handoff. One that cannot be read has a `flaw`. */
type Shown = Titled & Omit<HandoffFile, "flaw"> & { flaw?: string };

const NEWEST = 100;
/** How long `--follow` holds the first entries back for slower nodes, so that they can be merged by time. */
const MERGE_MS = 3000;
/** Below this width, a sentence goes under its heading. */
const WIDE = 100;
const TROUBLES = ["report", "fault", "notify"];
const GOOD_NEWS = ["cleared", "recovered"];

/** The newest handoff of each chosen lane that `status` shows; with no such lane, the newest that the journal names. */
function handoffsOf(dirs: Dirs, { lane: name, since }: Options, entries: Entry[]): Shown[] {
  const withCause = (file: HandoffFile) => ({ ...file, flaw: file.flaw && FLAWS[file.flaw] });
  const shown = presentLanes(dirs).filter((lane) => isNamed(rowOf(lane), name)).flatMap((lane) => {
    const handoff = handoffToShow(dirs, lane);
    return handoff && handoff.at >= since ? { ...rowOf(lane), ...withCause(handoff) } : [];
  });
  const last = entries.findLast(({ handoff }) => handoff);
  const archived = last?.handoff && readHandoff(last.handoff);
  return shown.length === 0 && archived ? [{ ...last, ...withCause(archived) }] : shown;
}

async function task(dirs: Dirs, options: Options, emit: (part: Batch) => void): Promise<Batch & { lanes: Shown[] }> {
  const offsets: Offsets = new Map();
  const isWanted = (entry: Entry): boolean => Date.parse(entry.ts) >= options.since && isNamed(entry, options.lane);
  const readMore = (newest = Infinity): Batch => {
    const entries = readJournal(dirs, offsets).filter(isWanted);
    return { entries: entries.slice(-newest), total: entries.length };
  };
  if (options.handoff) return { entries: [], total: 0, lanes: handoffsOf(dirs, options, readMore().entries) };
  if (!options.endsWithCaller) return { ...readMore(options.newest), lanes: [] };
  emit(readMore(options.newest));
  while (true) {
    await sleep(200);
    const added = readMore();
    if (added.total > 0) emit(added);
  }
}

function printEntry(fleet: Fleet, entry: Entry & { node: string }): void {
  const { ts, event, handoff } = entry;
  const lead = `${secondText(ts)} ${laneTitle(entry, fleet)}`;
  const text = (event === "report" ? "Reported: " : "") + advised(fleet, entry, timed(entry, Date.parse(ts)));
  const style = TROUBLES.includes(event) ? "red" : GOOD_NEWS.includes(event) ? "green" : undefined;
  if (columns() < WIDE) print(`${hanging("", lead, { style: "dim" })}\n${hanging("  ", text, { style })}`);
  else print(paint(lead, "dim") + hanging(`${lead}  `, text, { style }).slice(lead.length));
  if (handoff) print(`  Handoff: ${plain(handoff)}`);
}

/** Prints the entries of all nodes by time. One journal keeps its own order, which holds even if its clock stepped. */
function printBatches(fleet: Fleet, json: boolean, batches: NodeResult<Batch>[], newest = Infinity): void {
  const entries = batches.flatMap(({ node, entries = [] }) => entries.map((entry) => ({ ...entry, node })));
  if (batches.length > 1) entries.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts));
  const total = batches.reduce((sum, { total = 0 }) => sum + total, 0);
  if (total > newest) {
    printWrapped(`These are the newest ${newest} of ${total} entries. To see more, add --since.`, "dim");
  }
  if (!json && total === 0 && batches.some(({ error }) => !error)) printWrapped("There are no such entries.", "dim");
  for (const entry of entries.slice(-newest)) {
    if (json) printJson({ ...entry, node: fleet.reach === "here" ? undefined : entry.node }, 0);
    else printEntry(fleet, entry);
  }
}

/** On standard error, so that JSON and a handoff can be piped. */
function printFailure(fleet: Fleet, result: NodeResult<object>): void {
  if (result.error) printError(`${result.node}: ${failureText(fleet, result)}`);
}

/** Goes on while any node does, so it ends only in failure. */
async function follow(fleet: Fleet, json: boolean, options: Options): Promise<void> {
  onOutputClosed(() => process.exit());
  let held: NodeResult<Batch>[] | undefined = [];
  const release = (): void => {
    if (held) printBatches(fleet, json, held, options.newest);
    held = undefined;
  };
  const timer = setTimeout(release, MERGE_MS);
  const running = startOn(fleet, task, { ...options, endsWithCaller: true }, (node, part) => {
    if (!held && part.total) printBatches(fleet, json, [{ ...part, node }]);
    held?.push({ ...part, node });
    if (held?.length === fleet.nodes.length) release();
  });
  await Promise.all(running.map(async (result) => printFailure(fleet, await result)));
  clearTimeout(timer);
}

/** One handoff alone is printed bare, so that it can be piped. */
function printHandoffs(fleet: Fleet, handoffs: Shown[]): void {
  const whole = handoffs.filter(({ flaw }) => !flaw);
  for (const { path, node, flaw } of handoffs) if (flaw) printError(`${path}, on ${node}: ${flaw}.`);
  if (whole.length === 0) throw new Error("There is no handoff to show for that lane and time.");
  for (const handoff of whole) {
    const heading = `From ${laneTitle(handoff, fleet)}, ${secondText(handoff.at)}:`;
    const lines = handoff.text.replace(/\n$/, "").split("\n");
    if (whole.length > 1) printWrapped(heading, "bold");
    else if (fleet.reach !== "here") printError(heading);
    printLines(isTerminal ? lines.map(plain) : lines);
  }
}

export const log = nodeVerb({
  about: "Show each decision, with its figures",
  flags: {
    "since TIME": "Begin at this time, such as 2h or 2026-12-25T09:00",
    ...LANE_FLAG,
    follow: "Go on printing new entries",
    handoff: "Print each lane's newest handoff",
    json: "Print one JSON object a line",
  },
  examples: ["log --since 8h", "log --follow", "log --lane api --handoff"],
  task,
  copy: "any",
  coversHub: () => true,
  async ask({ flag, value }, fleet) {
    const [since, handoff] = [value("since"), flag("handoff")];
    const newest = since === undefined && !flag("json") ? NEWEST : undefined;
    const options = { since: since === undefined ? 0 : parseSince(since), lane: value("lane"), newest, handoff };
    if (handoff || !flag("follow")) return { nodes: await runOn(fleet, task, options), newest };
    await follow(fleet, flag("json"), options);
    return { ok: false, nodes: [] };
  },
  print({ nodes, newest }, fleet, call) {
    for (const result of nodes) printFailure(fleet, result);
    if (call.flag("handoff")) printHandoffs(fleet, lanesIn(nodes));
    else printBatches(fleet, call.flag("json"), nodes, newest);
  },
});
