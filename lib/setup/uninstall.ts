/** Taking the install out of this machine. */
import * as fs from "node:fs";
import { ifExists, removeDir, sleep } from "../core/runtime.ts";
import { type Dirs, ownHandoff, recordPath } from "../base/paths.ts";
import { hasExited } from "../base/processes.ts";
import { keybindingsPath } from "../claude/keys.ts";
import { exactRule } from "../claude/permissions.ts";
import type { Lane } from "../lane/lane.ts";
import { archivedPrompts, archiveUnused } from "../state/handoffs.ts";
import { laneKeys, liveLanes } from "../state/lane_files.ts";
import { outboxDir } from "../notify/outbox.ts";
import { awaitGoals, releaseLanes } from "../cycle/control.ts";
import { foreignCommand } from "./checks/install.ts";
import { currentPath, HOOK_SCRIPT } from "./copies.ts";
import { applyEdit, type Edit, readExact } from "./edits.ts";
import { type Finding, warn } from "./finding.ts";
import { hookCommands, resolved } from "./hook_commands.ts";
import type { SetupReport } from "./install.ts";
import { bindKeys, readKeybindings, unbindKeys } from "./keybindings.ts";
import { launcherPath, ownsLauncher, statusLineCommand } from "./launcher.ts";
import { findClaude } from "./machine.ts";
import { hasOurMod, modDir } from "./mod_files.ts";
import { backupDir } from "./plan.ts";
import { type InstallRecord, readRecord } from "./record.ts";
import { RUNNING } from "./runtime.ts";
import { ourHooks, ourRules, readClaudeSettings, unwire, wire } from "./wiring.ts";

/** What is done in one of Claude's config folders. */
interface Unwiring {
  settings?: Edit;
  keys?: Edit;
  mod?: string;
  findings: Finding[];
}

/** How our part goes into one of the user's files, and out of it. */
interface Part {
  read(path: string): string;
  put(text: string): string;
  take(text: string, original: string): string;
}

const KEYS: Part = { read: readKeybindings, put: (text) => bindKeys(text).text, take: unbindKeys };

function lstat(path: string): fs.Stats | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** The edit that takes our part out. If nothing else has changed, it gives the old bytes back, or no file as before. */
function restoring(path: string, backup: string | null | undefined, { read, put, take }: Part): Edit | undefined {
  const text = read(path);
  if (take(text, text) === text) return;
  const original = backup ? read(backup) : "{}\n";
  const stripped = take(text, original);
  const isAsBefore = stripped === take(put(original), original) && ourRules(stripped).length === 0;
  if (isAsBefore && backup) return { path, text: readExact(backup) ?? stripped };
  const wasAbsent = backup === null && !lstat(path)?.isSymbolicLink();
  return { path, text: isAsBefore && wasAbsent ? null : stripped };
}

function keptRuleFinding(path: string): Finding {
  return warn(
    "allow rule",
    `For each session that still runs, a rule that allows its next-cycle.md stays in ${path}, or a dialog could stop ` +
      "its loop.",
    "None is needed: it allows that one file alone. Once the session has ended, you may delete it.",
  );
}

function pausedGoalFinding({ key, project }: Lane): Finding {
  const text = `The goal of lane ${key}, in ${project}, was stopped for a clear, and could not be started again.`;
  return warn("goal", text, "In that session, send any prompt; if it has been cleared, set the goal again.");
}

function planUnwiring(dirs: Dirs, claudeDir: string, record: InstallRecord | undefined): Unwiring {
  const path = `${claudeDir}/settings.json`;
  const text = readClaudeSettings(path);
  const foreign = foreignCommand(text, dirs);
  if (foreign) {
    const finding = `The hooks in ${path} are another install's, and run ${foreign}. That folder is left as it is.`;
    return { findings: [warn("shared settings", finding, "If no machine uses them, delete them from that file.")] };
  }

  const running = liveLanes(dirs).filter((lane) => lane.pid && lane.claudeDir === claudeDir);
  const wanted = running.map(({ key }) => exactRule(ownHandoff(resolved(dirs), key)));
  const rules = ourHooks(text).length > 0 ? wanted : ourRules(text).filter(isOfRunningProcess);
  const settings: Part = {
    read: readClaudeSettings,
    put: (text) => wire(text, { hooks: hookCommands(RUNNING, currentPath(dirs), dirs) }).text,
    take: (text, original) => unwire(text, original, statusLineCommand(dirs), rules),
  };
  return {
    settings: restoring(path, record?.claude[claudeDir], settings),
    keys: restoring(keybindingsPath(claudeDir), record?.keybindings?.[claudeDir], KEYS),
    mod: hasOurMod(claudeDir) ? modDir(claudeDir) : undefined,
    findings: rules.length > 0 ? [keptRuleFinding(path)] : [],
  };
}

