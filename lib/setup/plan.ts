/** The files that an install writes. */
import { basename } from "node:path";
import { newId } from "../core/runtime.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { keybindingsPath } from "../claude/keys.ts";
import { currentPath } from "./copies.ts";
import { differs, readExact, type Step } from "./edits.ts";
import { hookCommands } from "./hook_commands.ts";
import { bindKeys, readKeybindings, unbindKeys } from "./keybindings.ts";
import { launcherStep, statusLineCommand } from "./launcher.ts";
import { hasOurMod, modStep } from "./mod_files.ts";
import type { InstallRecord } from "./record.ts";
import { ourHooks, readClaudeSettings, wire } from "./wiring.ts";

/** What an install is to bring about. */
export interface Wanted {
  record: InstallRecord;
  config: Step;
  statusLine: boolean;
}

/** A change to one of the user's own files, and the backup that is made before it. */
interface Merge {
  steps: Step[];
  backup: string | null;
}

/** Where the user's files are kept as they were, until the uninstall. */
export function backupDir(dirs: Dirs): string {
  return `${dirs.state}/backups`;
}

/** Claude's config folder, and each other one that is still installed in. All of them run the one installed copy. */
function claudeDirsOf(dirs: Dirs, record: InstallRecord): string[] {
  return [...new Set([dirs.claude, ...Object.keys(record.claude).filter(hasOurMod)])];
}

function merge(dirs: Dirs, path: string, merged: { text: string; changes: string[] }): Merge {
  if (merged.changes.length === 0) return { steps: [], backup: null };
  const step = { title: path, details: merged.changes, edits: [{ path, text: merged.text }] };
  const text = readExact(path);
  if (text === undefined) return { steps: [step], backup: null };
  const backup = `${backupDir(dirs)}/${basename(path, ".json")}.${newId()}.json`;
  const keeping = { title: `${backup}: a backup of ${basename(path)}`, edits: [{ path: backup, text }] };
  return { steps: [keeping, step], backup };
}

/** The steps in order, settings.json last, leaving out the files that are already right. */
export function plan(dirs: Dirs, { record, config, statusLine }: Wanted): Step[] {
  const hooks = hookCommands(record.runtime, currentPath(dirs), dirs);
  const originals = { claude: { ...record.claude }, keybindings: { ...record.keybindings } };
  const inClaude = claudeDirsOf(dirs, record).flatMap((claude) => {
    const settingsPath = `${claude}/settings.json`;
    const settingsText = readClaudeSettings(settingsPath);
    const keysText = readKeybindings(keybindingsPath(claude));
    const wiring = { hooks, statusLine: statusLine && claude === dirs.claude ? statusLineCommand(dirs) : undefined };
    const settings = merge(dirs, settingsPath, wire(settingsText, wiring));
    const keys = merge(dirs, keybindingsPath(claude), bindKeys(keysText));
    // The uninstaller restores each file from before our first change to it.
    originals.claude[claude] = ourHooks(settingsText).length > 0 ? record.claude[claude] ?? null : settings.backup;
    if (unbindKeys(keysText) === keysText) originals.keybindings[claude] = keys.backup;
    return [modStep({ ...dirs, claude }), ...keys.steps, ...settings.steps];
  });

  const recordEdit = { path: recordPath(dirs), text: `${JSON.stringify({ ...record, ...originals }, null, 2)}\n` };
  const recordStep = { title: `${recordEdit.path}: the record`, edits: [recordEdit] };
  return [config, launcherStep(dirs, record.runtime), recordStep, ...inClaude]
    .map((step) => ({ ...step, edits: step.edits.filter(differs) }))
    .filter(({ edits }) => edits.length > 0);
}
