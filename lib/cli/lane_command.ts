/** What the verbs that act on lanes share: choosing lanes, on this machine or on several. */
import { basename } from "node:path";
import { env } from "../core/runtime.ts";
import { parseSeconds, quoted } from "../core/input.ts";
import type { Dirs } from "../base/paths.ts";
import { ours, remedyText, sentence, sentenceOf } from "../base/remedy.ts";
import type { Lane } from "../lane/lane.ts";
import { nameOf } from "../state/lane_files.ts";
import type { LaneAnswer } from "../cycle/control.ts";
import { presentLanes } from "../cycle/dead_lanes.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { type Call, type Command, type NodeJob, usage, UsageError } from "./command.ts";
import { aimAt, type Fleet, fromNodes, only, printFailures, runOn } from "./fleet.ts";
import { laneName, laneTitle, type Titled } from "./layout.ts";
import { nodeVerb } from "./node_verb.ts";
import { hanging, print } from "./terminal.ts";

/** The flag that names a lane. */
export const LANE_FLAG = { "lane KEY": "A lane's key or name, as status shows" };

/** What a verb tells a node besides the lane. */
export interface Details {
  seconds?: number;
  never?: boolean;
  text?: string;
}

/** Which lanes a node acts on, and how. */
interface LaneOptions extends Details {
  lane?: string;
  /** Act on none, and only list them. */
  list?: boolean;
}

/** A verb that acts on lanes. */
interface LaneVerb extends Pick<Command, "about" | "takes" | "examples"> {
  act(dirs: Dirs, lane: Lane, details: Details): LaneAnswer | Promise<LaneAnswer>;
  /** Its own flags, in place of `--all`. */
  flags?: Command["flags"];
  /** It also acts on a lane that has crashed. */
  afterCrash?: boolean;
  detailsOf?(call: Call): Details | Promise<Details>;
  waits?(details: Details): number;
}

interface Row extends Partial<LaneAnswer> {
  lane: string;
  project: string;
  name?: string;
  /** The command was run from this lane's shell. */
  isCaller: boolean;
}

type LaneJob = NodeJob<LaneOptions, { lanes: Row[] }>;
type Result = NodeResult<{ lanes: Row[] }>;

/** Whether `--lane` means this lane: by its key, its session's name or its project's folder. With no word, any lane. */
export function isNamed({ lane, project, name }: Titled, word?: string): boolean {
  // macOS keeps Korean file names decomposed, and a keyboard composes them.
  return !word || [lane, name, basename(project)].some((known) => known?.normalize() === word.normalize());
}

function rowOf(lane: Lane): Row {
  const { key, project, session } = lane;
  const isCaller = key === env.CLAUDE_PID || session === env.CLAUDE_CODE_SESSION_ID;
  return { lane: key, project, name: nameOf(lane), isCaller };
}

async function actOnNode({ act, afterCrash }: LaneVerb, dirs: Dirs, options: LaneOptions): Promise<{ lanes: Row[] }> {
  const found = presentLanes(dirs).filter((lane) => afterCrash || !lane.end);
  if (options.list) return { lanes: found.map(rowOf) };
  const acting = found.filter((lane) => isNamed(rowOf(lane), options.lane)).map(async (lane) => {
    try {
      return { ...rowOf(lane), ...await act(dirs, lane, options) };
    } catch (error) {
      return { ...rowOf(lane), ok: false, ...sentenceOf(error) };
    }
  });
  return { lanes: await Promise.all(acting) };
}

function rowsIn(results: Result[]): (Row & { node: string })[] {
  return results.flatMap(({ node, lanes = [] }) => lanes.map((row) => ({ ...row, node })));
}

/** The lane that `--lane` names; else the calling lane; else the only one. Any doubt is refused, with the choices. */
function chooseOne(fleet: Fleet | undefined, call: Call, verb: string, listed: Result[]) {
  const live = rowsIn(listed);
  const name = call.value("lane");
  const matching = live.filter((row) => name ? isNamed(row, name) : row.isCaller);
  // A session's own name goes before a folder's.
  const named = name && matching.some((row) => row.name === name)
    ? matching.filter((row) => row.name === name)
    : matching;
  const found = name || named.length > 0 ? named : live;
  if (found.length === 1 && found[0]) return found[0];

  printFailures(fleet, listed);
  const choices = (found.length > 0 ? found : live).map((row) =>
    remedyText(ours(`For ${laneName(row)}:`, verb, ...call.words), aimAt(fleet, [row.node], row.lane))
  );
  const orAll = verb === "send" ? "" : " Add --all for all of these.";
  const question = found.length > 0 ? `Which lane?${orAll}` : `No lane is "${name}".`;
  throw Object.assign(new UsageError(question), { choices });
}

function demandLanes(fleet: Fleet | undefined, results: Result[], name?: string): void {
  if (rowsIn(results).length > 0) return;
  printFailures(fleet, results);
  const nodes = results.filter(({ error }) => !error).map(({ node }) => node);
  if (nodes.length === 0) throw new Error("No node answered.");
  const said = name
    ? sentence(`No live lane is "${name}".`, ours("See", "status"))
    : sentence("No lane is live.", ours("Start Claude Code, or run", "doctor"));
  throw new Error(fromNodes(fleet, nodes, said));
}

/** Without `--all`, the nodes are first asked for their lanes, and one is chosen. */
async function askLanes(call: Call, fleet: Fleet | undefined, job: LaneJob, details: Details): Promise<Result[]> {
  if (call.flag("all")) return runOn(fleet, job, { ...details, lane: call.value("lane") });
  const listed = await runOn(fleet, job, { list: true });
  demandLanes(fleet, listed);
  const chosen = chooseOne(fleet, call, job.verb, listed);
  const done = await runOn(only(fleet, [chosen]), job, { ...details, lane: chosen.lane });
  const inDoubt = "It may have been done all the same, so look at status before you try again.";
  const told = done.map((result) => result.error ? { ...result, error: `${inDoubt} ${result.error}` } : result);
  return [...told, ...listed.filter(({ error }) => error)];
}

/** A length of time on the command line, in seconds. */
export function secondsIn(word: string): number {
  return usage(() => parseSeconds(word), `${quoted(word)} `);
}

/** The command of a verb that acts on lanes. */
export function laneVerb(verb: string, described: LaneVerb): Command {
  const job: LaneJob = {
    verb,
    copy: "installed",
    writesLanes: true,
    waits: described.waits,
    run: (dirs, options) => actOnNode(described, dirs, options),
  };
  return nodeVerb({
    ...described,
    flags: { ...LANE_FLAG, ...described.flags ?? { all: "Every live lane; with --lane, every lane of that name" } },
    job,
    async ask(call, fleet) {
      const nodes = await askLanes(call, fleet, job, await described.detailsOf?.(call) ?? {});
      demandLanes(fleet, nodes, call.value("lane"));
      return { ok: rowsIn(nodes).every(({ ok }) => ok), nodes };
    },
    exitCode({ nodes }) {
      const [row] = rowsIn(nodes);
      // A prompt that was taken must not look as if it had failed, because some other node is down.
      if (described.waits && row?.ok) return row.queued ? 3 : 0;
    },
    print({ nodes }, fleet) {
      for (const { text = "", fix, ...row } of rowsIn(nodes)) {
        const said = fromNodes(fleet, [row.node], { text, fix }, row.lane);
        print(hanging("", `${laneTitle(fleet && row.node, row)}: ${said}`, { indent: 2 }));
      }
      printFailures(fleet, nodes);
    },
  });
}
