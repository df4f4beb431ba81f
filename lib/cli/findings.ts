import { remedyText } from "../base/remedy.ts";
import type { Finding } from "../setup/finding.ts";
import { aimAt, type Fleet } from "./fleet.ts";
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
  { check, level, text, remedy, fix }: Finding,
): string {
  const first = levelled(level, `${check}: ${text}`);
  const advice = fix ? remedyText(fix, aimAt(fleet, nodes)) : remedy;
  return advice ? `${first}\n${hanging(`${INDENT}→ `, advice)}` : first;
}

/** Each finding that is not `ok` once, with the nodes that have it. Failures come first. */
export function problemLines(fleet: Fleet, results: { node: string; home?: string; findings?: Finding[] }[]): string[] {
  const problems = results.flatMap(({ node, home, findings = [] }) => {
    // The same file has another path in each home folder.
    const short = (text: string): string => home ? text.replaceAll(`${home}/`, "~/") : text;
    return findings.filter(({ level }) => level !== "ok").map(({ check, level, text, remedy, fix }) => {
      const commands = fix?.commands.map((words) => words.map(short)) ?? [];
      const advice = fix ? { fix: { ...fix, commands } } : { remedy: remedy && short(remedy) };
      return { node, finding: { check, level, text: short(text), ...advice } };
    });
  });
  const failuresFirst = ["fail", "warn"].flatMap((level) => problems.filter(({ finding }) => finding.level === level));
  return [...Map.groupBy(failuresFirst, ({ finding }) => JSON.stringify(finding))].map(([json, group]) => {
    const finding: Finding = JSON.parse(json);
    const nodes = [...new Set(group.map(({ node }) => node))];
    const where = nodes.length > 2 && nodes.length === results.length ? `all ${nodes.length}` : nodes.join(", ");
    return findingText(fleet, nodes, { ...finding, check: `${finding.check}, on ${where}` });
  });
}
