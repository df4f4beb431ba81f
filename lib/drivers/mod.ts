import { type Dirs, laneDir } from "../base/paths.ts";
import { replaceFile } from "../base/files.ts";
import { remove, sleep, stat } from "../base/runtime.ts";
import type { Lane } from "../lane/lane.ts";
import { hasMod } from "../state/live.ts";
import { readLane } from "../state/store.ts";
import type { Hand, Job } from "./drive.ts";

/** The mod looks for an order at least every 3 s. */
const ORDER_MS = 4500;

/** Hands a job to the mod as a file. The mod takes it by removing it, so exactly one of us gets it. */
export function modHand(dirs: Dirs, lane: Lane): Hand {
  if (!hasMod(dirs, lane)) {
    return { broken: "the mod is not loaded in this session; restart Claude Code, or set driver to auto" };
  }
  const path = `${laneDir(dirs, lane.key)}/order.json`;
  return {
    act: async ({ text, after, ahead }: Job) => {
      const until = Date.now() + ORDER_MS;
      replaceFile(path, JSON.stringify({ v: 1, session: lane.session, text, after, ahead, until }));
      const stands = (): boolean => Date.now() < until && (readLane(dirs, lane.key)?.promptAt ?? Infinity) <= after;
      while (stat(path) && stands()) await sleep(10);
      return !remove(path);
    },
  };
}
