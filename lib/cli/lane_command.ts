/** What `pause`, `resume` and `clear` share: choosing lanes, on this machine or on several. */
import { basename } from "node:path";
import type { Dirs } from "../base/paths.ts";
import { shellWord } from "../base/remedy.ts";
import { env, messageOf } from "../base/runtime.ts";
import type { Answer } from "../cycle/control.ts";
import type { Lane } from "../lane/lane.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { liveLanes } from "../state/live.ts";
import { type Call, type Job, UsageError } from "./command.ts";
import { allAnswered, failureRows, type Fleet, fleetOf, fromNodes, NODE_FLAGS, only, runOn } from "./fleet.ts";
import { laneTitle, projectName } from "./layout.ts";
import { hanging, print, printLines } from "./terminal.ts";

/** The flags of the three verbs. */
export const LANE_FLAGS = {
  "lane KEY": "A lane's key or project name, as status shows",
  all: "Every live lane; with --lane, every lane of that name",
  ...NODE_FLAGS,
};

/** Which lanes a node acts on, and for how long. */
export interface LaneOptions {
  lane?: string;
  /** Act on none, and only list the live ones. */
  list?: boolean;
  seconds?: number;
}

interface Row extends Partial<Answer> {
  lane: string;
  project: string;
  /** The command was run from this lane's shell. */
  isCaller: boolean;
}

type LaneJob = Job<LaneOptions, { lanes: Row[] }>;
type Result = NodeResult<{ lanes: Row[] }>;

/** Whether `--lane` means this lane: by its key, or by its project's folder name. With no name, any lane. */
export function isNamed({ lane, project }: { lane: string; project: string }, name?: string): boolean {
  // macOS keeps Korean file names decomposed, and a keyboard composes them.
  return !name || lane === name || basename(project).normalize() === name.normalize();
}

function rowOf({ key, project, session }: Lane): Row {
  return { lane: key, project, isCaller: key === env.CLAUDE_PID || session === env.CLAUDE_CODE_SESSION_ID };
}

/** The job that does `act` to each lane that the options name. */
export function laneJob(
  verb: string,
  act: (dirs: Dirs, lane: Lane, options: LaneOptions) => Answer | Promise<Answer>,
): LaneJob {
  async function run(dirs: Dirs, options: LaneOptions): Promise<{ lanes: Row[] }> {
    if (options.list) return { lanes: liveLanes(dirs).map(rowOf) };
    const lanes: Row[] = [];
    for (const lane of liveLanes(dirs).filter((lane) => isNamed(rowOf(lane), options.lane))) {
      try {
        lanes.push({ ...rowOf(lane), ...await act(dirs, lane, options) });
      } catch (error) {
        lanes.push({ ...rowOf(lane), ok: false, text: messageOf(error) });
      }
    }
    return { lanes };
  }
  return { verb, copy: "installed", writesLanes: true, run };
}

function rowsIn(results: Result[]): (Row & { node: string })[] {
  return results.flatMap(({ node, lanes = [] }) => lanes.map((row) => ({ ...row, node })));
}

/** The lane that `--lane` names; else the calling lane; else the only one. Any doubt is refused, with the choices. */
function chooseOne(fleet: Fleet | undefined, call: Call, verb: string, live: (Row & { node: string })[]) {
  const name = call.value("lane");
  const named = live.filter((row) => name ? isNamed(row, name) : row.isCaller);
  const found = name || named.length > 0 ? named : live;
  if (found.length === 1 && found[0]) return found[0];

  const typed = ["next-cycle", verb, ...call.words.map(shellWord)].join(" ");
  const choices = (found.length > 0 ? found : live).map(({ node, lane, project }) =>
    fromNodes(fleet, [node], `For ${projectName(project)}: \`${typed}\`.`, lane)
  );
  const question = found.length > 0 ? "Which lane? Add --all for all of these." : `No lane is "${name}".`;
  throw new UsageError(question, choices);
}

function noLanes(fleet: Fleet | undefined, results: Result[], name?: string): Error {
  const nodes = results.filter(({ error }) => !error).map(({ node }) => node);
  if (nodes.length === 0) return new Error("No node answered.");
  const text = name
    ? `No live lane is "${name}". See \`next-cycle status\`.`
    : "No lane is live. Start Claude Code, or run `next-cycle doctor`.";
  return new Error(fromNodes(fleet, nodes, text));
}

async function actOn(fleet: Fleet | undefined, job: LaneJob, options: LaneOptions): Promise<boolean> {
  const results = await runOn(fleet, job, options);
  const rows = rowsIn(results);
  for (const row of rows) {
    const text = fromNodes(fleet, [row.node], row.text ?? "", row.lane);
    print(hanging("", `${laneTitle(fleet && row.node, row)}: ${text}`, { indent: 2 }));
  }
  printLines(failureRows(fleet, results));
  if (rows.length === 0) throw noLanes(fleet, results, options.lane);
  return allAnswered(results) && rows.every(({ ok }) => ok);
}

/** Runs one of the three verbs. Without `--all`, the nodes are first asked for their lanes, and one is chosen. */
export async function runOnLanes(call: Call, job: LaneJob, seconds?: number): Promise<number> {
  const fleet = await fleetOf(call);
  if (call.flag("all")) return await actOn(fleet, job, { lane: call.value("lane"), seconds }) ? 0 : 1;

  const listed = await runOn(fleet, job, { list: true });
  printLines(failureRows(fleet, listed));
  const live = rowsIn(listed);
  if (live.length === 0) throw noLanes(fleet, listed);
  const chosen = chooseOne(fleet, call, job.verb, live);
  const done = await actOn(only(fleet, [chosen]), job, { lane: chosen.lane, seconds });
  return done && allAnswered(listed) ? 0 : 1;
}
