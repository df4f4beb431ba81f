/** The files that an install writes. */
import { newId } from "../base/files.ts";
import type { Dirs } from "../base/paths.ts";
import { allowRule } from "../claude/permissions.ts";
import { currentPath } from "./copies.ts";
import { differs, type Edit, readExact, type Step } from "./edits.ts";
import { hookCommands, resolved } from "./hook_commands.ts";
import { launcherStep, statusLineCommand } from "./launcher.ts";
import { modStep } from "./mod_files.ts";
import { type InstallRecord, recordPath } from "./record.ts";
import { ourHooks, readClaudeSettings, wire } from "./wiring.ts";

/** What an install is to bring about. */
export interface Wanted {
  record: InstallRecord;
  config: Step;
  statusLine: boolean;
}

/** The edit that keeps a settings.json's text in a new backup. */
export function backupOf(dirs: Dirs, text: string): Edit {
  return { path: `${dirs.state}/backups/settings.${newId()}.json`, text };
}

function recordStep(dirs: Dirs, record: InstallRecord, original: string | null | undefined): Step {
  const path = recordPath(dirs);
  const claude = { ...record.claude, [dirs.claude]: original ?? null };
  return {
    title: `${path}: the record`,
    edits: [{ path, text: `${JSON.stringify({ ...record, claude }, null, 2)}\n` }],
  };
}

/** The steps in order, settings.json last, leaving out the files that are already right. */
export function plan(dirs: Dirs, { record, config, statusLine }: Wanted): Step[] {
  const path = `${dirs.claude}/settings.json`;
  const onDisk = readExact(path);
  const text = readClaudeSettings(path);
  const wired = wire(text, {
    hooks: hookCommands(record.runtime, currentPath(dirs), dirs),
    rule: allowRule(resolved(dirs).state),
    statusLine: statusLine ? statusLineCommand(dirs) : undefined,
  });
  const backup = onDisk !== undefined && wired.text !== text ? backupOf(dirs, onDisk) : undefined;
  // The uninstaller restores the file from before our first hooks.
  const original = ourHooks(text).length > 0 ? record.claude[dirs.claude] : backup?.path;
  const steps: Step[] = [
    config,
    modStep(dirs),
    launcherStep(dirs, record.runtime),
    recordStep(dirs, record, original),
    ...backup ? [{ title: `${backup.path}: a backup of settings.json`, edits: [backup] }] : [],
    { title: path, details: wired.changes, edits: [{ path, text: wired.text }] },
  ];
  return steps.map((step) => ({ ...step, edits: step.edits.filter(differs) })).filter(({ edits }) => edits.length > 0);
}