/** Whether the lane that a rule was left for still runs. Its state went with the first uninstall. */
function isOfRunningProcess(rule: string): boolean {
  const pid = /\/lanes\/(\d+)\/[^/]*$/.exec(rule)?.[1];
  return pid !== undefined && !hasExited(Number(pid));
}

/** The files and folders of ours that are there: the program first, then all that may hold a prompt or a secret. */
function ownPaths(dirs: Dirs): string[] {
  const launcher = ownsLauncher(dirs) ? [launcherPath(dirs)] : [];
  const program = [...launcher, currentPath(dirs), `${dirs.data}/versions`, recordPath(dirs)];
  return [...program, backupDir(dirs), ...archivedPrompts(dirs), `${dirs.state}/lanes`, outboxDir(dirs)].filter(lstat);
}

/** Time for a shell that has just been started to open its script. */
const SHELL_START_MS = 1000;

/**
 * Claude Code runs our hooks for a moment after they have left its settings. One that it cannot start does no harm, but
 * a shell whose script goes as it starts exits with 2, which blocks the prompt. So first none can be started.
 */
async function shutHooksOut(dirs: Dirs): Promise<void> {
  if (liveLanes(dirs).length === 0) return;
  ifExists(() => fs.chmodSync(`${currentPath(dirs)}/${HOOK_SCRIPT}`, 0o600));
  await sleep(SHELL_START_MS);
}

/** Removes what next-cycle put on this machine. The user's config, the journal and the handoffs stay. */
export async function uninstall(dirs: Dirs, { dryRun = false } = {}): Promise<SetupReport> {
  const record = readRecord(dirs);
  const claudeDirs = [...new Set([dirs.claude, ...Object.keys(record?.claude ?? {})])];
  const unwirings = claudeDirs.map((claudeDir) => planUnwiring(dirs, claudeDir, record));
  const settingsEdits = unwirings.flatMap(({ settings }) => settings ?? []);
  const keyEdits = unwirings.flatMap(({ keys }) => keys ?? []);
  const paths = [...unwirings.flatMap(({ mod }) => mod ?? []), ...ownPaths(dirs)];
  const findings = unwirings.flatMap(({ findings }) => findings);
  const changes = [
    ...settingsEdits.map(({ path }) => `${path}: our hooks go`),
    ...keyEdits.map(({ path }) => `${path}: our keys go`),
    ...paths.map((path) => `${path} goes`),
  ];
  if (!dryRun && changes.length > 0) {
    releaseLanes(dirs);
    settingsEdits.forEach(applyEdit);
    // The drivers are needed once more, for a goal that a clear has stopped.
    findings.push(...(await awaitGoals(dirs)).map(pausedGoalFinding));
    await shutHooksOut(dirs);
    keyEdits.forEach(applyEdit);
    for (const key of laneKeys(dirs)) archiveUnused(dirs, key);
    for (const path of paths) fs.rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    const parents = [dirs.data, ...claudeDirs.map((claudeDir) => `${claudeDir}/skills`)];
    parents.filter((dir) => !lstat(dir)?.isSymbolicLink()).forEach(removeDir);
  }
  return {
    result: changes.length > 0 ? "uninstalled" : "not installed",
    runtime: record?.runtime.name ?? null,
    claude: findClaude()?.version ?? null,
    before: record?.build ?? null,
    after: null,
    home: dirs.home,
    changes,
    findings,
  };
}
