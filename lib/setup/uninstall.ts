/** Taking the install out of this machine. */
import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { removeDir } from "../base/runtime.ts";
import { allowRule } from "../claude/permissions.ts";
import { findClaude } from "../claude/versions.ts";
import { releaseLanes } from "../cycle/control.ts";
import { liveLanes } from "../state/live.ts";
import { foreignCommand } from "./checks/shared_settings.ts";
import { currentPath } from "./copies.ts";
import { applyEdit, type Edit, readExact } from "./edits.ts";
import { type Finding, warn } from "./finding.ts";
import { hookCommands, resolved } from "./hook_commands.ts";
import type { SetupReport } from "./install.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { hasOurMod, modDir } from "./mod_files.ts";
import { backupOf } from "./plan.ts";
import { type InstallRecord, readRecord, recordPath } from "./record.ts";
import { RUNNING } from "./runtime.ts";
import { ourRules, readClaudeSettings, unwire, wire } from "./wiring.ts";

/** What is done to one settings.json. */
interface Unwiring {
  edits: Edit[];
  changes: string[];
  findings: Finding[];
}

function lstat(path: string): fs.Stats | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** The file's content without our part. If nothing else has changed, that is its old bytes, or no file as before. */
function restored(dirs: Dirs, path: string, backup: string | null | undefined, keepRule?: string): string | null {
  const original = backup ? readClaudeSettings(backup) : "{}\n";
  const strip = (text: string): string => unwire(text, original, statusLineCommand(dirs), keepRule);
  const stripped = strip(readClaudeSettings(path));
  if (keepRule) return stripped;
  const wiring = { hooks: hookCommands(RUNNING, currentPath(dirs), dirs), rule: allowRule(dirs.state) };
  if (stripped !== strip(wire(original, wiring).text)) return stripped;
  if (backup) return readExact(backup) ?? stripped;
  return backup === null && !lstat(path)?.isSymbolicLink() ? null : stripped;
}

function keptRuleFinding(path: string, rule: string, keys: string[]): Finding {
  return warn(
    "allow rule",
    `${rule} stays in ${path}. A session that still runs (${keys.join(", ")}) may have been told to rewrite its ` +
      "handoff, and without the rule a dialog would stop its loop.",
    "Once it has ended, delete that rule, or run in a clone of next-cycle: sh bin/next-cycle uninstall",
  );
}

function foreignHookFinding(path: string, command: string): Finding {
  const text = `The hooks that go from ${path} are another install's, and run ${command}.`;
  return warn("shared settings", text, "If another machine shares this file, run there: next-cycle install");
}

function planUnwiring(dirs: Dirs, claudeDir: string, record: InstallRecord | undefined): Unwiring {
  const path = `${claudeDir}/settings.json`;
  const text = readClaudeSettings(path);
  const rule = allowRule(resolved(dirs).state);
  const running = liveLanes(dirs).filter((lane) => lane.pid && lane.claudeDir === claudeDir).map(({ key }) => key);
  const keepRule = running.length > 0 && ourRules(text).includes(rule) ? rule : undefined;
  const foreign = foreignCommand(text, dirs, [record?.runtime]);

  const findings = [];
  if (keepRule) findings.push(keptRuleFinding(path, keepRule, running));
  if (foreign) findings.push(foreignHookFinding(path, foreign));
  const hasOurPart = unwire(text, text, statusLineCommand(dirs), keepRule) !== text;
  if (!hasOurPart) return { edits: [], changes: [], findings };
  return {
    edits: [backupOf(dirs, text), { path, text: restored(dirs, path, record?.claude[claudeDir], keepRule) }],
    changes: [`${path}: our hooks ${keepRule ? "" : "and allow rule "}go`],
    findings,
  };
}

/** The files and folders of ours that are there. */
function ownPaths(dirs: Dirs, claudeDirs: string[]): string[] {
  const paths = claudeDirs.filter(hasOurMod).map(modDir);
  if (ownsLauncher(dirs)) paths.push(launcherPath(dirs));
  paths.push(currentPath(dirs), `${dirs.data}/versions`, recordPath(dirs));
  return paths.filter(lstat);
}

/** Removes what the installer put on this machine. The user's config, journal and archive stay. */
export function uninstall(dirs: Dirs, { dryRun = false } = {}): SetupReport {
  const record = readRecord(dirs);
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record?.claude ?? {})])];
  const unwirings = claudeDirs.map((claudeDir) => planUnwiring(dirs, claudeDir, record));
  const paths = ownPaths(dirs, claudeDirs);
  const changes = [...unwirings.flatMap(({ changes }) => changes), ...paths.map((path) => `${path} goes`)];
  if (!dryRun && changes.length > 0) {
    releaseLanes(dirs);
    unwirings.flatMap(({ edits }) => edits).forEach(applyEdit);
    for (const path of paths) fs.rmSync(path, { recursive: true, force: true });
    const parents = [dirs.data, ...claudeDirs.map((claudeDir) => `${claudeDir}/skills`)];
    parents.filter((dir) => !lstat(dir)?.isSymbolicLink()).forEach(removeDir);
  }
  return {
    result: changes.length > 0 ? "uninstalled" : "not installed",
    runtime: record?.runtime.name ?? null,
    claude: findClaude()?.version ?? null,
    before: record?.build ?? null,
    after: null,
    changes,
    findings: unwirings.flatMap(({ findings }) => findings),
  };
}
