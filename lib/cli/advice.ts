/** Printing what the nodes say, with remedies that can be pasted into this shell. */
import { existsSync, realpathSync } from "node:fs";
import { env } from "../core/runtime.ts";
import { withTilde } from "../base/paths.ts";
import { dirsOf, ROOT } from "../base/processes.ts";
import { type Aim, aimed, remedyText, type Sentence, shellWord } from "../base/remedy.ts";
import { buildOf, currentBuild } from "../setup/copies.ts";
import type { Finding } from "../setup/finding.ts";
import { launcherPath } from "../setup/launcher.ts";
import { chooseNodes } from "../remote/node_list.ts";
import type { NodeResult } from "../remote/protocol.ts";
import { sshToType } from "../remote/ssh.ts";
import type { Fleet } from "./fleet.ts";
import { hanging, paint, print, printWrapped, type Style } from "./terminal.ts";

const STYLES = { ok: "green", warn: "yellow", fail: "red" } as const;
const INDENT = "     ";

/** What to type to start this version. Another may be older, and a clone or a launcher may be off PATH. */
export function programName(): string {
  if (!env.HOME) return "next-cycle";
  const dirs = dirsOf();
  const path = currentBuild(dirs) === buildOf() ? launcherPath(dirs) : `${ROOT}/bin/next-cycle`;
  const onPath = env.PATH?.split(":").map((dir) => `${dir}/next-cycle`).find(existsSync);
  const isOnPath = onPath && existsSync(path) && realpathSync(onPath) === realpathSync(path);
  return isOnPath ? "next-cycle" : shellWord(withTilde(path, dirs.home));
}

/** How a remedy for some of the fleet's nodes is typed in this shell. */
export function aimAt({ reach, remembered, sshConfig }: Fleet, nodes: string[], lane?: string): Aim {
  if (reach === "here" || `${nodes}` === "local") return { program: programName(), lane };
  const names = nodes.length > 1 && `${nodes}` === `${remembered.nodes}` ? "all" : nodes.join(",");
  const needsConfig = sshConfig && chooseNodes(remembered, names).sshConfig !== sshConfig;
  const nodeFlags = `--nodes ${names}${needsConfig ? ` --ssh-config ${shellWord(sshConfig)}` : ""}`;
  const ssh = nodes.filter((node) => node !== "local").map((node) => sshToType(node, sshConfig));
  return { program: programName(), nodeFlags, ssh, lane };
}

/** A sentence about a node, or about one of its lanes, with a remedy that works in this shell. */
export function advised(fleet: Fleet, { node, lane }: { node: string; lane?: string }, said: Sentence): string {
  return said.fix ? aimed(said, aimAt(fleet, [node], lane)) : said.text;
}

/** Why a node gave no answer. */
export function failureText(fleet: Fleet, { node, error = "", fix }: NodeResult<object>): string {
  return advised(fleet, { node }, { text: error, fix });
}

/** Prints what a node has to say, after its name where there may be several. */
export function printOfNode(fleet: Fleet, node: string, text: string, style?: Style): void {
  printWrapped(fleet.reach === "here" ? text : `${node}: ${text}`, style);
}

/** Prints a row for each node that gave no answer. */
export function printFailures(fleet: Fleet, results: NodeResult<object>[]): void {
  for (const result of results) if (result.error) printOfNode(fleet, result.node, failureText(fleet, result), "red");
}

/** `text` after its level, in the level's colour. */
export function levelled(level: Finding["level"], text: string): string {
  return paint(level.padEnd(INDENT.length), STYLES[level]) + hanging(INDENT, text).slice(INDENT.length);
}

/** Prints a finding on some nodes, with its remedy below it. */
export function printFinding(fleet: Fleet, nodes: string[], { check, level, text, remedy, fix }: Finding): void {
  print(levelled(level, `${check}: ${text}`));
  const advice = fix ? remedyText(fix, aimAt(fleet, nodes)) : remedy;
  if (advice) print(hanging(`${INDENT}→ `, advice));
}

/** Prints each finding that is not `ok` once, with the nodes that have it. Failures come first. */
export function printProblems(fleet: Fleet, results: NodeResult<{ home: string; findings: Finding[] }>[]): void {
  const found = results.flatMap(({ node, home = "~", findings = [] }) => {
    // The same file has another path in each home folder.
    const alike = (_: string, value: unknown) => typeof value === "string" ? value.replaceAll(`${home}/`, "~/") : value;
    return findings.map((finding) => ({ node, level: finding.level, json: JSON.stringify(finding, alike) }));
  });
  const problems = ["fail", "warn"].flatMap((level) => found.filter((finding) => finding.level === level));
  for (const [json, group] of Map.groupBy(problems, ({ json }) => json)) {
    const finding: Finding = JSON.parse(json);
    const nodes = [...new Set(group.map(({ node }) => node))];
    const where = fleet.reach === "here" ? "" : `, on ${nodes.join(", ")}`;
    printFinding(fleet, nodes, { ...finding, check: finding.check + where });
  }
}
