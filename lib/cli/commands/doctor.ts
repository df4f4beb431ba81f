import process from "node:process";
import type { NodeResult } from "../../remote/protocol.ts";
import { doctor, type DoctorOptions, type DoctorReport } from "../../setup/doctor.ts";
import { drift } from "../../setup/drift.ts";
import type { Finding } from "../../setup/finding.ts";
import { type Call, type Command, type Job, JSON_FLAG } from "../command.ts";
import { findingText, levelled, problemLines } from "../findings.ts";
import { type Fleet, fleetOf, NODE_FLAGS, startOn } from "../fleet.ts";
import { showProgress } from "../progress.ts";
import { hanging, isTerminal, paint, print, printJson, printLines } from "../terminal.ts";

type Answer = DoctorReport & { home: string };
type Checked = NodeResult<Answer> & { ok: boolean; findings: Finding[] };

const job: Job<DoctorOptions, Answer> = {
  verb: "doctor",
  copy: "sent",
  run: async (dirs, options, { step }) => ({ ...await doctor(dirs, options, step), home: dirs.home }),
};

function checked(result: NodeResult<Answer>): Checked {
  const findings = result.findings ?? [{ check: "node", level: "fail", text: result.error ?? "" }];
  return { ok: findings.every(({ level }) => level !== "fail"), ...result, findings };
}

function nodeLine({ node, ok, error, build, claude }: Checked, nameWidth: number): string {
  const facts = error ? "not checked" : `${build ?? "not installed"}, Claude ${claude ?? "not found"}`;
  return levelled(ok ? "ok" : "fail", `${node.padEnd(nameWidth)} ${facts}`);
}

function printBriefly(fleet: Fleet, nodes: Checked[]): void {
  const nameWidth = Math.max(...nodes.map(({ node }) => node.length));
  printLines([...nodes.map((node) => nodeLine(node, nameWidth)), ""]);
  const problems = problemLines(fleet, nodes);
  if (problems.length > 0) printLines([...problems, ""]);
}

function printInFull(fleet: Fleet | undefined, nodes: Checked[]): void {
  for (const { node, findings } of nodes) {
    if (fleet) print(paint(node, "bold"));
    printLines([...findings.map((finding) => findingText(fleet, [node], finding)), ""]);
  }
}

async function run(call: Call): Promise<number> {
  const live = call.flag("live");
  const fleet = await fleetOf(call, live ? "5m" : undefined);
  const takesAWhile = live || (fleet && isTerminal);
  const progress = takesAWhile && !call.flag("json") ? showProgress() : undefined;
  const options = { notify: call.flag("notify"), live, project: process.cwd() };
  const results = await Promise.all(startOn(fleet, job, options, { interruptible: live, onStep: progress?.onStep }));
  progress?.end();

  const nodes = results.map(checked);
  const differences = drift(nodes);
  const broken = nodes.filter(({ ok }) => !ok).map(({ node }) => node);
  const ok = broken.length === 0;
  if (call.flag("json")) {
    printJson({ ok, nodes, drift: differences });
    return ok ? 0 : 1;
  }
  if (fleet && !call.flag("verbose")) printBriefly(fleet, nodes);
  else printInFull(fleet, nodes);
  if (fleet && differences.length > 0) {
    // The remedy is aimed anew, since it may need --ssh-config too.
    const compared = nodes.filter(({ build }) => build).map(({ node }) => node);
    const aimed = differences.map((found) => ({ ...found, remedy: found.remedy?.replace(/ --nodes [^ `]+/, "") }));
    printLines([...aimed.map((finding) => findingText(fleet, compared, finding)), ""]);
  }
  print(hanging("", ok ? "The cycle can work." : `A check failed on ${broken.join(", ")}.`));
  return ok ? 0 : 1;
}

/** `next-cycle doctor`. */
export const command: Command = {
  about: "Check that the cycle can work",
  flags: {
    ...NODE_FLAGS,
    live: "Prove the cycle on the node's own Claude Code; the limit is then 5m",
    notify: "Send a test message to each target",
    verbose: "With --nodes, show the checks that passed too",
    ...JSON_FLAG,
  },
  examples: ["doctor", "doctor --live", "doctor --nodes all --notify"],
  job,
  run,
};
