/** The files that an install writes. */
import { newId, readText } from "../core/runtime.ts";
import { type Dirs, lanePaths, recordPath } from "../base/paths.ts";
import { runningSessions } from "../claude/own_files.ts";
import { readLane } from "../state/lanes.ts";
import { oldState } from "../state/migrate.ts";
import { currentPath } from "./copies.ts";
import { differs, readExact, type Step } from "./edits.ts";
import { launcherStep, statusLineCommand } from "./launcher.ts";
import { hasOurMod, modStep } from "./mod_files.ts";
import type { InstallRecord } from "./record.ts";
import { withoutOldKeys } from "./restore.ts";
import { gateCommand, ourHooks, readClaudeSettings, wire } from "./wiring.ts";

/** What an install is to bring about. */
export interface Wanted {
  record: InstallRecord;
  config: Step;
  statusLine: boolean;
}

/** Where the user's files are kept as they were, until the uninstall. */
export function backupDir(dirs: Dirs): string {
  return `${dirs.state}/backups`;
}

/**
 * The handoff files of running sessions that an earlier release looked after. Claude Code loads a new mod only between
 * turns. Until then the model may write to the path that it was given, and a dialog would stop its loop.
 */
function oldHandoffs(dirs: Dirs, claudeDir: string): string[] {
  const keys = runningSessions(claudeDir).map(({ pid }) => `${pid}`);
  return keys.filter((key) => oldState(dirs, key) || readLane(dirs, key)?.view.at === 0)
    .map((key) => lanePaths(dirs, key).handoff);
}

/** Leaves out the files that are already right. */
function needed(steps: Step[]): Step[] {
  return steps.map((step) => ({ ...step, edits: step.edits.filter(differs) })).filter(({ edits }) => edits.length > 0);
}

/** The steps in order. Those of the mod are apart, since a running session loads it at once and must find its lane. */
export function plan(dirs: Dirs, { record, config, statusLine }: Wanted): { steps: Step[]; mods: Step[] } {
  const gate = gateCommand(record.runtime, currentPath(dirs), dirs);
  const backups = { ...record.claude };
  // Every config folder of Claude's that is still installed in runs the one installed copy.
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record.claude).filter(hasOurMod)])];
  const inClaude = claudeDirs.flatMap((claude): Step[] => {
    const path = `${claude}/settings.json`;
    const [before, exact] = [readClaudeSettings(path), readExact(path)];
    const isWired = ourHooks(before).length > 0;
    const original = isWired ? readText(record.claude[claude] ?? "")?.trim() || "{}" : before;
    const line = statusLine && claude === dirs.claude ? statusLineCommand(dirs) : undefined;
    const { text, changes } = wire(before, { gate, statusLine: line, handoffs: oldHandoffs(dirs, claude) }, original);
    const backup = changes.length > 0 && exact !== undefined ? `${backupDir(dirs)}/settings.${newId()}.json` : null;
    // The uninstaller restores the file from before our first change to it.
    backups[claude] = isWired ? record.claude[claude] ?? null : backup;
    const keys = withoutOldKeys(claude, record.keybindings?.[claude]);
    return [
      { title: `${keys?.path}`, details: ["- our two keys"], edits: keys ? [keys] : [] },
      { title: `${backup}: a backup of settings.json`, edits: backup ? [{ path: backup, text: exact ?? "" }] : [] },
      { title: path, details: changes, edits: changes.length > 0 ? [{ path, text }] : [] },
    ];
  });
  const recordText = `${JSON.stringify({ ...record, claude: backups, keybindings: undefined }, null, 2)}\n`;
  const recordStep = { title: recordPath(dirs), edits: [{ path: recordPath(dirs), text: recordText }] };
  return {
    steps: needed([config, launcherStep(dirs, record.runtime), recordStep, ...inClaude]),
    mods: needed(claudeDirs.map((claude) => modStep({ ...dirs, claude }, record.runtime))),
  };
}
