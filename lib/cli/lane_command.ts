/** What `pause`, `resume` and `clear` share: choosing lanes, on this machine or on several. */
import { basename } from "node:path";
import { env } from "../core/runtime.ts";
import { parseSeconds } from "../core/values.ts";
import type { Dirs } from "../base/paths.ts";
import { ours, remedyText, sentence, sentenceOf } from "../base/remedy.ts";
import type { Lane } from "../lane/lane.ts";
import { liveLanes } from "../state/lane_files.ts";
import type { LaneAnswer } from "../cycle/control.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { type Call, type Command, type NodeJob, usage, UsageError } from "./command.ts";
import { aimAt, type Fleet, fromNodes, only, printFailures, runOn } from "./fleet.ts";
import { laneTitle, projectName } from "./layout.ts";
import { nodeVerb } from "./node_verb.ts";
import { hanging, print } from "./terminal.ts";

/** The flag that names a lane. */
export const LANE_FLAG = { "lane KEY": "A lane's key or project name, as status shows" };

/** Which lanes a node acts on, and for how long. */
export interface LaneOptions {
  lane?: string;
  /** Act on none, and only list the live ones. */
  list?: boolean;
  seconds?: number;
}

interface Row extends Partial<LaneAnswer> {
  lane: string;
  project: string;
  /** The command was run from this lane's shell. */
  isCaller: boolean;
}

type LaneJob = NodeJob<LaneOptions, { lanes: Row[] }>;
type Result = NodeResult<{ lanes: Row[] }>;

/** Whether `--lane` means this lane: by its key, or by its project's folder name. With no name, any lane. */
export function isNamed({ lane, project }: { lane: string; project: string }, name?: string): boolean {
  // macOS keeps Korean file names decomposed, and a keyboard composes them.
  return !name || lane === name || basename(project).normalize() === name.normalize();
}

function rowOf({ key, project, session }: Lane): Row {
  return { lane: key, project, isCaller: key === env.CLAUDE_PID || session === env.CLAUDE_CODE_SESSION_ID };
}

type Act = (dirs: Dirs, lane: Lane, options: LaneOptions) => LaneAnswer | Promise<LaneAnswer>;

async function actOnNode(act: Act, dirs: Dirs, options: LaneOptions): Promise<{ lanes: Row[] }> {
  if (options.list) return { lanes: liveLanes(dirs).map(rowOf) };
  const lanes: Row[] = [];
  for (const lane of liveLanes(dirs).filter((lane) => isNamed(rowOf(lane), options.lane))) {
    try {
      lanes.push({ ...rowOf(lane), ...await act(dirs, lane, options) });
    } catch (error) {
      lanes.push({ ...rowOf(lane), ok: false, ...sentenceOf(error) });
    }
  }
  return { lanes };
}

function rowsIn(results: Result[]): (Row & { node: string })[] {
  return results.flatMap(({ node, lanes = [] }) => lanes.map((row) => ({ ...row, node })));
}

/** The lane that `--lane` names; else the calling lane; else the only one. Any doubt is refused, with the choices. */
function chooseOne(fleet: Fleet | undefined, call: Call, verb: string, listed: Result[]) {
  const live = rowsIn(listed);
  const name = call.value("lane");
  const named = live.filter((row) => name ? isNamed(row, name) : row.isCaller);
  const found = name || named.length > 0 ? named : live;
  if (found.length === 1 && found[0]) return found[0];

  printFailures(fleet, listed);
  const choices = (found.length > 0 ? found : live).map(({ node, lane, project }) =>
    remedyText(ours(`For ${projectName(project)}:`, verb, ...call.words), aimAt(fleet, [node], lane))
  );
  const question = found.length > 0 ? "Which lane? Add --all for all of these." : `No lane is "${name}".`;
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
async function askLanes(call: Call, fleet: Fleet | undefined, job: LaneJob, seconds?: number): Promise<Result[]> {
  if (call.flag("all")) return runOn(fleet, job, { lane: call.value("lane"), seconds });
  const listed = await runOn(fleet, job, { list: true });
  demandLanes(fleet, listed);
  const chosen = chooseOne(fleet, call, job.verb, listed);
  const done = await runOn(only(fleet, [chosen]), job, { lane: chosen.lane, seconds });
  return [...done, ...listed.filter(({ error }) => error)];
}

/** The command of a verb that does `act` to lanes. Its one word, if it takes any, is a length of time. */
export function laneVerb(verb: string, act: Act, described: Pick<Command, "about" | "takes" | "examples">): Command {
  const job: LaneJob = {
    verb,
    copy: "installed",
    writesLanes: true,
    run: (dirs, options) => actOnNode(act, dirs, options),
  };
  return nodeVerb({
    ...described,
    flags: { ...LANE_FLAG, all: "Every live lane; with --lane, every lane of that name" },
    job,
    async ask(call, fleet) {
      const [time] = call.words;
      const seconds = time === undefined ? undefined : usage(() => parseSeconds(time), `"${time}" `);
      const nodes = await askLanes(call, fleet, job, seconds);
      demandLanes(fleet, nodes, call.value("lane"));
      return { ok: rowsIn(nodes).every(({ ok }) => ok), nodes };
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
