import * as fs from "node:fs";
import { laneDir } from "../../lib/base/paths.ts";
import { readStored, stateFile } from "../../lib/state/lane_files.ts";

/** Edits a lane's stored state behind the product's back, to stand for time that a test cannot wait. */
export function editLane(box, key, edit) {
  while (true) {
    const { lane, number } = readStored(box.dirs, `${key}`);
    edit(lane);
    try {
      return fs.linkSync(
        box.write(`lane-${Math.random()}`, lane),
        `${laneDir(box.dirs, key)}/${stateFile(number + 1)}`,
      );
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
  }
}
