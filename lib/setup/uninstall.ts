import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { allowRule } from "../claude/permissions.ts";
import { newId } from "../base/files.ts";
import { removeDir } from "../base/runtime.ts";
import { releaseLanes } from "../cycle/control.ts";
import { claudeVersion } from "./finding.ts";
import { applyEdit, type Edit, readExact } from "./edits.ts";
import type { SetupReport } from "./install.ts";
import { hasOurMod, launcherPath, modDir, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { readRecord } from "./record.ts";
import { RUNNING } from "./runtime.ts";
import { hookCommands, readClaudeSettings, unwire, wire } from "./wiring.ts";

/** The edits that take our part out of one settings.json. If nothing else has changed, it gets its old bytes back. */
function restore(dirs: Dirs, claude: string, backup?: string | null): Edit[] {
  const path = `${claude}/settings.json`;
  const text = readClaudeSettings(path);
  const original = backup ? readClaudeSettings(backup) : "{}\n";
  const strip = (text: string): string => unwire(text, original, statusLineCommand(dirs));
  if (strip(text) === text) return [];
  const untouched = strip(text) ===
    strip(wire(original, hookCommands(RUNNING, `${dirs.data}/current`, dirs), allowRule(dirs.state))[0]);
  const oldBytes = backup
    ? readExact(backup)
    : backup === null && !fs.lstatSync(path).isSymbolicLink()
    ? null
    : undefined;
  return [
    { path: `${dirs.state}/backups/settings.${newId()}.json`, text },
    { path, text: untouched && oldBytes !== undefined ? oldBytes : strip(text) },
  ];
}

/** Removes what the installer put on this machine. The user's config, journal and archive stay. */
export function uninstall(dirs: Dirs, { dryRun = false } = {}): SetupReport {
  const record = readRecord(dirs);
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record?.claude ?? {})])];
  const edits = claudeDirs.map((claude) => restore(dirs, claude, record?.claude[claude]));
  const paths = [...claudeDirs.filter(hasOurMod).map(modDir), ...ownsLauncher(dirs) ? [launcherPath(dirs)] : []]
    .concat(["current", "versions", "install.json"].map((name) => `${dirs.data}/${name}`))
    .filter((path) => fs.lstatSync(path, { throwIfNoEntry: false }));
  const changes = [
    ...edits.flatMap(([, edit]) => edit ? `${edit.path}: our hooks and allow rule go` : []),
    ...paths.map((path) => `${path} goes`),
  ];
  const claude = claudeVersion() ?? null;
  if (!dryRun && changes.length > 0) {
    releaseLanes(dirs);
    edits.flat().forEach(applyEdit);
    for (const path of paths) fs.rmSync(path, { recursive: true, force: true });
    for (const dir of [dirs.data, ...claudeDirs.map((claude) => `${claude}/skills`)]) {
      if (!fs.lstatSync(dir, { throwIfNoEntry: false })?.isSymbolicLink()) removeDir(dir);
    }
  }
  const result = changes.length > 0 ? "uninstalled" : "not installed";
  return {
    result,
    runtime: record?.runtime.name ?? null,
    claude,
    before: record?.build ?? null,
    after: null,
    changes,
    findings: [],
  };
}
