/** Taking the install out of this machine. */
import * as fs from "node:fs";
import { dirname } from "node:path";
import { ifExists, messageOf, readText, sleep } from "../core/runtime.ts";
import { isLocked } from "../base/lock.ts";
import { archivePath, type Dirs, lanePaths, outboxDir, recordPath } from "../base/paths.ts";
import { signal } from "../base/processes.ts";
import { type Lane, WATCHER_STALE_MS } from "../lane/lane.ts";
import { archiveIds, archiveUnused } from "../state/handoffs.ts";
import { awaitReceipt, give } from "../state/inbox.ts";
import { isModless, laneKeys, presentLanes } from "../state/lanes.ts";
import { senderLock } from "../state/outbox.ts";
import { currentPath } from "./copies.ts";
import { applyEdit, removeEmptyDir } from "./edits.ts";
import { type Finding, warn } from "./finding.ts";
import type { SetupReport } from "./install.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { lookAtMachine } from "./machine.ts";
import { hasOurMod, modDir } from "./mod_files.ts";
import { backupDir } from "./plan.ts";
import { type InstallRecord, readRecord } from "./record.ts";
import { restoring, withoutOldKeys } from "./restore.ts";
import { foreignCommand, readClaudeSettings, unwire } from "./wiring.ts";

/** How long a mod gets to set a goal going that it has held for a clear. */
const GOAL_MS = 10_000;
/** Time for a shell that has just been started to open its script. */
const SHELL_START_MS = 1000;

function lstat(path: string): fs.Stats | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** What is done in one of Claude's config folders. */
function planUnwiring(dirs: Dirs, claudeDir: string, record?: InstallRecord) {
  const path = `${claudeDir}/settings.json`;
  const text = readClaudeSettings(path);
  const foreign = foreignCommand(text, dirs);
  if (foreign) {
    const cause = `The hooks in ${path} are another install's, and run ${foreign}. That folder is left as it is.`;
    return { finding: warn("shared settings", cause, "If no machine uses them, delete them from that file.") };
  }
  const backup = record?.claude[claudeDir];
  const stripped = unwire(text, backup ? readClaudeSettings(backup) : "{}", statusLineCommand(dirs));
  const edits = withoutOldKeys(claudeDir, record?.keybindings?.[claudeDir]);
  if (stripped !== text) edits.push(restoring(path, stripped, backup));
  return { edits, mod: hasOurMod(claudeDir) ? modDir(claudeDir) : undefined };
}

/** The files and folders of ours that are there: the program first, then all that may hold a prompt or a secret. */
function ownPaths(dirs: Dirs): string[] {
  const launcher = ownsLauncher(dirs) ? [launcherPath(dirs)] : [];
  const program = [...launcher, currentPath(dirs), `${dirs.data}/versions`, recordPath(dirs)];
  // Release 0.2.0 kept prompts in the archive too.
  const prompts = archiveIds(dirs).filter((id) => id.endsWith("-more")).map((id) => dirname(archivePath(dirs, id)));
  return [...program, backupDir(dirs), ...prompts, `${dirs.state}/lanes`, outboxDir(dirs)].filter(lstat);
}

/** Has a mod set a held goal going and stop writing. Gives what the user loses in that lane. */
async function dismissMod(dirs: Dirs, lane: Lane): Promise<Finding[]> {
  const about = (text: string): Finding[] =>
    text ? [warn(`lane ${lane.key}`, text, `See to that in its session, in ${lane.place.project}.`)] : [];
  try {
    const { receipt } = await give(dirs, lane, { verb: "uninstall" });
    const last = await awaitReceipt(dirs, receipt.id, GOAL_MS, ({ lane }) => lane.end !== undefined);
    const isHeld = last?.lane.start?.cause === "held";
    const goal = isHeld ? "Its goal was stopped for a clear, and could not be started again." : "";
    return about(`${receipt.text} ${goal}`.trim());
  } catch (error) {
    return about(messageOf(error));
  }
}

/** Ends each process that holds one of our locks. */
function endWatchers(dirs: Dirs): void {
  const locks = [senderLock(dirs), ...laneKeys(dirs).map((key) => lanePaths(dirs, key).watcher)];
  const held = locks.filter((lock) => isLocked(lock, WATCHER_STALE_MS));
  for (const lock of held) signal(parseInt(readText(lock) ?? ""), "SIGTERM");
}

/** Removes what next-cycle put on this machine. The user's config, the journal and the handoffs stay. */
export async function uninstallHere(dirs: Dirs, { dryRun = false } = {}): Promise<SetupReport> {
  const record = readRecord(dirs);
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record?.claude ?? {})])];
  const unwirings = claudeDirs.map((claudeDir) => planUnwiring(dirs, claudeDir, record));
  const edits = unwirings.flatMap(({ edits = [] }) => edits);
  const paths = [...unwirings.flatMap(({ mod }) => mod ?? []), ...ownPaths(dirs)];
  const findings = unwirings.flatMap(({ finding }) => finding ?? []);
  const changes = [
    ...edits.map(({ path }) => `${path} loses our entries.`),
    ...paths.map((path) => `${path} is removed.`),
  ];
  if (!dryRun && changes.length > 0) {
    const live = presentLanes(dirs).filter(({ end }) => !end);
    const dismissing = live.filter((lane) => !isModless(dirs, lane)).map((lane) => dismissMod(dirs, lane));
    findings.push(...(await Promise.all(dismissing)).flat());
    edits.forEach(applyEdit);
    // Claude Code runs our hook for a moment after it has left the settings. One that it cannot start does no harm, but
    // a shell whose script goes as it starts exits with 2, which would keep the turn going.
    ifExists(() => fs.chmodSync(`${currentPath(dirs)}/bin/hook`, 0o600));
    if (live.length > 0) await sleep(SHELL_START_MS);
    endWatchers(dirs);
    for (const key of laneKeys(dirs)) archiveUnused(dirs, key);
    for (const path of [...paths, ...ownPaths(dirs)]) fs.rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    const parents = [dirs.data, ...claudeDirs.map((claudeDir) => `${claudeDir}/skills`)];
    parents.filter((dir) => !lstat(dir)?.isSymbolicLink()).forEach(removeEmptyDir);
  }
  return {
    result: changes.length > 0 ? "uninstalled" : "not installed",
    runtime: record?.runtime.name ?? null,
    claude: lookAtMachine(dirs).claude?.version ?? null,
    before: record?.build ?? null,
    after: null,
    home: dirs.home,
    changes,
    findings,
  };
}
