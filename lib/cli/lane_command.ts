/** What the verbs about one lane share: choosing it, on this machine or on several. */
import { basename } from "node:path";
import { env } from "../core/runtime.ts";
import { parseSeconds, quoted } from "../core/values.ts";
import type { Dirs } from "../base/paths.ts";
import { dirsOf } from "../base/processes.ts";
import { ours, remedyText, type Sentence, sentence, sentenceOf } from "../base/remedy.ts";
import type { Order } from "../lane/commands.ts";
import type { Lane } from "../lane/lane.ts";
import { give } from "../state/inbox.ts";
import { presentLanes } from "../state/lanes.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { type Call, type Command, type NodeTask, usage, UsageError } from "./command.ts";
import { aimAt, type Fleet, fromNodes, hubFleet, only, printFailures, runOn } from "./fleet.ts";
import { laneName, laneTitle, type Titled } from "./layout.ts";
import { nodeVerb } from "./node_verb.ts";
import { hanging, print, printText } from "./terminal.ts";

/** The flag that names a lane. */
export const LANE_FLAG = { "lane KEY": "A lane's key or name, as status shows" };

/** What a verb tells a node: the command, and for `send` how many seconds to wait for what. */
export interface Details {
  order: Order;
  seconds?: number;
  wantsAnswer?: boolean;
}

/** Whether a command was carried out, and a sentence about it. */
export interface Outcome extends Sentence {
  ok: boolean;
  /** What `send` has waited for has not come yet. */
  queued?: boolean;
  answer?: string;
}

/** A verb that gives lanes a command. */
interface LaneVerb extends Pick<Command, "about" | "takes" | "examples"> {
  /** Its own flags, in place of `--all`. */
  flags?: Command["flags"];
  detailsOf(call: Call): Details | Promise<Details>;
  /** Gives the command, where there is more to do than to pass its receipt on. */
  act?(dirs: Dirs, lane: Lane, details: Details): Promise<Outcome>;
}

/** A lane as a node names it. `isCaller` says that the command was run from its shell. */
export type Row = Titled & { isCaller: boolean; isCrashed: boolean };
type Result<More = Partial<Outcome>> = NodeResult<{ lanes: (Row & More)[] }>;
type Options = Partial<Details> & { lane?: string };

/** Whether `--lane` means this lane: by its key, its session's name or its project's folder. With no word, any lane. */
export function isNamed({ lane, project, name }: Titled, word?: string): boolean {
  // macOS keeps Korean file names decomposed, and a keyboard composes them.
  return !word || [lane, name, basename(project)].some((known) => known?.normalize() === word.normalize());
}

/** The row of a lane. */
export function rowOf({ key, end, place: { project, session, name } }: Lane): Row {
  const isCaller = key === env.CLAUDE_PID || session === env.CLAUDE_CODE_SESSION_ID;
  return { lane: key, project, name, isCaller, isCrashed: end !== undefined };
}

/** Gives a lane a command, and passes its receipt on. */
async function giveOrder(dirs: Dirs, lane: Lane, { order }: Details): Promise<Outcome> {
  const { receipt: { ok, text, fix } } = await give(dirs, lane, order);
  return { ok, text, fix };
}

/** With no order, a node only lists its lanes. */
async function actOnNode({ act = giveOrder }: LaneVerb, dirs: Dirs, { lane: word, order, ...rest }: Options) {
  const acting = presentLanes(dirs).filter((lane) => isNamed(rowOf(lane), word)).map(async (lane) => {
    const outcome = order &&
      await act(dirs, lane, { order, ...rest }).catch((error) => ({ ok: false, ...sentenceOf(error) }));
    return { ...rowOf(lane), ...outcome };
  });
  return { lanes: await Promise.all(acting) };
}

function rowsIn<More>(results: Result<More>[]): (Row & More & { node: string })[] {
  return results.flatMap(({ node, lanes = [] }) => lanes.map((row) => ({ ...row, node })));
}

function demandLanes(fleet: Fleet | undefined, results: Result<unknown>[], name?: string): void {
  if (rowsIn(results).length > 0) return;
  printFailures(fleet, results);
  const nodes = results.filter(({ error }) => !error).map(({ node }) => node);
  if (nodes.length === 0) throw new Error("No node answered.");
  const said = name
    ? sentence(`No live lane is "${name}".`, ours("See", "status"))
    : sentence("No lane is live.", ours("To start Claude Code, see", "start", "--help"));
  throw new Error(fromNodes(fleet, nodes, said));
}

