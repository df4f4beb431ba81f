/** Installing and upgrading on this machine. */
import * as fs from "node:fs";
import * as copies from "./copies.ts";
import { makeDir, object, sleep, string } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import type { Runtime } from "../base/processes.ts";
import { causeOf, RemedyError } from "../base/remedy.ts";
import { parseSetting } from "../config/settings.ts";
import { isWatched } from "../lane/lane.ts";
import { runningSessions } from "../claude/sessions.ts";
import { ensureWatcher, isModless, presentLanes } from "../state/lanes.ts";
import { migration, oldState } from "../state/migrate.ts";
import { thresholdFindings } from "./checks/claude.ts";
import { foreignFinding, pathFindings, statusLineFindings } from "./checks/install.ts";
import { otherHookFindings } from "./checks/other_hooks.ts";
import { modlessFindings } from "./checks/state.ts";
import { configure, type Flags } from "./config_file.ts";
import { applyEdit, type Edit, removeEmptyDir } from "./edits.ts";
import type { Finding } from "./finding.ts";
import {
  claudeFinding,
  isOlder,
  lookAtMachine,
  type Machine,
  OLDEST_CLAUDE,
  OLDEST_RUNTIME,
  runtimeFinding,
  versionOf,
} from "./machine.ts";
import { plan, type Wanted } from "./plan.ts";
import { type InstallRecord, readRecord } from "./record.ts";
import { chooseRuntime } from "./runtime.ts";
import { tryScripts } from "./trial.ts";

/** A hook of an earlier release that has just been started has ended by then, and writes no lane any more. */
const OLD_HOOKS_MS = 1500;
/** Claude Code loads a mod that has changed within a second or two. */
const RELOADING_MS = 6000;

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

/** Ends the install, before any change, for what a check has found. */
function refuse({ text, fix, remedy }: Finding): never {
  throw new RemedyError(`${text} Nothing was changed.`, fix ?? remedy);
}

function makePrivate(dir: string): void {
  makeDir(dir);
  if (fs.statSync(dir).mode & 0o077) fs.chmodSync(dir, 0o700);
}

/** Copies, tries the copy, then switches and writes. If anything fails, all is taken back. */
async function putInPlace(dirs: Dirs, wanted: Wanted): Promise<void> {
  const { build, runtime } = wanted.record;
  const buildBefore = copies.currentBuild(dirs);
  const copiesBefore = copies.installedBuilds(dirs);
  const folders = [dirs.config, dirs.state, dirs.data];
  const undo: Edit[] = [];
  const apply = (edit: Edit): number => undo.unshift(applyEdit(edit));
  try {
    folders.forEach(makePrivate);
    copies.stage(dirs, build);
    await tryScripts(dirs, runtime, copies.copyPath(dirs, build));
    // Planned anew, so that an edit of settings.json during the trial is kept.
    const { edits, mods } = plan(dirs, wanted);
    copies.switchTo(dirs, build);
    edits.forEach(apply);
    if (migration(dirs).length > 0) await sleep(OLD_HOOKS_MS);
    // An old worker may write its lane once more before it finds that gone, and leaves.
    for (let edits = migration(dirs); edits.length > 0; edits = migration(dirs)) edits.forEach(apply);
    mods.forEach(apply);
    // The version before stays, since a watcher or the gate may still be loading it.
    if (buildBefore !== build) copies.keepOnly(dirs, [build, buildBefore]);
  } catch (error) {
    undo.forEach(applyEdit);
    copies.switchTo(dirs, buildBefore);
    copies.keepOnly(dirs, copiesBefore);
    if (!buildBefore) [`${dirs.data}/versions`, ...folders].forEach(removeEmptyDir);
    throw new Error(`${causeOf(error)}. Nothing was changed.`);
  }
}

