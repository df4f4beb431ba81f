/** Installing and upgrading on this machine. */
import * as fs from "node:fs";
import { makeDir, messageOf, removeDir } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import { Trouble } from "../base/remedy.ts";
import type { Settings } from "../config/settings.ts";
import { takeOverLanes } from "../cycle/control.ts";
import { claudeFinding, hookShapeFindings, policyFindings, thresholdFindings } from "./checks/claude.ts";
import { driverFindings, obstaclesOf } from "./checks/drivers.ts";
import { foreignCommand, pathFindings, statusLineFindings, unshareRemedy } from "./checks/install.ts";
import { otherHookFindings } from "./checks/other_hooks.ts";
import { configure, type Flags } from "./config_file.ts";
import * as copies from "./copies.ts";
import { buildOf } from "./copies.ts";
import { applyEdit, type Edit, type Step } from "./edits.ts";
import type { Finding } from "./finding.ts";
import { hookCommands, resolved } from "./hook_commands.ts";
import { isOlder, lookAtMachine, type Machine, OLDEST_CLAUDE, runtimeFault, runtimeVersion } from "./machine.ts";
import { plan, type Wanted } from "./plan.ts";
import { type InstallRecord, readRecord } from "./record.ts";
import { chooseRuntime, type Runtime } from "./runtime.ts";
import { tryAllHooks, tryStopHook } from "./trial.ts";
import { readClaudeSettings } from "./wiring.ts";

/** The installer's flags. */
export interface InstallOptions {
  dryRun?: boolean;
  runtime?: Runtime["name"];
  statusLine?: boolean;
  /** Take the place of another install's hooks. */
  replaceHooks?: boolean;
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
  home: string;
  changes: string[];
  findings: Finding[];
}

function refuseOldPrograms({ claude }: Machine, runtime: Runtime): void {
  if (isOlder(claude?.version, OLDEST_CLAUDE)) {
    const upgrade = { text: "Upgrade it first, with", commands: [["claude", "update"]] };
    throw new Trouble(`Claude Code ${claude?.version} is older than ${OLDEST_CLAUDE}.`, upgrade);
  }
  const fault = runtimeFault(runtime, runtimeVersion(runtime));
  const other = runtime.name === "bun" ? "deno" : "bun";
  if (fault) throw new Error(`${fault} Upgrade it, or install with --runtime ${other}.`);
}

function makePrivate(dir: string): void {
  makeDir(dir);
  if (fs.statSync(dir).mode & 0o077) fs.chmodSync(dir, 0o700);
}

/** Copies, tries the copy, then switches and writes. If anything fails, all is taken back. */
async function putInPlace(dirs: Dirs, wanted: Wanted, tell: (text: string) => void): Promise<Step[]> {
  const { build, runtime } = wanted.record;
  const buildBefore = copies.currentBuild(dirs);
  const copiesBefore = copies.installedBuilds(dirs);
  const folders = [dirs.config, dirs.state, dirs.data];
  const undo: Edit[] = [];
  try {
    tell("copying");
    folders.forEach(makePrivate);
    copies.stage(dirs, build);
    tell("trial run");
    await tryAllHooks(hookCommands(runtime, copies.copyPath(dirs, build), dirs));
    tell("switching");
    // Planned anew, so that an edit of settings.json during the trial is kept.
    const steps = plan(dirs, wanted);
    copies.switchTo(dirs, build);
    for (const edit of steps.flatMap(({ edits }) => edits)) undo.unshift(applyEdit(edit));
    if (steps.length > 0) await tryStopHook(hookCommands(runtime, copies.currentPath(dirs), dirs));
    // The version before stays, since a worker or a hook may still be loading it.
    if (buildBefore !== build) copies.keepOnly(dirs, [build, buildBefore]);
    return steps;
  } catch (error) {
    undo.forEach(applyEdit);
    copies.switchTo(dirs, buildBefore);
    copies.keepOnly(dirs, copiesBefore);
    if (!buildBefore) [`${dirs.data}/versions`, ...folders].forEach(removeDir);
    throw new Error(`${messageOf(error).replace(/\.$/, "")}. Nothing was changed.`);
  }
}

/** Another machine that shares the file would stop cycling, with no word to anyone. */
function refuseForeignHooks(dirs: Dirs, runtimes: (Runtime | undefined)[]): void {
  const path = `${dirs.claude}/settings.json`;
  const foreign = foreignCommand(readClaudeSettings(path), dirs, runtimes);
  if (!foreign) return;
  throw new Trouble(
    `${path} has another install's hooks, which run ${foreign}. Nothing was changed.`,
    { ...unshareRemedy(dirs), where: "clone" },
  );
}

/** What is outside the installer's reach, and may keep the cycle from working. */
function machineFindings(machine: Machine, settings: Settings): Finding[] {
  const marker = machine.variables.NEXT_CYCLE_MARKER?.trim() || settings.marker;
  return [
    claudeFinding(machine),
    ...policyFindings(machine),
    ...hookShapeFindings(machine),
    ...thresholdFindings(machine, settings),
    ...otherHookFindings(machine, { ...settings, marker }),
    ...driverFindings(settings, obstaclesOf(machine, settings)),
  ].filter(({ level }) => level !== "ok");
}

function resultOf(old: InstallRecord | undefined, build: string, changes: string[]): SetupReport["result"] {
  if (!old) return "installed";
  if (old.build !== build) return "upgraded";
  return changes.length > 0 ? "updated" : "unchanged";
}

/** Installs or upgrades on this machine. `tell` hears of each step. */
export async function install(dirs: Dirs, options: InstallOptions, tell = (_: string) => {}): Promise<SetupReport> {
  const old = readRecord(dirs);
  const machine = lookAtMachine(dirs);
  const runtime = chooseRuntime(options.runtime, old?.runtime);
  refuseOldPrograms(machine, runtime);
  if (!options.replaceHooks) refuseForeignHooks(dirs, [runtime, old?.runtime]);

  const build = buildOf();
  const { step: config, settings } = configure(dirs, options.settings ?? {});
  const { claude = {}, keybindings } = old ?? {};
  const record = { version: 1, build, runtime, node: options.node ?? old?.node, claude, keybindings } as const;
  const wanted = { record, config, statusLine: Boolean(options.statusLine) };
  // Planned first in any case, so that what the plan refuses is refused before anything is copied.
  const planned = plan(dirs, wanted);
  const wasCurrent = copies.currentBuild(dirs) === build && copies.isIntact(dirs, build);
  const steps = options.dryRun ? planned : await putInPlace(dirs, wanted, tell);
  if (!options.dryRun && !wasCurrent) takeOverLanes(resolved(dirs), copies.currentPath(dirs));

  const changes = steps.flatMap(({ title, details = [] }) => [title, ...details.map((line) => `  ${line}`)]);
  if (!wasCurrent) changes.unshift(`${copies.currentPath(dirs)}: version ${build}`);
  return {
    result: resultOf(old, build, changes),
    runtime: runtime.name,
    claude: machine.claude?.version ?? null,
    before: old?.build ?? null,
    after: build,
    home: dirs.home,
    changes,
    findings: [
      ...machineFindings(machine, settings),
      ...pathFindings(dirs, runtime, { overSsh: Boolean(options.node) }),
      ...options.statusLine ? statusLineFindings(dirs) : [],
    ],
  };
}
