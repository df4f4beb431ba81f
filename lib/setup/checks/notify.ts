/** Whether a stuck lane can tell anyone. */
import { statSync } from "node:fs";
import { configPath, type Dirs } from "../../base/paths.ts";
import type { Target } from "../../config/targets.ts";
import { send, testMessage } from "../../cycle/send.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";
import { quote } from "../quote.ts";
import { nodeName } from "../record.ts";

async function testFinding(dirs: Dirs, target: Target, index: number): Promise<Finding> {
  const name = `Target ${index + 1} (${target.type})`;
  const problem = await send(target, testMessage(nodeName(dirs)), { tries: 1 });
  if (problem) return fail("notify", `${name}: ${problem}.`, `Check it in ${configPath(dirs)}.`);
  return ok("notify", `${name} took the test.`);
}

/** The targets, and the file that holds their secrets. With `test`, each target is sent a message. */
export async function notifyFindings(dirs: Dirs, targets: Target[], { test = false }): Promise<Finding[]> {
  if (targets.length === 0) {
    const finding = test ? fail : warn;
    const text = "No target is set, so a stuck lane tells only its own session.";
    return [finding("notify", text, "Run: next-cycle notify add")];
  }
  const findings = test
    ? await Promise.all(targets.map((target, index) => testFinding(dirs, target, index)))
    : [ok("notify", `Targets: ${targets.map(({ type }) => type).join(", ")}.`)];
  const path = configPath(dirs);
  const othersHaveAccess = (statSync(path).mode & 0o077) !== 0;
  if (othersHaveAccess) findings.push(warn("notify", `Others can read ${path}.`, `Run: chmod 600 ${quote(path)}`));
  return findings;
}
