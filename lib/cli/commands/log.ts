import process from "node:process";
import { type HandoffFile, readHandoff } from "../../core/checks.ts";
import type { Dirs } from "../../base/paths.ts";
import { FLAWS } from "../../gate/observe.ts";
import type { Entry } from "../../lane/entry.ts";
import { timed } from "../../lane/reports.ts";
import { handoffToShow } from "../../state/handoffs.ts";
import { followJournal, readJournal } from "../../state/journal.ts";
import { presentLanes } from "../../state/lanes.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import type { Channel, NodeTask } from "../command.ts";
import { failureOf, type Fleet, fromNodes, hubFleet, runOn, startOn } from "../fleet.ts";
import { isNamed, LANE_FLAG } from "../lane_command.ts";
import { laneTitle, parseSince, secondText, SINCE_FLAG, type Titled } from "../layout.ts";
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
  type Style,
} from "../terminal.ts";

interface Options {
  since: number;
  lane?: string;
  /** The most entries to give of those that are there already. */
  newest?: number;
  follow?: boolean;
  handoff?: boolean;
}

/** Entries, and how many there were before the newest were taken. */
type Batch = { entries: Entry[]; total: number };
/** A handoff's text, or why it has none. */
type Content = { text?: string; flaw?: HandoffFile["flaw"] | "none" };
/** A lane's newest handoff. */
type Shown = Titled & Content & { ts: string; path: string };
type Answer = Batch & { handoffs?: Shown[] };
type NodeBatch = Partial<Batch> & { node: string };

const NEWEST = 100;
/** How long `--follow` holds the first entries back for slower nodes, so that they can be merged by time. */
const MERGE_MS = 3000;
/** Below this width, a sentence goes under its heading. */
const WIDE = 100;
const STYLES: Record<string, Style> = {
  report: "red",
  fault: "red",
  notify: "red",
  cleared: "green",
  recovered: "green",
};

async function readOnNode(dirs: Dirs, options: Options, channel: Channel): Promise<Answer> {
  const wanted = (entry: Entry): boolean => Date.parse(entry.ts) >= options.since && isNamed(entry, options.lane);
  const batchOf = (entries: Entry[], newest = Infinity): Batch => ({
    entries: entries.slice(-newest),
    total: entries.length,
  });
  if (options.follow) {
    let isFirst = true;
    for await (const added of followJournal(dirs)) {
      const entries = added.filter(wanted);
      if (isFirst) channel.part(batchOf(entries, options.newest));
      else if (entries.length > 0) channel.part(batchOf(entries));
      isFirst = false;
    }
  }
  const entries = readJournal(dirs).filter(wanted);
  if (!options.handoff) return batchOf(entries, options.newest);
  return { ...batchOf([]), handoffs: handoffsOf(dirs, options, entries) };
}

/** The newest handoff of each chosen lane that `status` shows; with no such lane, the newest that the journal names. */
function handoffsOf(dirs: Dirs, { lane: word, since }: Options, entries: Entry[]): Shown[] {
  const shown = presentLanes(dirs).flatMap((lane) => {
    const titled = { lane: lane.key, project: lane.place.project, name: lane.place.name };
    const handoff = isNamed(titled, word) && handoffToShow(dirs, lane);
    if (!handoff || handoff.at < since) return [];
    return { ...titled, ts: new Date(handoff.at).toISOString(), path: handoff.path, ...contentOf(handoff) };
  });
  const last = entries.findLast(({ handoff }) => handoff);
  if (shown.length > 0 || !last?.handoff) return shown;
  const { lane, project, name, ts, handoff: path } = last;
  return [{ lane, project, name, ts, path, ...contentOf(readHandoff(path)) }];
}

function contentOf(handoff?: HandoffFile): Content {
  if (!handoff) return { flaw: "none" };
  return handoff.flaw ? { flaw: handoff.flaw } : { text: handoff.text };
}

const task: NodeTask<Options, Answer> = { verb: "log", copy: "installed", isOfAnyCopy: true, run: readOnNode };

/** The entries of all nodes by time. One journal keeps its own order, which holds even if its clock stepped. */
function merge(batches: NodeBatch[]): (Entry & { node: string })[] {
  const entries = batches.flatMap(({ node, entries = [] }) => entries.map((entry) => ({ ...entry, node })));
  return batches.length > 1 ? entries.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)) : entries;
}

function entryText(fleet: Fleet | undefined, entry: Entry & { node: string }): string {
  const { ts, node, lane, event, handoff } = entry;
  const lead = `${secondText(ts)} ${laneTitle(fleet && node, entry)}`;
  const said = fromNodes(fleet, [node], timed(entry, Date.parse(ts)), lane);
  const sentence = event === "report" ? `Reported: ${said}` : said;
  const style = STYLES[event];
  const lines = columns() < WIDE
    ? [hanging("", lead, { style: "dim" }), hanging("  ", sentence, { style })]
    : [paint(lead, "dim") + hanging(`${lead}  `, sentence, { style }).slice(lead.length)];
  if (handoff) lines.push(`  Handoff: ${plain(handoff)}`);
  return lines.join("\n");
}

