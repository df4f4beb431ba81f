/** What differs between nodes. */
import { KEYS } from "../config/settings.ts";
import type { DoctorReport } from "./doctor.ts";
import { type Finding, warn } from "./finding.ts";
import { quote } from "./quote.ts";

type Node = { node: string } & Partial<DoctorReport>;

/** The nodes that have each value. */
function groupsOf(nodes: Node[], valueOf: (node: Node) => string | null | undefined) {
  const groups = Map.groupBy(nodes.filter(valueOf), (node) => valueOf(node) ?? "");
  return [...groups].map(([value, members]) => ({ value, names: members.map(({ node }) => node) }));
}

function remedyFor(key: string, commonest: string, names: string[]): string {
  const nodes = `--nodes ${names.join(",")}`;
  if (key === "version") return `To give each this machine's version, run: next-cycle install ${nodes}`;
  const value = /^[\w%./-]+$/.test(commonest) ? commonest : quote(commonest);
  return `To make them alike, run: next-cycle config ${key} ${value} ${nodes}`;
}

/** The version and the settings that differ between installed nodes. */
export function drift(nodes: Node[]): Finding[] {
  const installed = nodes.filter(({ build }) => build);
  return ["version", ...KEYS].flatMap((key) => {
    const groups = groupsOf(installed, (node) => key === "version" ? node.build : node.settings?.[key]);
    if (groups.length < 2) return [];
    const spread = groups.map(({ value, names }) => `${value} on ${names.join(", ")}`).join("; ");
    const commonest = groups.reduce((most, group) => group.names.length > most.names.length ? group : most);
    const remedy = remedyFor(key, commonest.value, groups.flatMap(({ names }) => names));
    return warn("drift", `${key} differs: ${spread}.`, remedy);
  });
}
