/** Whether a lane can record its trouble and tell of it, and what the lanes report. */
import * as fs from "node:fs";
import { ifExists, messageOf, newId, remove, replaceFile } from "../../core/runtime.ts";
import { counted } from "../../base/format.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { ours } from "../../base/remedy.ts";
import type { Target } from "../../config/targets.ts";
import { isWatched } from "../../lane/lane.ts";
import { isModless, presentLanes } from "../../state/lanes.ts";
import { nodeName, storedTargets } from "../../notify/message.ts";
import { backlogOf, backlogText } from "../../state/outbox.ts";
import { sendMessage, testMessage } from "../../notify/send.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";

/** More than a lane and a handoff take. An empty file could still be made on a full disk. */
const PROBE_BYTES = 64 << 10;

/** A folder that is missing, full or read-only, or has a part of ours that is. */
export function stateFindings(dir: string, check: string): Finding[] {
  const probe = `${dir}/${newId()}.tmp`;
  try {
    replaceFile(probe, " ".repeat(PROBE_BYTES));
    remove(probe);
    for (const name of ["lanes", "archive", "journal.jsonl"]) {
      ifExists(() => fs.accessSync(`${dir}/${name}`, fs.constants.W_OK));
    }
    return [];
  } catch (error) {
    const text = `${dir} cannot be written to (${messageOf(error)}).`;
    return [fail(check, text, "Make that folder, free some space there, or mend its owner and permissions.")];
  }
}

/** The sessions that run with no mod, whatever the cause, with the work that waits there. */
export function modlessFindings(dirs: Dirs): Finding[] {
  return presentLanes(dirs).filter((lane) => !lane.end && isModless(dirs, lane)).map((lane) => {
    const jobs = lane.queue.length > 0 ? ` Its queue has ${counted(lane.queue.length, "job")}.` : "";
    const work = isWatched(lane) ? ` Its work is not looked after until then.${jobs}` : "";
    const text = `The session in ${lane.place.project} is not cleared until it loads the mod.${work}`;
    const advice = "Unless it does so when its turn ends, type /reload-plugins there. " +
      "If that does not help, a setting or a policy has turned mods off.";
    return fail(`lane ${lane.key}`, text, advice);
  });
}

/** The reports that stand in lanes. One that the Stop hook does not run means that the cycle cannot work there. */
export function laneFindings(dirs: Dirs): Finding[] {
  return presentLanes(dirs).filter(({ end }) => !end).flatMap(({ key, reports }) =>
    Object.entries(reports).map(([code, { text }]) =>
      (code === "hooks-gone" ? fail : warn)(`lane ${key}`, text, ours("For its history, run", "log", "--lane", key))
    )
  );
}

async function testFinding(dirs: Dirs, target: Target, number: number): Promise<Finding> {
  const name = `Target ${number} (${target.type})`;
  const problem = await sendMessage(target, testMessage(nodeName(dirs)), { tries: 1 });
  if (problem) return fail("notify", `${name} did not take the test: ${problem}.`, `Check it in ${configPath(dirs)}.`);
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
    : [ok("notify", `Alerts go to ${valid.map(({ target }) => target.type).join(", ") || "no target"}.`)];
  for (const { number, problem } of stored.filter(({ problem }) => problem)) {
    const text = `Target ${number} in ${configPath(dirs)} is not valid: ${problem}.`;
    findings.push(fail("notify", text, "Mend or remove it. Its alerts wait for a day."));
  }
  const backlog = backlogOf(dirs);
  if (backlog) findings.push(warn("notify", backlogText(backlog), ours("To see why, run", "log")));
  const path = configPath(dirs);
  const othersHaveAccess = (fs.statSync(path).mode & 0o077) !== 0;
  if (othersHaveAccess) {
    findings.push(warn("notify", `Others can read ${path}.`, { text: "Run", commands: [["chmod", "600", path]] }));
  }
  return findings;
}
