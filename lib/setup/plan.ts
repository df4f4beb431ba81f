/** The files that an install writes. */
import { newId, readText } from "../core/runtime.ts";
import { type Dirs, lanePaths, recordPath } from "../base/paths.ts";
import { runningSessions } from "../claude/sessions.ts";
import { readLane } from "../state/lanes.ts";
import { oldState } from "../state/migrate.ts";
import { currentPath } from "./copies.ts";
import { differs, type Edit, jsonFile, readExact } from "./edits.ts";
import { launcherFile, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { hasOurMod, modEdits } from "./mod_files.ts";
import type { InstallRecord } from "./record.ts";
import { withoutOldKeys } from "./restore.ts";
import { gateCommand, ourHooks, readClaudeSettings, wire } from "./wiring.ts";

/** What an install is to bring about. */
export interface Wanted {
  record: InstallRecord;
  config: Edit;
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

/** The edits in one of Claude's config folders, and the backup that the uninstaller is to restore there. */
function planWiring(
  dirs: Dirs,
  claude: string,
  { record, statusLine }: Wanted,
): { edits: Edit[]; backup: string | null } {
  const path = `${claude}/settings.json`;
  const [before, exact] = [readClaudeSettings(path), readExact(path)];
  // That backup is the file from before our first change to it.
  const firstBackup = ourHooks(before).length > 0 ? record.claude[claude] ?? null : undefined;
  const original = firstBackup === undefined ? before : readText(firstBackup ?? "")?.trim() || "{}";
  const text = wire(before, original, {
    gate: gateCommand(record.runtime, currentPath(dirs), dirs),
    statusLine: statusLine && claude === dirs.claude ? statusLineCommand(dirs) : undefined,
    handoffs: oldHandoffs(dirs, claude),
  });

  const edits = withoutOldKeys(claude, record.keybindings?.[claude]);
  const backup = text !== before && exact !== undefined ? `${backupDir(dirs)}/settings.${newId()}.json` : null;
  if (backup) edits.push({ path: backup, text: exact ?? "" });
  if (text !== before) edits.push({ path, text, note: `${path} gets our Stop hook. All that is yours stays there.` });
  return { edits, backup: firstBackup === undefined ? backup : firstBackup };
}

/** The edits that are needed, in order. Those of the mod come last: a session loads it at once, and must find its lane. */
export function plan(dirs: Dirs, wanted: Wanted): { edits: Edit[]; mods: Edit[] } {
  const { record, config } = wanted;
  // Every config folder of Claude's that is still installed in runs the one installed copy.
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record.claude).filter(hasOurMod)])];
  const wirings = claudeDirs.map((claude) => ({ claude, ...planWiring(dirs, claude, wanted) }));
  const backups = { ...record.claude, ...Object.fromEntries(wirings.map(({ claude, backup }) => [claude, backup])) };
  const edits = [
    config,
    ...ownsLauncher(dirs) ? [launcherFile(dirs, record.runtime)] : [],
    jsonFile(recordPath(dirs), { ...record, claude: backups, keybindings: undefined }),
    ...wirings.flatMap(({ edits }) => edits),
  ];
  const mods = claudeDirs.flatMap((claude) => modEdits({ ...dirs, claude }, record.runtime));
  return { edits: edits.filter(differs), mods: mods.filter(differs) };
}