/** The tmux driver has gone. A variable that names it would stop all clearing, and only the user can change that. */
function refuseOldDriver({ dirs, variables }: Machine): void {
  const running = runningSessions(dirs.claude).map(({ pid }) => oldState(dirs, `${pid}`)?.variables);
  for (const { NEXT_CYCLE_DRIVER: driver } of [variables, ...running.map(object)]) {
    if (string(driver).trim()) parseSetting("driver", driver, "Nothing was changed. NEXT_CYCLE_DRIVER", dirs.home);
  }
}

/** Gives the sessions that had a mod their time to load the new one, and has all work watched meanwhile. */
async function awaitMods(dirs: Dirs, wanted: Wanted): Promise<void> {
  const loading = () =>
    presentLanes(dirs).filter((lane) => lane.place.transcript && !lane.end && isModless(dirs, lane));
  for (const start = performance.now(); loading().length > 0 && performance.now() - start < RELOADING_MS;) {
    await sleep(100);
  }
  for (const { key } of loading().filter(isWatched)) ensureWatcher(dirs, key);
  // A session that has the new mod no longer needs the allow rule for its old handoff.
  plan(dirs, { ...wanted, record: readRecord(dirs) ?? wanted.record }).edits.forEach(applyEdit);
}

function resultOf(old: InstallRecord | undefined, build: string, changes: string[]): SetupReport["result"] {
  if (!old) return "installed";
  if (old.build !== build) return "upgraded";
  return changes.length > 0 ? "updated" : "unchanged";
}

/** Installs or upgrades on this machine. */
export async function installHere(dirs: Dirs, options: InstallOptions): Promise<SetupReport> {
  const old = readRecord(dirs);
  const machine = lookAtMachine(dirs);
  const runtime = chooseRuntime(options.runtime, old?.runtime);
  // A claude that cannot be found is no reason to refuse: over SSH, PATH is not the user's own.
  if (isOlder(machine.claude?.version, OLDEST_CLAUDE)) refuse(claudeFinding(machine));
  if (isOlder(versionOf(runtime.path), OLDEST_RUNTIME[runtime.name])) refuse(runtimeFinding(runtime));
  // Another machine that shares settings.json would stop cycling, with no word to anyone.
  const foreign = !options.replaceHooks && foreignFinding(dirs, [runtime, old?.runtime]);
  if (foreign) refuse(foreign);
  refuseOldDriver(machine);

  const build = copies.buildOf();
  const { edit: config, settings } = configure(dirs, options.settings ?? {});
  const { claude = {}, keybindings } = old ?? {};
  const record = { version: 1, build, runtime, node: options.node ?? old?.node, claude, keybindings } as const;
  const wanted = { record, config, statusLine: Boolean(options.statusLine) };
  // Planned first in any case, so that what the plan refuses is refused before anything is copied.
  const { edits, mods } = plan(dirs, wanted);
  const changes = [...new Set([...edits, ...mods].map(({ path, note = `${path} is written.` }) => note))];
  const isCurrent = copies.currentBuild(dirs) === build && copies.isIntact(dirs, build);
  if (!isCurrent) changes.unshift(`${copies.currentPath(dirs)} gets version ${build}.`);
  if (!options.dryRun) {
    await putInPlace(dirs, wanted);
    await awaitMods(dirs, wanted);
  }

  const marker = machine.variables.NEXT_CYCLE_MARKER?.trim() || settings.marker;
  return {
    result: resultOf(old, build, changes),
    runtime: runtime.name,
    claude: machine.claude?.version ?? null,
    before: old?.build ?? null,
    after: build,
    home: dirs.home,
    changes,
    findings: [
      ...[claudeFinding(machine)].filter(({ level }) => level !== "ok"),
      ...thresholdFindings(machine, settings),
      ...otherHookFindings(machine, { ...settings, marker }),
      ...options.dryRun ? [] : modlessFindings(dirs),
      ...pathFindings(dirs, runtime, { overSsh: Boolean(options.node) }),
      ...options.statusLine ? statusLineFindings(dirs) : [],
    ],
  };
}
