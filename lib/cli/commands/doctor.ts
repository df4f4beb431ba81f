import process from "node:process";
import { ours, type Remedy } from "../../base/remedy.ts";
import { KEYS } from "../../config/settings.ts";
import { doctor, type DoctorOptions, type DoctorReport } from "../../setup/doctor.ts";
import { type Finding, warn } from "../../setup/finding.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import type { NodeTask } from "../command.ts";
import { findingText, levelled, problemLines } from "../findings.ts";
import type { Fleet } from "../fleet.ts";
import { nodeVerb, runInSteps } from "../node_verb.ts";
import { hanging, isTerminal, paint, print, printLines } from "../terminal.ts";

type Node = { node: string } & Partial<DoctorReport>;

/** The nodes that have each value. */
function groupsOf(nodes: Node[], valueOf: (node: Node) => string | null | undefined) {
  const groups = Map.groupBy(nodes.filter(valueOf), (node) => valueOf(node) ?? "");
  return [...groups].map(([value, members]) => ({ value, names: members.map(({ node }) => node) }));
}

function remedyFor(key: string, commonest: string): Remedy {
  if (key === "version") return ours("To give each this machine's version, run", "install");
  return ours("To make them alike, run", "config", key, commonest);
}

/** The version and the settings that differ between installed nodes. */
function drift(nodes: Node[]): Finding[] {
  const installed = nodes.filter(({ build }) => build);
  return ["version", ...KEYS].flatMap((key) => {
    const groups = groupsOf(installed, (node) => key === "version" ? node.build : node.settings?.[key]);
    if (groups.length < 2) return [];
    const spread = groups.map(({ value, names }) => `${value} on ${names.join(", ")}`).join("; ");
    const commonest = groups.reduce((most, group) => group.names.length > most.names.length ? group : most);
    const finding = warn("drift", `${key} differs: ${spread}.`, remedyFor(key, commonest.value));
    return { ...finding, remedy: `${finding.remedy} --nodes ${installed.map(({ node }) => node)}` };
  });
}

type Answer = DoctorReport & { home: string };
type Checked = NodeResult<Answer> & { ok: boolean; findings: Finding[] };

const task: NodeTask<DoctorOptions, Answer> = {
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

/** `next-cycle doctor`. */
export const command = nodeVerb({
  about: "Check that the cycle can work",
  flags: {
    live: "Prove the cycle on the node's own Claude Code; the limit is then 5m",
    notify: "Send a test message to each target",
    verbose: "With --nodes, show the checks that passed too",
  },
  examples: ["doctor", "doctor --live", "doctor --nodes all --notify"],
  task,
  timeout: (call) => call.flag("live") ? "5m" : undefined,
  async ask(call, fleet) {
    const live = call.flag("live");
    const shown = (live || (fleet && isTerminal)) && !call.flag("json");
    const options = { notify: call.flag("notify"), live, project: process.cwd() };
    const nodes = (await runInSteps(fleet, task, options, { shown, interruptible: live })).map(checked);
    return { ok: nodes.every(({ ok }) => ok), nodes, drift: drift(nodes) };
  },
  print({ ok, nodes, drift }, fleet, call) {
    if (fleet && !call.flag("verbose")) printBriefly(fleet, nodes);
    else printInFull(fleet, nodes);
    const compared = nodes.filter(({ build }) => build).map(({ node }) => node);
    if (drift.length > 0) printLines([...drift.map((finding) => findingText(fleet, compared, finding)), ""]);
    const broken = nodes.filter(({ ok }) => !ok).map(({ node }) => node);
    // Settings and policy can turn hooks or mods off, and only a live check shows that they have not.
    const isProven = nodes.every(({ findings }) =>
      findings.some(({ check, level }) => /^live/.test(check) && level === "ok")
    );
    const verdict = isProven
      ? "The cycle can work."
      : "No check has failed. Only the live check proves that the cycle can work.";
    print(hanging("", ok ? verdict : `A check failed on ${broken.join(", ")}.`));
  },
});
