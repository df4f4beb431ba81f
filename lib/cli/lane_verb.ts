/** What the verbs about one lane share: choosing it, on this machine or on several, and giving it a command. */
import { basename } from "node:path";
import { env } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { dirsOf } from "../base/processes.ts";
import { aimed, ours, type Sentence, sentence, sentenceOf } from "../base/remedy.ts";
import type { Order } from "../lane/commands.ts";
import type { Lane } from "../lane/lane.ts";
import { give } from "../state/inbox.ts";
import { presentLanes } from "../state/lanes.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { advised, aimAt, printFailures } from "./advice.ts";
import { type Fleet, lanesIn, only, runOn } from "./fleet.ts";
import { laneName, laneTitle, type Titled } from "./layout.ts";
import { nodeVerb } from "./node_verb.ts";
import { printText, printWrapped } from "./terminal.ts";
import { type Call, UsageError, type Verb } from "./verb.ts";

/** The flag that names a lane. */
export const LANE_FLAG = { "lane KEY": "Choose the lane with this key or name, as status shows it" };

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

/** A verb that gives lanes a command. Flags of its own take the place of `--all`. */
interface LaneVerb extends Omit<Verb, "run"> {
  detailsOf(call: Call): Details | Promise<Details>;
  /** Gives the command, where there is more to do than to pass its receipt on. */
  act?(dirs: Dirs, lane: Lane, details: Details): Promise<Outcome>;
}

/** A lane as a node names it. `isCaller` says that the command was run from its shell. */
export function rowOf({ key, end, place: { project, session, name } }: Lane) {
  const isCaller = key === env.CLAUDE_PID || session === env.CLAUDE_CODE_SESSION_ID;
  return { lane: key, project, name, isCaller, isCrashed: end !== undefined };
}

type Row = ReturnType<typeof rowOf>;

/** Whether `--lane` means this lane: by its key, its session's name or its project's folder. With no word, any lane. */
export function isNamed({ lane, project, name }: Titled, word?: string): boolean {
  // macOS keeps Korean file names decomposed, and a keyboard composes them.
  return !word || [lane, name, basename(project)].some((known) => known?.normalize() === word.normalize());
}

/** Whether `--lane` names a lane that is not on this machine. A hub then looks for it on all its nodes. */
export function isElsewhere(call: Call): boolean {
  const name = call.value("lane");
  return Boolean(name) && !presentLanes(dirsOf()).some((lane) => isNamed(rowOf(lane), name));
}

function demandLanes(fleet: Fleet, results: NodeResult<{ lanes: Row[] }>[], name?: string): void {
  if (lanesIn(results).length > 0) return;
  printFailures(fleet, results);
  if (results.every(({ error }) => error)) throw new Error("No node answered.");
  const said = name
    ? sentence(`No live lane is "${name}".`, ours("See", "status"))
    : sentence("No lane is live.", ours("To start Claude Code, see", "start", "--help"));
  throw new Error(aimed(said, aimAt(fleet, fleet.nodes)));
}

/** The lane that `--lane` names; else the calling lane; else the only one. Any doubt is refused, with the choices. */
export function chooseLane<Found extends Row>(fleet: Fleet, call: Call, listed: NodeResult<{ lanes: Found[] }>[]) {
  demandLanes(fleet, listed);
  const all = lanesIn(listed);
  const name = call.value("lane");
  const narrow = (rows: typeof all, isMeant: (row: Row) => boolean) => rows.some(isMeant) ? rows.filter(isMeant) : rows;
  const matching = name ? all.filter((row) => isNamed(row, name)) : narrow(all, (row) => row.isCaller);
  // A session's own name goes before a folder's, and a lane that runs goes before one that has crashed.
  const found = narrow(narrow(matching, (row) => name !== undefined && row.name === name), (row) => !row.isCrashed);
  if (found.length === 1 && found[0]) return found[0];
  printFailures(fleet, listed);
  const choices = (found.length > 0 ? found : all).map((row) =>
    advised(fleet, row, sentence("", ours(`For ${laneName(row)}:`, call.verb, ...call.words)))
  );
  const orAll = call.verb === "send" || call.verb === "show" ? "" : " Add --all for all of these.";
  throw new UsageError(found.length > 0 ? `Which lane?${orAll}` : `No lane is "${name}".`, undefined, choices);
}

async function passReceiptOn(dirs: Dirs, lane: Lane, { order }: Details): Promise<Outcome> {
  const { receipt: { ok, text, fix } } = await give(dirs, lane, order);
  return { ok, text, fix };
}

/** Makes a verb of that. */
export function laneVerb({ act = passReceiptOn, detailsOf, ...verb }: LaneVerb): Verb {
  /** With no details, a node only lists its lanes. */
  async function task(dirs: Dirs, { name, details }: { name?: string; details?: Details }) {
    const acting = presentLanes(dirs).filter((lane) => isNamed(rowOf(lane), name)).map(async (lane) => {
      const refusal = (error: unknown): Outcome => ({ ok: false, ...sentenceOf(error) });
      return { ...rowOf(lane), ...details && await act(dirs, lane, details).catch(refusal) };
    });
    return { lanes: await Promise.all(acting) };
  }

  /** Without `--all`, the nodes are first asked for their lanes, and one is chosen. */
  async function askLanes(call: Call, fleet: Fleet, details: Details) {
    if (call.flag("all")) return runOn(fleet, task, { details, name: call.value("lane") });
    const listed = await runOn(fleet, task, {});
    const chosen = chooseLane(fleet, call, listed);
    const patient = { ...only(fleet, [chosen]), seconds: fleet.seconds + (details.seconds ?? 0) };
    const done = await runOn(patient, task, { details, name: chosen.lane });
    const inDoubt = "It may have been done all the same, so look at status before you try again.";
    const told = done.map((result) => result.error ? { ...result, error: `${inDoubt} ${result.error}` } : result);
    return [...told, ...listed.filter(({ error }) => error)];
  }

  return nodeVerb({
    ...verb,
    flags: { ...LANE_FLAG, ...verb.flags ?? { all: "Choose every live lane, or with --lane every lane of that name" } },
    task,
    coversHub: isElsewhere,
    async ask(call, fleet) {
      const nodes = await askLanes(call, fleet, await detailsOf(call));
      demandLanes(fleet, nodes, call.value("lane"));
      return { ok: lanesIn(nodes).every(({ ok }) => ok), nodes };
    },
    exitCode({ ok, nodes }, call) {
      // A job that was taken must not look as if it had failed, because some other node is down.
      if (ok && call.verb === "send") return lanesIn(nodes)[0]?.queued ? 3 : 0;
    },
    print({ nodes }, fleet) {
      for (const { text = "", fix, answer, ...row } of lanesIn(nodes)) {
        printWrapped(`${laneTitle(row, fleet)}: ${advised(fleet, row, { text, fix })}`);
        if (answer !== undefined) printText(answer);
      }
      printFailures(fleet, nodes);
    },
  });
}
