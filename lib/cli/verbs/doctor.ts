/** `doctor`: the findings of each node, and what differs between nodes. */
import process from "node:process";
import { ours } from "../../base/remedy.ts";
import { KEYS } from "../../config/settings.ts";
import { type DoctorReport, examine } from "../../setup/doctor.ts";
import { type Finding, warn } from "../../setup/finding.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { levelled, printFinding, printProblems } from "../advice.ts";
import { startOn } from "../fleet.ts";
import { nodeVerb } from "../node_verb.ts";
import { hanging, print, printWrapped } from "../terminal.ts";

type Checked = NodeResult<DoctorReport> & { ok: boolean; findings: Finding[] };

/** The time limit for each node in a live check. */
const LIVE_SECONDS = 300;

/** The version and the settings that differ between installed nodes. */
function driftOf(nodes: Checked[]): Finding[] {
  const installed = nodes.filter(({ build, settings }) => build && settings);
  return ["version", ...KEYS].flatMap((key) => {
    const groups = [...Map.groupBy(installed, (node) => `${key === "version" ? node.build : node.settings?.[key]}`)];
    if (groups.length < 2) return [];
    const spread = groups.map(([value, group]) => `${value} on ${group.map(({ node }) => node).join(", ")}`);
    const [commonest] = groups.reduce((most, other) => other[1].length > most[1].length ? other : most);
    const words = key === "version" ? ["install"] : ["config", key, commonest];
    const finding = warn("drift", `${key} differs: ${spread.join("; ")}.`, ours("To make them alike, run", ...words));
    return { ...finding, remedy: `${finding.remedy} --nodes ${installed.map(({ node }) => node)}` };
  });
}

function checked(result: NodeResult<DoctorReport>): Checked {
  const findings = result.findings ?? [{ check: "node", level: "fail", text: result.error ?? "" }];
  return { ok: findings.every(({ level }) => level !== "fail"), ...result, findings };
}

/** Settings and policy can turn hooks or mods off, and only a live check shows that they have not. */
function verdictOf(nodes: Checked[]): string {
  const broken = nodes.filter(({ ok }) => !ok).map(({ node }) => node);
  if (broken.length > 0) return `A check failed on ${broken.join(", ")}.`;
  const isProof = ({ check, level }: Finding): boolean => check.startsWith("live") && level === "ok";
  if (nodes.every(({ findings }) => findings.some(isProof))) return "The cycle can work.";
  return "No check has failed. Only the live check proves that the cycle can work.";
}

export const doctor = nodeVerb({
  about: "Check that the cycle can work",
  flags: {
    live: "Prove the cycle on the node's own Claude Code, within 5 minutes",
    notify: "Send a test message to each target",
    verbose: "With --nodes, show the checks that passed too",
  },
  examples: ["doctor", "doctor --live", "doctor --nodes all --notify"],
  task: examine,
  copy: "sent",
  async ask({ flag, value }, fleet) {
    const live = flag("live");
    const options = { notify: flag("notify"), live, endsWithCaller: live, project: process.cwd() };
    const seconds = live && !value("timeout") ? LIVE_SECONDS : fleet.seconds;
    if (live && !flag("json")) printWrapped("The live check usually takes under a minute.", "dim");
    const nodes = (await Promise.all(startOn({ ...fleet, seconds }, examine, options))).map(checked);
    return { ok: nodes.every(({ ok }) => ok), nodes, drift: driftOf(nodes) };
  },
  print({ nodes, drift }, fleet, call) {
    const isBrief = fleet.reach !== "here" && !call.flag("verbose");
    for (const { node, ok, error, build, claude, findings } of nodes) {
      const facts = error ? "not checked" : `${build ?? "not installed"}, Claude ${claude ?? "not found"}`;
      if (isBrief) print(levelled(ok ? "ok" : "fail", `${node}: ${facts}`));
      else if (fleet.reach !== "here") printWrapped(node, "bold");
      if (!isBrief) findings.forEach((finding) => printFinding(fleet, [node], finding));
    }
    if (isBrief) printProblems(fleet, nodes);
    const compared = nodes.filter(({ build }) => build).map(({ node }) => node);
    for (const finding of drift) printFinding(fleet, compared, finding);
    print(`\n${hanging("", verdictOf(nodes))}`);
  },
});