/** The lane that `--lane` names; else the calling lane; else the only one. Any doubt is refused, with the choices. */
export function chooseLane<More>(fleet: Fleet | undefined, call: Call, verb: string, listed: Result<More>[]) {
  demandLanes(fleet, listed);
  const all = rowsIn(listed);
  const name = call.value("lane");
  const narrow = (rows: typeof all, isMeant: (row: Row) => boolean) => rows.some(isMeant) ? rows.filter(isMeant) : rows;
  const matching = name ? all.filter((row) => isNamed(row, name)) : narrow(all, (row) => row.isCaller);
  // A session's own name goes before a folder's, and a lane that runs goes before one that has crashed.
  const found = narrow(narrow(matching, (row) => name !== undefined && row.name === name), (row) => !row.isCrashed);
  if (found.length === 1 && found[0]) return found[0];
  printFailures(fleet, listed);
  const choices = (found.length > 0 ? found : all).map((row) =>
    remedyText(ours(`For ${laneName(row)}:`, verb, ...call.words), aimAt(fleet, [row.node], row.lane))
  );
  const orAll = verb === "send" || verb === "show" ? "" : " Add --all for all of these.";
  const question = found.length > 0 ? `Which lane?${orAll}` : `No lane is "${name}".`;
  throw Object.assign(new UsageError(question), { choices });
}

/** On a hub, a lane that is named and is not here is looked for on all the nodes. */
export function fleetForLane(call: Call): Fleet | undefined {
  const name = call.value("lane");
  const isHere = !name || presentLanes(dirsOf(env)).some((lane) => isNamed(rowOf(lane), name));
  return isHere ? undefined : hubFleet(call);
}

/** A length of time on the command line, in seconds. */
export function secondsIn(word: string): number {
  return usage(() => parseSeconds(word), `${quoted(word)} `);
}

/** The command of a verb that gives lanes a command. */
export function laneVerb(verb: string, described: LaneVerb): Command {
  const task: NodeTask<Options, { lanes: (Row & Partial<Outcome>)[] }> = {
    verb,
    copy: "installed",
    waits: ({ seconds = 0 }) => seconds,
    run: (dirs, options) => actOnNode(described, dirs, options),
  };
  /** Without `--all`, the nodes are first asked for their lanes, and one is chosen. */
  async function askLanes(call: Call, fleet: Fleet | undefined, details: Details): Promise<Result[]> {
    if (call.flag("all")) return runOn(fleet, task, { ...details, lane: call.value("lane") });
    const listed = await runOn(fleet, task, {});
    const chosen = chooseLane(fleet, call, verb, listed);
    const done = await runOn(only(fleet, [chosen]), task, { ...details, lane: chosen.lane });
    const inDoubt = "It may have been done all the same, so look at status before you try again.";
    const told = done.map((result) => result.error ? { ...result, error: `${inDoubt} ${result.error}` } : result);
    return [...told, ...listed.filter(({ error }) => error)];
  }
  return nodeVerb({
    ...described,
    flags: { ...LANE_FLAG, ...described.flags ?? { all: "Every live lane; with --lane, every lane of that name" } },
    task,
    usualFleet: fleetForLane,
    async ask(call, fleet) {
      const nodes = await askLanes(call, fleet, await described.detailsOf(call));
      demandLanes(fleet, nodes, call.value("lane"));
      return { ok: rowsIn(nodes).every(({ ok }) => ok), nodes };
    },
    exitCode({ ok, nodes }) {
      const [row] = rowsIn(nodes);
      // A job that was taken must not look as if it had failed, because some other node is down.
      if (row && ok && verb === "send") return row.queued ? 3 : 0;
    },
    print({ nodes }, fleet) {
      for (const { text = "", fix, answer, ...row } of rowsIn(nodes)) {
        const said = fromNodes(fleet, [row.node], { text, fix }, row.lane);
        print(hanging("", `${laneTitle(fleet && row.node, row)}: ${said}`, { indent: 2 }));
        if (answer !== undefined) printText(answer);
      }
      printFailures(fleet, nodes);
    },
  });
}
