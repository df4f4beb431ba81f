/** What `install` and `uninstall` share. */
import { dirsOf } from "../base/paths.ts";
import { env } from "../base/runtime.ts";
import { rememberNodes } from "../remote/node_list.ts";
import type { NodeResult } from "../remote/protocol.ts";
import type { InstallOptions, SetupReport } from "../setup/install.ts";
import type { Call, Job } from "./command.ts";
import { findingText, problemLines } from "./findings.ts";
import { allAnswered, type Fleet, fleetOf, fromNodes, startOn } from "./fleet.ts";
import { card, type Cell, table } from "./layout.ts";
import { pasteable } from "./pasteable.ts";
import { showProgress } from "./progress.ts";
import { hanging, paint, print, printJson, printLines } from "./terminal.ts";

type Result = NodeResult<SetupReport>;

/** The flag of both verbs. */
export const DRY_RUN_FLAG = { "dry-run": "Show what would change, and change nothing" };

const HEAD = ["NODE", "SYSTEM", "RUNTIME", "CLAUDE", "BEFORE", "AFTER", "RESULT"];

function changeLines({ changes = [] }: Result, dryRun: boolean): string[] {
  if (changes.length === 0) return [];
  const lines = changes.map((change) => hanging(change.startsWith(" ") ? "    " : "  ", change.trim(), { indent: 6 }));
  return [dryRun ? "Would change:" : "Changed:", ...lines];
}

/** A finding does not undo an install, so none is shown as a failure. */
function asWarnings({ node, findings = [] }: Result) {
  return { node, findings: findings.map((finding) => ({ ...finding, level: "warn" as const })) };
}

function printNodes(fleet: Fleet, results: Result[], dryRun: boolean): void {
  for (const result of results) {
    if (dryRun && result.changes?.length) printLines([paint(result.node, "bold"), ...changeLines(result, dryRun), ""]);
  }
  const problems = problemLines(fleet, results.map(asWarnings));
  if (problems.length > 0) printLines([...problems, ""]);

  const outcome = ({ node, error, result }: Result): Cell => {
    if (error) return [`failed: ${fromNodes(fleet, [node], error)}`, "red"];
    return dryRun ? `would be ${result}` : `${result}`;
  };
  const row = (result: Result): Cell[] => {
    const { node, system, runtime, claude, before, after } = result;
    return [...[node, system, runtime, claude, before, after].map((text) => text ?? "-"), outcome(result)];
  };
  const asCard = (result: Result): string => {
    const { node, system, runtime, claude, before, after } = result;
    const facts = [after, before !== after && before && `was ${before}`, system, runtime, claude && `Claude ${claude}`];
    return card(node, [outcome(result), { facts: facts.flatMap((fact) => fact || []) }]);
  };
  printLines(table(HEAD, results.map(row)) ?? results.map(asCard));
}

function printHere(result: Result, dryRun: boolean, summary: string): void {
  if (result.error) throw new Error(result.error);
  printLines(changeLines(result, dryRun));
  printLines(asWarnings(result).findings.map((finding) => findingText(undefined, [], finding)));
  print(hanging("", dryRun ? `Dry run: it would be ${result.result}. Nothing was changed.` : pasteable(summary)));
}

/** Runs the job of either verb and prints the outcome. `summarise` gives the last sentence for this machine alone. */
export async function runSetup(
  call: Call,
  job: Job<InstallOptions, SetupReport>,
  options: InstallOptions,
  summarise: (result: Result) => string,
): Promise<number> {
  const dryRun = call.flag("dry-run");
  const fleet = await fleetOf(call);
  const progress = fleet && !call.flag("json") ? showProgress() : undefined;
  const results = await Promise.all(startOn(fleet, job, { ...options, dryRun }, { onStep: progress?.onStep }));
  progress?.end();

  const ok = allAnswered(results);
  if (call.flag("json")) printJson({ ok, dryRun, nodes: results.map((result) => ({ ok: !result.error, ...result })) });
  else if (fleet) printNodes(fleet, results, dryRun);
  else if (results[0]) printHere(results[0], dryRun, summarise(results[0]));

  if (fleet && job.verb === "install" && !dryRun) {
    // A node that is down is remembered, but not a name that means nothing to ssh.
    const nodes = results.filter(({ errorCode }) => errorCode !== "unknown-host").map(({ node }) => node);
    rememberNodes(dirsOf(env), { nodes, sshConfig: fleet.sshConfig });
  }
  return ok ? 0 : 1;
}
