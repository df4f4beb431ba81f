import { dirsOf } from "../base/paths.ts";
import { flagOf, KEYS, parseSetting } from "../config/settings.ts";
import { env } from "../base/runtime.ts";
import { parseChoice } from "../config/values.ts";
import type { NodeResult } from "../remote/jobs.ts";
import type { InstallOptions } from "../setup/install.ts";
import { findingText } from "./doctor.ts";
import { onNodes } from "./nodes.ts";
import { hanging, paint, print, printJson, table } from "./terminal.ts";
import { type Call, usage } from "./verbs.ts";

type Result = NodeResult<"install" | "uninstall">;

function printTable(results: Result[], dryRun: boolean): void {
  const rows = results.map(({ node, system, runtime, claude, before, after, result, error }) => [
    ...[node, system, runtime, claude, before, after].map((text) => text ?? "-"),
    error ? [`failed: ${error}`, "red"] as [string, "red"] : `${dryRun ? "would be " : ""}${result}`,
  ]);
  print(table(["NODE", "SYSTEM", "RUNTIME", "CLAUDE", "BEFORE", "AFTER", "RESULT"], rows));
}

function printDetails({ changes = [], findings = [] }: Result, dryRun: boolean): void {
  if (changes.length > 0) print(dryRun ? "Would change:" : "Changed:");
  for (const change of changes) print(hanging(change.startsWith(" ") ? "    " : "  ", change.trim(), undefined, 6));
  for (const finding of findings) print(findingText({ ...finding, level: "warn" }));
}

async function setUp(call: Call, verb: "install" | "uninstall", options: InstallOptions): Promise<number> {
  const dryRun = call.flag("dry-run");
  const results: Result[] = await onNodes(call, { verb, options: { ...options, dryRun } });
  const [first] = results;
  const ok = results.every(({ error }) => !error);
  if (call.flag("json")) printJson({ ok, dryRun, nodes: results.map((result) => ({ ok: !result.error, ...result })) });
  else if (call.value("nodes") !== undefined) {
    for (const result of results.filter(({ changes, findings }) => (dryRun && changes?.length) || findings?.length)) {
      print(paint(result.node, "bold"));
      printDetails(dryRun ? result : { ...result, changes: [] }, dryRun);
      print("");
    }
    printTable(results, dryRun);
  } else if (first) {
    if (first.error) throw new Error(first.error);
    printDetails(first, dryRun);
    const { config, state } = dirsOf(env);
    const summary = dryRun
      ? `Dry run: it would be ${first.result}. Nothing was changed.`
      : verb === "uninstall"
      ? `next-cycle is ${first.result}. Your settings stay in ${config}, and the journal and archive in ${state}.`
      : `next-cycle ${first.after} is ${first.result}; its hooks passed a trial run under ${first.runtime}. ` +
        "Next: start Claude Code, run /loop, and look at next-cycle status. A session that is already running gets " +
        "the hooks at once, and the mod at its next start.";
    print(hanging("", summary));
  }
  return ok ? 0 : 1;
}

export function uninstall(call: Call): Promise<number> {
  return setUp(call, "uninstall", {});
}

export async function install(call: Call): Promise<number> {
  if (call.flag("uninstall")) return uninstall(call);
  const settings: InstallOptions["settings"] = {};
  for (const key of KEYS) {
    const value = call.value(flagOf(key));
    if (value === undefined) continue;
    await usage(() => parseSetting(key, value, `--${flagOf(key)}`, dirsOf(env).home));
    settings[key] = value;
  }
  const name = call.value("runtime");
  const runtime = name === undefined
    ? name
    : await usage(() => parseChoice(name, ["deno", "bun"] as const), "--runtime ");
  return setUp(call, "install", { settings, runtime, statusLine: call.flag("statusline") });
}
