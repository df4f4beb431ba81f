/** The mod driver: files that pass between a lane and `hooks/mod`. */
import { peekJson, readText, remove, replaceFile, sleep, stat, string } from "../core/runtime.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import type { Means } from "../lane/events.ts";
import type { Job, Lane } from "../lane/lane.ts";
import { readLane } from "../state/lane_files.ts";
import type { Driver, Order, Result } from "./driver.ts";

/** What the mod gives `/compact`, by which it and our PreCompact hook know that compaction from any other. */
export const OUR_COMPACTION = "for next-cycle";

/** The mod looks for an order at least every 3 s. */
const ORDER_MS = 4500;
const CRONS_MS = 20_000;

/** Hands a job to the mod inside Claude Code, as a file. */
export const mod: Driver = {
  prepare: (order) =>
    Promise.resolve(hasMod(order.dirs, order.lane) ? { act: () => deliver(order) } : { failure: "mod-missing" }),
  inspect(dirs, lane, { job, sent }) {
    // A mod that fails at an order hides itself.
    if (!hasMod(dirs, lane)) return Promise.resolve("mod-silent");
    return Promise.resolve(sent ? setbackOf(dirs, lane, job) : undefined);
  },
};

/** Where the mod says what became of an order that starts no turn: `swapped`, `skipped`, `refused` or `done`. */
function outcomePath(dirs: Dirs, { key }: Lane): string {
  return `${laneDir(dirs, key)}/outcome.json`;
}

function hasOutcome(dirs: Dirs, lane: Lane, job: Job, outcome: string): boolean {
  const said = peekJson(outcomePath(dirs, lane));
  return said.id === job.id && said.outcome === outcome;
}

/** Why the mod has not carried out an order that it took, if it has said so. */
function setbackOf(dirs: Dirs, lane: Lane, job: Job): "held" | "mod-refused" | undefined {
  if (hasOutcome(dirs, lane, job, "skipped")) return "held";
  if (hasOutcome(dirs, lane, job, "refused")) return "mod-refused";
}

/** The id of the clear for which the mod has replaced this session's conversation, if the lane does not know yet. */
export function unconfirmedSwap(dirs: Dirs, lane: Lane): string | undefined {
  const { id, session, outcome, at } = peekJson(outcomePath(dirs, lane));
  const isOfLane = session === lane.session && Number(at) >= (lane.started ?? 0);
  if (outcome === "swapped" && isOfLane && id !== lane.swap) return string(id);
}

/** What a job does to the crons, which the mod can do with no turn. */
function cronOrderOf({ lostCrons, deleted, crons }: Lane, { kind }: Job): object | undefined {
  if (kind === "restore-crons") return { make: lostCrons };
  if (kind === "delete-crons") return { delete: deleted?.crons };
  if (kind === "end-loop") return { delete: crons, all: true };
}

/** The mod takes an order by renaming it, and we take it back by removing it, so exactly one of us gets it. */
async function deliver({ dirs, lane, job, after, ahead, message }: Order): Promise<Result> {
  const path = `${laneDir(dirs, lane.key)}/job.json`;
  const until = Date.now() + ORDER_MS;
  const crons = cronOrderOf(lane, job);
  const swap = message === undefined ? undefined : { message, instructions: OUR_COMPACTION };
  const { id, text } = job;
  if (setbackOf(dirs, lane, job) || hasOutcome(dirs, lane, job, "done")) remove(outcomePath(dirs, lane));
  const order = { v: 2, id, session: lane.session, text, after, ahead, until, crons, swap };
  replaceFile(path, JSON.stringify(order));

  const isWanted = (): boolean => {
    const now = readLane(dirs, lane.key);
    return now?.promptAt === lane.promptAt && now.attempt?.job.id === job.id && !now.endingAt;
  };
  while (stat(path) && Date.now() < until && isWanted() && hasMod(dirs, lane)) await sleep(10);
  if (remove(path)) return isWanted() ? "mod-silent" : "held";
  return crons ? awaitCrons(dirs, lane, job) : "sent";
}

/** Making or deleting crons starts no turn, so no hook confirms it: the mod says when the list is as it should be. */
async function awaitCrons(dirs: Dirs, lane: Lane, job: Job): Promise<Result> {
  for (const deadline = Date.now() + CRONS_MS; Date.now() < deadline && hasMod(dirs, lane); await sleep(25)) {
    if (hasOutcome(dirs, lane, job, "done")) return "done";
    const setback = setbackOf(dirs, lane, job);
    if (setback) return setback;
  }
  return "mod-silent";
}

type Where = Pick<Lane, "key" | "pid" | "pane" | "session" | "previous">;

/** Whether the mod has shown itself in this lane: it writes the session's id at each turn, if it can work. */
export function hasMod(dirs: Dirs, { key, session, previous }: Where): boolean {
  const shown = readText(`${laneDir(dirs, key)}/mod`);
  return shown !== undefined && (shown === session || shown === previous);
}

/** What a lane offers the drivers. */
export function meansOf(dirs: Dirs, lane: Where): Means {
  return { hasMod: hasMod(dirs, lane), hasPane: Boolean(lane.pane && lane.pid) };
}
