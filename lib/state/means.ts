import { readText } from "../base/files.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import type { Means } from "../lane/events.ts";
import type { Lane } from "../lane/lane.ts";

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
