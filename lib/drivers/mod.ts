import { readText, replaceFile } from "../base/files.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import { remove, sleep, stat } from "../base/runtime.ts";
import type { Lane } from "../lane/lane.ts";
import { hasMod } from "../state/means.ts";
import { readLane } from "../state/lane_files.ts";
import type { Driver, Order, Result } from "./driver.ts";

/** The mod looks for an order at least every 3 s. */
const ORDER_MS = 4500;
const CRONS_MS = 20_000;

/** Hands a job to the mod inside Claude Code, as a file. */
export const mod: Driver = {
  prepare: (order) =>
    Promise.resolve(hasMod(order.dirs, order.lane) ? { act: () => deliver(order) } : { failure: "mod-missing" }),
  // A mod that fails at an order hides itself.
  inspect: (dirs, lane) => Promise.resolve(hasMod(dirs, lane) ? undefined : "mod-silent"),
};

/** The mod takes an order by renaming it, and we take it back by removing it, so exactly one of us gets it. */
async function deliver({ dirs, lane, job, after, ahead }: Order): Promise<Result> {
  const path = `${laneDir(dirs, lane.key)}/order.json`;
  const until = Date.now() + ORDER_MS;
  const crons = job.kind === "restore-crons" ? lane.lostCrons : undefined;
  replaceFile(path, JSON.stringify({ v: 1, session: lane.session, text: job.text, after, ahead, until, crons }));

  const isWanted = (): boolean => {
    const now = readLane(dirs, lane.key);
    return now?.promptAt === lane.promptAt && now.attempt?.job.id === job.id && !now.endingAt;
  };
  while (stat(path) && Date.now() < until && isWanted() && hasMod(dirs, lane)) await sleep(10);
  if (remove(path)) return isWanted() ? "mod-silent" : "held";
  return crons ? awaitCrons(dirs, lane, until) : "sent";
}

/** Making crons starts no turn, so no hook confirms it: the mod says when it has found them all in the list. */
async function awaitCrons(dirs: Dirs, lane: Lane, until: number): Promise<Result> {
  for (const deadline = Date.now() + CRONS_MS; Date.now() < deadline && hasMod(dirs, lane); await sleep(25)) {
    if (readText(`${laneDir(dirs, lane.key)}/order.done`) === `${until}`) return "done";
  }
  return "mod-silent";
}
