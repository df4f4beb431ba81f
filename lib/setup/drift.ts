import { flagOf, KEYS } from "../config/settings.ts";
import { type Finding, warn } from "./finding.ts";
import type { DoctorReport } from "./doctor.ts";

/** The version and the settings that differ between nodes. */
export function drift(nodes: ({ node: string } & Partial<DoctorReport>)[]): Finding[] {
  return ["version", ...KEYS].flatMap((key) => {
    const valueOf = (node: Partial<DoctorReport>) => key === "version" ? node.build : node.settings?.[key];
    const groups = Map.groupBy(nodes.filter((node) => node.build && valueOf(node)), valueOf);
    if (groups.size < 2) return [];
    const spread = [...groups].map(([value, nodes]) => `${value} on ${nodes.map(({ node }) => node).join(", ")}`);
    const flag = key === "version" ? "" : ` --${flagOf(key)} VALUE`;
    return warn("drift", `${key} differs: ${spread.join("; ")}.`, `Run next-cycle install --nodes all${flag}.`);
  });
}
