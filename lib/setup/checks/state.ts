/** Whether the state folder takes writes, and what its lanes report. */
import * as fs from "node:fs";
import { newId } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { ifExists, makeDir, messageOf } from "../../base/runtime.ts";
import { journalFiles } from "../../state/journal.ts";
import { liveLanes } from "../../state/live.ts";
import { fail, type Finding, warn } from "../finding.ts";

/** More than a lane and a handoff take. An empty file could still be made on a full disk. */
const PROBE_BYTES = 64 << 10;

/** Writes as the store does: a draft, then a hard link to it. */
function probe(dir: string): void {
  const [draft, link] = [`${dir}/${newId()}.tmp`, `${dir}/${newId()}.tmp`];
  try {
    fs.writeFileSync(draft, new Uint8Array(PROBE_BYTES).fill(32), { mode: 0o600, flush: true });
    fs.linkSync(draft, link);
  } finally {
    for (const path of [draft, link].filter(fs.existsSync)) fs.rmSync(path);
  }
}

/** A state folder that is full or read-only, or has a part that is. */
export function stateFindings(dirs: Dirs): Finding[] {
  try {
    makeDir(dirs.state);
    probe(dirs.state);
    for (const path of [`${dirs.state}/lanes`, `${dirs.state}/archive`, journalFiles(dirs)[1]]) {
      ifExists(() => fs.accessSync(path, fs.constants.W_OK));
    }
    return [];
  } catch (error) {
    const text = `${dirs.state} cannot be written to (${messageOf(error)}).`;
    return [fail("state", text, "Free some space there, or mend its owner and permissions.")];
  }
}

/** The reports that stand in live lanes. */
export function laneFindings(dirs: Dirs): Finding[] {
  return liveLanes(dirs).flatMap(({ key, reports }) =>
    Object.values(reports).map((text) =>
      warn(`lane ${key}`, text, `For its history, run: next-cycle log --lane ${key}`)
    )
  );
}
