import * as fs from "node:fs";
import type { Dirs } from "../base/paths.ts";
import { allowRule } from "../claude/permissions.ts";
import { newId } from "../base/files.ts";
import { makeDir, messageOf, removeDir } from "../base/runtime.ts";
import * as checks from "./finding.ts";
import { configure, type Flags } from "./configure.ts";
import { applyEdit, differs, type Edit, readExact, type Step } from "./edits.ts";
import { launcher, mod, statusLineCommand } from "./launcher.ts";
import { buildOf } from "./product.ts";
import { type InstallRecord, readRecord, recordPath } from "./record.ts";
import { rivalFindings } from "./other_hooks.ts";
import { findRuntime, RUNNING, type Runtime } from "./runtime.ts";
import { trial } from "./trial.ts";
import * as versions from "./copies.ts";
import { hookCommands, hooksIn, OLDEST_CLAUDE, readClaudeSettings, resolved, wire } from "./wiring.ts";

export interface InstallOptions {
  dryRun?: boolean;
  runtime?: Runtime["name"];
  statusLine?: boolean;
  settings?: Flags;
  /** The SSH alias, when it is run over SSH. */
  node?: string;
}

/** What an install or uninstall did, or would do. */
export interface SetupReport {
  result: "installed" | "upgraded" | "updated" | "unchanged" | "uninstalled" | "not installed";
  runtime: string | null;
  claude: string | null;
  before: string | null;
  after: string | null;
  changes: string[];
  findings: checks.Finding[];
}

/** The files to write, settings.json last, leaving out those that are already right. */
function plan(dirs: Dirs, wanted: InstallRecord, config: Step, statusLine?: boolean): Step[] {
  const path = `${dirs.claude}/settings.json`;
  const [exact, text] = [readExact(path), readClaudeSettings(path)];
  const hooks = hookCommands(wanted.runtime, `${dirs.data}/current`, dirs);
  const rule = allowRule(resolved(dirs).state);
  const [wired, details] = wire(text, hooks, rule, statusLine ? statusLineCommand(dirs) : undefined);
  const backups = exact === undefined || wired === text
    ? []
    : [{ path: `${dirs.state}/backups/settings.${newId()}.json`, text: exact }];
  const original = hooksIn(text).some(({ ours }) => ours) ? wanted.claude[dirs.claude] : backups[0]?.path;
  const record = JSON.stringify({ ...wanted, claude: { ...wanted.claude, [dirs.claude]: original ?? null } }, null, 2);
  const steps: Step[] = [
    config,
    mod(dirs),
    launcher(dirs, wanted.runtime),
    { title: `${recordPath(dirs)}: the record`, edits: [{ path: recordPath(dirs), text: `${record}\n` }] },
    { title: `${backups[0]?.path}: a backup of settings.json`, edits: backups },
    { title: path, details, edits: [{ path, text: wired }] },
  ];
  return steps.map((step) => ({ ...step, edits: step.edits.filter(differs) })).filter(({ edits }) => edits.length > 0);
}

/** Copies, tries the copy, then switches and writes. If anything fails, all is taken back. */
async function apply(
  dirs: Dirs,
  { build, runtime }: InstallRecord,
  replan: () => Step[],
  tell: (text: string) => void,
) {
  const [before, copies] = [versions.currentBuild(dirs), versions.installedBuilds(dirs)];
  const ours = [dirs.config, dirs.state, dirs.data];
  const undo: Edit[] = [];
  try {
    tell("copying");
    for (const dir of ours) {
      makeDir(dir);
      if (fs.statSync(dir).mode & 0o077) fs.chmodSync(dir, 0o700);
    }
    versions.stage(dirs, build);
    tell("trial run");
    await trial(hookCommands(runtime, versions.copyPath(dirs, build), dirs), { whole: true });
    tell("switching");
    // Planned anew, so that an edit of settings.json during the trial is kept.
    const steps = replan();
    versions.switchTo(dirs, build);
    for (const edit of steps.flatMap(({ edits }) => edits)) undo.unshift(applyEdit(edit));
    if (steps.length > 0) await trial(hookCommands(runtime, `${dirs.data}/current`, dirs));
    // The version before stays, since a worker or a hook may still be loading it.
    if (before !== build) versions.keepOnly(dirs, [build, before]);
    return steps;
  } catch (error) {
    undo.forEach(applyEdit);
    versions.switchTo(dirs, before);
    versions.keepOnly(dirs, copies);
    if (!before) [`${dirs.data}/versions`, ...ours].forEach(removeDir);
    throw new Error(`${messageOf(error).replace(/\.$/, "")}. Nothing was changed.`);
  }
}

/** Installs or upgrades on this machine. `tell` hears of each step. */
export async function install(dirs: Dirs, options: InstallOptions, tell = (_: string) => {}): Promise<SetupReport> {
  const [old, claude, build] = [readRecord(dirs), checks.claudeVersion(), buildOf()];
  if (checks.isOlder(claude, OLDEST_CLAUDE)) {
    throw new Error(`Claude Code ${claude} is older than ${OLDEST_CLAUDE}, and could stall on our hooks. Upgrade it.`);
  }
  const settingsPath = `${dirs.claude}/settings.json`;
  const config = await configure(dirs, options.settings ?? {}, readClaudeSettings(settingsPath));
  const runtime = findRuntime(options.runtime ?? (old && fs.existsSync(old.runtime.path) ? old.runtime : RUNNING).name);
  const wanted = { version: 1, build, runtime, node: options.node ?? old?.node, claude: old?.claude ?? {} } as const;
  const replan = (): Step[] => plan(dirs, wanted, config.step, options.statusLine);

  const isCurrent = versions.currentBuild(dirs) === build && versions.isIntact(dirs, build);
  // Planned first in any case, so that what the plan refuses is refused before anything is copied.
  const planned = replan();
  const steps = options.dryRun ? planned : await apply(dirs, wanted, replan, tell);
  const changes = [
    ...isCurrent ? [] : [`${dirs.data}/current: version ${build}`],
    ...steps.flatMap(({ title, details = [] }) => [title, ...details.map((line) => `  ${line}`)]),
  ];
  return {
    result: !old ? "installed" : old.build !== build ? "upgraded" : changes.length > 0 ? "updated" : "unchanged",
    runtime: runtime.name,
    claude: claude ?? null,
    before: old?.build ?? null,
    after: build,
    changes,
    findings: [
      ...rivalFindings(config.rivals, config.settings),
      ...checks.compactionFindings(dirs, config.settings, claude),
      ...checks.policyFindings(dirs, [settingsPath]),
      ...checks.pathFindings(dirs, runtime, { checkPath: !options.node }),
      ...options.statusLine ? checks.statusLineFindings(dirs) : [],
    ],
  };
}
