import process from "node:process";
import { drift } from "../setup/drift.ts";
import { fail, type Finding } from "../setup/finding.ts";
import { onNodes } from "./nodes.ts";
import { hanging, paint, print, printJson } from "./terminal.ts";
import type { Call } from "./verbs.ts";

const STYLES = { ok: "green", warn: "yellow", fail: "red" } as const;

export function findingText({ check, level, text, remedy }: Finding): string {
  const first = paint(level.padEnd(5), STYLES[level]) + hanging("     ", `${check}: ${text}`).slice(5);
  return remedy ? `${first}\n${hanging("     → ", remedy)}` : first;
}

export async function doctor(call: Call): Promise<number> {
  const options = { notify: call.flag("notify"), live: call.flag("live"), project: process.cwd() };
  const nodes = (await onNodes(call, { verb: "doctor", options })).map((result) => {
    const findings = result.findings ?? [fail("node", result.error ?? "", "Mend that, then run doctor again.")];
    return { ok: findings.every(({ level }) => level !== "fail"), ...result, findings };
  });
  const differences = drift(nodes);
  const broken = nodes.filter(({ ok }) => !ok).map(({ node }) => node);
  if (call.flag("json")) printJson({ ok: broken.length === 0, nodes, drift: differences });
  else {
    for (const { node, findings } of nodes) {
      if (call.value("nodes")) print(paint(node, "bold"));
      print(`${findings.map(findingText).join("\n")}\n`);
    }
    if (differences.length > 0) print(`${differences.map(findingText).join("\n")}\n`);
    print(hanging("", broken.length > 0 ? `A check failed on ${broken.join(", ")}.` : "The cycle can work."));
  }
  return broken.length > 0 ? 1 : 0;
}
