/** What differs between nodes. */
import { ours, type Remedy } from "../base/remedy.ts";
import { KEYS } from "../config/settings.ts";
import type { DoctorReport } from "./doctor.ts";
import { type Finding, warn } from "./finding.ts";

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
export function drift(nodes: Node[]): Finding[] {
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