function printBatches(fleet: Fleet | undefined, json: boolean, batches: NodeBatch[], newest = Infinity): void {
  const entries = merge(batches).slice(-newest);
  if (json) return entries.forEach((entry) => printJson({ ...entry, node: fleet && entry.node }, 0));
  const total = batches.reduce((sum, { total = 0 }) => sum + total, 0);
  const cutNote = `These are the newest ${newest} of ${total} entries. To see more, add --since.`;
  if (total > newest) print(hanging("", cutNote, { style: "dim" }));
  if (total === 0 && batches.length > 0) print(paint("There are no such entries.", "dim"));
  printLines(entries.map((entry) => entryText(fleet, entry)));
}

/** On standard error, so that JSON and a handoff can be piped. */
function printFailure(fleet: Fleet | undefined, result: NodeResult<object>): void {
  if (result.error) printError(`${result.node}: ${failureOf(fleet, result)}`);
}

/** Goes on while any node does, so it ends only in failure. */
async function follow(fleet: Fleet | undefined, json: boolean, options: Options): Promise<void> {
  onOutputClosed(() => process.exit());
  const unheard = new Set(fleet?.nodes);
  let held: NodeBatch[] | undefined = [];
  const release = (): void => {
    if (held) printBatches(fleet, json, held, options.newest);
    held = undefined;
    clearTimeout(timer);
  };
  const timer = setTimeout(release, MERGE_MS);
  const heardFrom = (node: string): void => {
    unheard.delete(node);
    if (unheard.size === 0) release();
  };
  const onPart = (node: string, part: Partial<Batch>): void => {
    if (held) held.push({ ...part, node });
    else if (part.total) printBatches(fleet, json, [{ ...part, node }]);
    heardFrom(node);
  };
  const running = startOn(fleet, task, { ...options, follow: true }, { interruptible: true, onPart });
  await Promise.all(running.map(async (ending) => {
    const result = await ending;
    heardFrom(result.node);
    printFailure(fleet, result);
  }));
}

/** One handoff alone is printed bare, so that it can be piped. */
function printHandoffs(fleet: Fleet | undefined, results: NodeResult<Answer>[]): void {
  const all = results.flatMap(({ node, handoffs = [] }) => handoffs.map((handoff) => ({ ...handoff, node })));
  const whole = all.filter(({ text }) => text !== undefined);
  const lost = all.flatMap(({ path, node, flaw }) =>
    flaw ? `${path}, on ${node}: ${flaw === "none" ? "there is no handoff" : FLAWS[flaw]}.` : []
  );
  if (whole.length === 0) throw new Error(lost.join(" ") || "There is no handoff for that lane and time.");
  lost.forEach(printError);
  for (const { node, text = "", ...handoff } of whole) {
    const heading = `From ${laneTitle(fleet && node, handoff)}, ${secondText(handoff.ts)}:`;
    const lines = text.replace(/\n$/, "").split("\n");
    if (whole.length > 1) print(hanging("", heading, { style: "bold" }));
    else if (fleet) printError(heading);
    printLines(isTerminal ? lines.map(plain) : lines);
  }
}

/** `next-cycle log`. */
export const command = nodeVerb({
  about: "Show each decision, with its figures",
  flags: {
    [SINCE_FLAG]: "Begin at this time, such as 2h or 2026-12-25T09:00",
    ...LANE_FLAG,
    follow: "Go on printing new entries",
    handoff: "Print each lane's newest handoff",
    json: "Print one JSON object a line",
  },
  examples: ["log --since 8h", "log --follow", "log --lane api --handoff"],
  task,
  printsJson: true,
  usualFleet: hubFleet,
  async ask(call, fleet) {
    const since = call.value("since");
    const newest = since === undefined && !call.flag("json") ? NEWEST : undefined;
    const handoff = call.flag("handoff");
    const options = { since: since === undefined ? 0 : parseSince(since), lane: call.value("lane"), newest, handoff };
    if (handoff || !call.flag("follow")) return { nodes: await runOn(fleet, task, options), newest };
    await follow(fleet, call.flag("json"), options);
    return { ok: false, nodes: [] };
  },
  print({ nodes, newest }, fleet, call) {
    for (const result of nodes) printFailure(fleet, result);
    if (call.flag("handoff")) printHandoffs(fleet, nodes);
    else printBatches(fleet, call.flag("json"), nodes.filter(({ error }) => !error), newest);
  },
});
