import type { Dirs } from "../base/paths.ts";
import { newId, replaceFile } from "../base/files.ts";
import type { Settings } from "../config/settings.ts";
import { messageOf } from "../base/runtime.ts";
import { commit } from "../state/commit.ts";
import { claimClear, unclaimClear } from "../lane/moves.ts";

/** Creates the marker file for the lane's open request; false if that is gone. The user's script types `/clear`. */
export function placeMarker(dirs: Dirs, key: string, { marker, handoffMaxAge }: Settings): boolean {
  const id = commit(dirs, key, (change) => {
    const { lane } = change;
    lane.worker = newId();
    if (!lane.request || !claimClear(change, lane.worker, lane.request.id, handoffMaxAge * 1000)) return;
    lane.request.marker = marker;
    return lane.request.id;
  })?.result;
  if (!id) return false;
  try {
    replaceFile(marker, `${key}\n`);
    return true;
  } catch (error) {
    commit(dirs, key, (change) => unclaimClear(change, id));
    throw new Error(`cannot create the marker ${marker} (${messageOf(error)}); set marker to another path`);
  }
}
