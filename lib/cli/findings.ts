import type { Finding } from "../setup/finding.ts";
import { type Fleet, fromNodes } from "./fleet.ts";
import { hanging, paint } from "./terminal.ts";

const STYLES = { ok: "green", warn: "yellow", fail: "red" } as const;
const INDENT = "     ";

/** `text` after its level, in the level's colour. */
export function levelled(level: Finding["level"], text: string): string {
  return paint(level.padEnd(INDENT.length), STYLES[level]) + hanging(INDENT, text).slice(INDENT.length);
}

/** A finding on some nodes, with its remedy below it. */
export function findingText(
  fleet: Fleet | undefined,
  nodes: string[],
  { check, level, text, remedy }: Finding,
): string {
  const first = levelled(level, `${check}: ${fromNodes(fleet, nodes, text)}`);
  if (!remedy) return first;
  // After the arrow, a command alone says enough.
  const aimed = fromNodes(fleet, nodes, remedy).replace(/^Run: (?=`[^`]*`$)/, "");
  return `${first}\n${hanging(`${INDENT}→ `, aimed)}`;
}

/** Each finding that is not `ok` once, with the nodes that have it. Failures come first. */
export function problemLines(fleet: Fleet, results: { node: string; home?: string; findings?: Finding[] }[]): string[] {
  const problems = results.flatMap(({ node, home, findings = [] }) => {
    // The same file has another path in each home folder.
    const short = (text: string): string => home ? text.replaceAll(` ${home}/`, " ~/") : text;
    return findings.filter(({ level }) => level !== "ok").map((finding) => ({
      node,
      finding: { ...finding, text: short(finding.text), remedy: finding.remedy && short(finding.remedy) },
    }));
  });
  const failuresFirst = ["fail", "warn"].flatMap((level) => problems.filter(({ finding }) => finding.level === level));
  return [...Map.groupBy(failuresFirst, ({ finding }) => JSON.stringify(finding))].map(([json, group]) => {
    const finding: Finding = JSON.parse(json);
    const nodes = [...new Set(group.map(({ node }) => node))];
    const where = nodes.length > 2 && nodes.length === results.length ? `all ${nodes.length}` : nodes.join(", ");
    return findingText(fleet, nodes, { ...finding, check: `${finding.check}, on ${where}` });
  });
}
