import * as fs from "node:fs";
import { laneDir } from "../../lib/base/paths.ts";
import { encodeLane } from "../../lib/state/lane_files.ts";
import { readStored } from "../../lib/state/lane_files.ts";

/** Edits a lane's stored state behind the product's back, to stand for time that a test cannot wait. */
export function editLane(box, key, edit) {
  while (true) {
    const { lane, number } = readStored(box.dirs, `${key}`);
    edit(lane);
    try {
      return fs.linkSync(
        box.write(`lane-${Math.random()}`, encodeLane(lane)),
        `${laneDir(box.dirs, key)}/${number + 1}.json`,
      );
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
  }
}
