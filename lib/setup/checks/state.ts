/** Whether a lane can record its trouble and tell of it, and what the lanes report. */
import * as fs from "node:fs";
import { statSync } from "node:fs";
import { ifExists, makeDir, messageOf, newId } from "../../core/runtime.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { ours } from "../../base/remedy.ts";
import type { Target } from "../../config/targets.ts";
import { journalFiles } from "../../state/journal.ts";
import { liveLanes } from "../../state/lane_files.ts";
import { nodeName, storedTargets } from "../../notify/message.ts";
import { backlogOf, backlogText } from "../../notify/outbox.ts";
import { sendMessage, testMessage } from "../../notify/send.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";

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
    Object.values(reports).map(({ text }) =>
      warn(`lane ${key}`, text, ours("For its history, run", "log", "--lane", key))
    )
  );
}

async function testFinding(dirs: Dirs, target: Target, number: number): Promise<Finding> {
  const name = `Target ${number} (${target.type})`;
  const problem = await sendMessage(target, testMessage(nodeName(dirs)), { tries: 1 });
  if (problem) return fail("notify", `${name}: ${problem}.`, `Check it in ${configPath(dirs)}.`);
  return ok("notify", `${name} took the test.`);
}

/** The targets, what waits for them, and the file that holds their secrets. With `test`, each is sent a message. */
export async function notifyFindings(dirs: Dirs, { test = false }): Promise<Finding[]> {
  const stored = storedTargets(dirs);
  if (stored.length === 0) {
    const finding = test ? fail : warn;
    const text = "No target is set, so a stuck lane tells only its own session.";
    return [finding("notify", text, ours("Run", "notify", "add"))];
  }
  const valid = stored.flatMap(({ target, number }) => target ? { target, number } : []);
  const findings = test
    ? await Promise.all(valid.map(({ target, number }) => testFinding(dirs, target, number)))
    : [ok("notify", `Targets: ${valid.map(({ target }) => target.type).join(", ") || "none that is valid"}.`)];
  for (const { number, problem } of stored.filter(({ problem }) => problem)) {
    const text = `Target ${number} in ${configPath(dirs)} is not valid: ${problem}.`;
    findings.push(fail("notify", text, "Mend or remove it. Its alerts wait for a day."));
  }
  const backlog = backlogOf(dirs);
  if (backlog) findings.push(warn("notify", backlogText(backlog), ours("To see why, run", "log")));
  const path = configPath(dirs);
  const othersHaveAccess = (statSync(path).mode & 0o077) !== 0;
  if (othersHaveAccess) {
    findings.push(warn("notify", `Others can read ${path}.`, { text: "Run", commands: [["chmod", "600", path]] }));
  }
  return findings;
}
