/** What `install` and `uninstall` share. */
import type { InstallOptions, SetupReport } from "../setup/install.ts";
import type { NodeResult } from "../remote/protocol.ts";
import type { Call, NodeTask } from "./command.ts";
import { findingText, problemLines } from "./findings.ts";
import { failureOf, type Fleet } from "./fleet.ts";
import { card, type Cell, table } from "./layout.ts";
import { runInSteps } from "./node_verb.ts";
import { hanging, paint, print, printLines } from "./terminal.ts";

type Result = NodeResult<SetupReport>;
/** The task of either verb. */
export type SetupTask = NodeTask<InstallOptions, SetupReport>;

/** The flag of both verbs. */
export const DRY_RUN_FLAG = { "dry-run": "Show what would change, and change nothing" };

const HEAD = ["NODE", "SYSTEM", "RUNTIME", "CLAUDE", "BEFORE", "AFTER", "RESULT"];

function changeLines({ changes = [] }: Result): string[] {
  if (changes.length === 0) return [];
  const lines = changes.map((change) => hanging(change.startsWith(" ") ? "    " : "  ", change.trim(), { indent: 6 }));
  return ["Would change:", ...lines];
}

/** A finding does not undo an install, so none is shown as a failure. */
function asWarnings({ node, home, findings = [] }: Result) {
  return { node, home, findings: findings.map((finding) => ({ ...finding, level: "warn" as const })) };
}

function printNodes(fleet: Fleet, results: Result[], dryRun: boolean): void {
  for (const result of results) {
    if (dryRun && result.changes?.length) printLines([paint(result.node, "bold"), ...changeLines(result), ""]);
  }
  const problems = problemLines(fleet, results.map(asWarnings));
  if (problems.length > 0) printLines([...problems, ""]);

  const outcome = (result: Result): Cell => {
    if (result.error) return [`failed: ${failureOf(fleet, result)}`, "red"];
    return `${dryRun ? "would be " : ""}${result.result}`;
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
  if (result.error) throw new Error(failureOf(undefined, result));
  if (dryRun) printLines(changeLines(result));
  printLines(asWarnings(result).findings.map((finding) => findingText(undefined, [], finding)));
  print(hanging("", dryRun ? `Dry run: it would be ${result.result}. Nothing was changed.` : summary));
}

/** Runs the task of either verb. */
export async function askSetup(call: Call, fleet: Fleet | undefined, task: SetupTask, options: InstallOptions = {}) {
  const dryRun = call.flag("dry-run");
  const results = await runInSteps(fleet, task, { ...options, dryRun }, { shown: fleet && !call.flag("json") });
  return { dryRun, nodes: results.map((result) => ({ ok: !result.error, ...result })) };
}

/** Prints what either verb has done. `summarise` gives the last sentence for this machine alone. */
export function printSetup(
  { nodes, dryRun }: { nodes: Result[]; dryRun: boolean },
  fleet: Fleet | undefined,
  summarise: (result: Result) => string,
): void {
  if (fleet) printNodes(fleet, nodes, dryRun);
  else if (nodes[0]) printHere(nodes[0], dryRun, summarise(nodes[0]));
}
