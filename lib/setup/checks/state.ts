/** Whether a lane can record its trouble and tell of it, and what the lanes report. */
import { statSync } from "node:fs";
import { messageOf } from "../../core/json.ts";
import { counted } from "../../base/format.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { ours, REINSTALL, SEE_LOG } from "../../base/remedy.ts";
import type { Target } from "../../config/targets.ts";
import { isWatched } from "../../lane/lane.ts";
import { isModless, presentLanes } from "../../state/lanes.ts";
import { backlogOf, backlogText, errorInWriting } from "../../state/outbox.ts";
import { messageOfVerb, nodeName, storedTargets } from "../../notify/message.ts";
import { sendMessage } from "../../notify/send.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";

/** A folder that is full or read-only. */
export function writingFindings(dir: string, check: string): Finding[] {
  const error = errorInWriting(dir);
  const advice = "Make that folder, free some space there, or mend its owner and permissions.";
  return error ? [fail(check, `${dir} cannot be written to (${messageOf(error)}).`, advice)] : [];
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
  const node = nodeName(dirs);
  const message = messageOfVerb(node, "test", "doctor", `${node}: This is a test message from next-cycle.`);
  const problem = await sendMessage(target, message, { tries: 1 });
  if (problem) return fail("notify", `${name} did not take the test: ${problem}.`, `Check it in ${configPath(dirs)}.`);
  return ok("notify", `${name} took the test.`);
}

/** The targets, what waits for them, and the file that holds their secrets. With `test`, each is sent a message. */
export async function notifyFindings(dirs: Dirs, { test = false }): Promise<Finding[]> {
  const stored = storedTargets(dirs);
  if (stored.length === 0) {
    const text = "No target is set, so a stuck lane tells only its own session.";
    return [(test ? fail : warn)("notify", text, ours("Run", "notify", "add"))];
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
  if (backlog) findings.push(warn("notify", backlogText(backlog), SEE_LOG));
  const othersHaveAccess = (statSync(configPath(dirs)).mode & 0o077) !== 0;
  if (othersHaveAccess) findings.push(warn("notify", `Others can read ${configPath(dirs)}.`, REINSTALL));
  return findings;
}
