/** `doctor`: whether the cycle can work on this machine. */
import { messageOf } from "../core/runtime.ts";
import { thresholdText } from "../base/format.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { ours, type Remedy } from "../base/remedy.ts";
import { type DriverName, KEYS, loadSettings, SETTINGS, type Settings, variablesIn } from "../config/settings.ts";
import { claudeFinding, hookShapeFindings, policyFindings, thresholdFindings } from "./checks/claude.ts";
import { driverFindings, driversToTry, keysObstacle, modFilesObstacle, obstaclesOf } from "./checks/drivers.ts";
import { handoffFileFinding, installedHooks, pathFindings, runtimeFinding, trialFinding } from "./checks/install.ts";
import { clearHookFindings, otherHookFindings } from "./checks/other_hooks.ts";
import { laneFindings, notifyFindings, stateFindings } from "./checks/state.ts";
import { isIntact } from "./copies.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "./finding.ts";
import type { HookCommands } from "./hook_commands.ts";
import { lastLiveFinding, liveFindings, type Programs, rememberLiveCheck } from "./live/check.ts";
import { lookAtMachine, type Machine, RUNTIME_TITLES, runtimeVersion } from "./machine.ts";
import { type InstallRecord, readRecord } from "./record.ts";

/** What to check besides the usual. */
export interface DoctorOptions {
  /** Send a test message to each target. */
  notify?: boolean;
  /** Take each driver through a whole cycle, on this machine's own Claude Code. */
  live?: boolean;
  /** The project whose own Claude settings count too. */
  project?: string;
  /** The SSH alias, when it is run over SSH. */
  node?: string;
}

/** What `doctor` found on one machine. */
export interface DoctorReport {
  build: string | null;
  claude: string | null;
  /** All but `notify`, which holds secrets. */
  settings: Record<string, string> | null;
  findings: Finding[];
}

/** One examination. Each check adds its findings, and what later checks need. */
interface Exam {
  readonly machine: Machine;
  readonly options: DoctorOptions;
  readonly findings: Finding[];
  readonly tell: (text: string) => void;
  record?: InstallRecord;
  runtimeVersion?: string;
  hooks?: HookCommands;
  settings?: Settings;
  /** The drivers that this machine would use. */
  drivers: DriverName[];
}

function checkInstall(exam: Exam): void {
  const { machine: { dirs }, findings, options } = exam;
  exam.record = readRecord(dirs);
  if (!exam.record) {
    findings.push(fail("install", "next-cycle is not installed.", INSTALL_FROM_CLONE));
    return;
  }
  const { build, runtime } = exam.record;
  if (isIntact(dirs, build)) findings.push(ok("install", `Version ${build}.`));
  else findings.push(warn("install", "The installed copy has been changed.", INSTALL_FROM_CLONE));
  exam.runtimeVersion = runtimeVersion(runtime);
  findings.push(runtimeFinding(runtime, exam.runtimeVersion));
  findings.push(...pathFindings(dirs, runtime, { overSsh: Boolean(options.node) }));
}

async function checkHooks(exam: Exam): Promise<void> {
  const { machine, findings, record } = exam;
  if (!record) return;
  const installed = installedHooks(machine.dirs, record.runtime);
  findings.push(...installed.findings);
  if (installed.hooks && exam.runtimeVersion) {
    exam.hooks = installed.hooks;
    findings.push(await trialFinding(exam.hooks), handoffFileFinding(machine));
  }
}

function checkState({ machine: { dirs }, findings, record }: Exam): void {
  if (!record) return;
  findings.push(...stateFindings(dirs));
  findings.push(...laneFindings(dirs));
}

function checkClaude({ machine, findings }: Exam): void {
  findings.push(claudeFinding(machine), ...policyFindings(machine), ...hookShapeFindings(machine));
}

function checkSettings(exam: Exam): void {
  const { machine, findings } = exam;
  exam.settings = loadSettings(machine.dirs, variablesIn(machine.variables));
  const { threshold, scope, mode } = exam.settings;
  const summary = `Threshold ${thresholdText(threshold)}, scope ${scope}, mode ${mode}.`;
  if (mode === "on") findings.push(ok("settings", summary));
  else findings.push(warn("settings", `${summary} Nothing is cleared.`, ours("Run", "config", "mode", "on")));
  findings.push(...thresholdFindings(machine, exam.settings));
}

function checkDrivers(exam: Exam): void {
  const { machine, findings, record, settings } = exam;
  if (!settings) return;
  findings.push(...otherHookFindings(machine, settings));
  if (!record) return;
  const obstacles = obstaclesOf(machine, settings);
  // A mod whose files were changed is still tried by the live check, since a session would load it.
  exam.drivers = driversToTry(settings).filter((driver) => !obstacles[driver]);
  if (exam.drivers.includes("mod")) findings.push(...clearHookFindings(machine));
  obstacles.mod ??= modFilesObstacle(machine);
  obstacles.tmux ??= keysObstacle(machine);
  findings.push(...driverFindings(settings, obstacles));
}

async function checkNotify({ machine, findings, settings, options }: Exam): Promise<void> {
  if (settings) findings.push(...await notifyFindings(machine.dirs, { test: options.notify }));
}

function programsOf({ machine: { claude, tmux }, record, runtimeVersion }: Exam): Programs {
  return {
    claude: `Claude Code ${claude?.version ?? "unknown"}`,
    tmux: `tmux ${tmux?.version ?? "unknown"}`,
    runtime: `${record ? RUNTIME_TITLES[record.runtime.name] : "runtime"} ${runtimeVersion ?? "unknown"}`,
  };
}

async function checkLive(exam: Exam): Promise<void> {
  const { machine, findings, hooks, drivers } = exam;
  if (!exam.options.live) {
    if (exam.record) findings.push(lastLiveFinding(machine.dirs, programsOf(exam)));
    return;
  }
  const results = await liveFindings(machine, { hooks, drivers }, exam.tell);
  findings.push(...results);
  if (exam.record) rememberLiveCheck(machine.dirs, programsOf(exam), results.every(({ level }) => level === "ok"));
}

/** The checks in order, each with the remedy for a fault that it throws. */
function checksFor(dirs: Dirs): { name: string; run(exam: Exam): void | Promise<void>; remedy: string | Remedy }[] {
  const anew = { text: "To write it anew, run", commands: [["rm", recordPath(dirs)], ["next-cycle", "install"]] };
  const again = ours("Mend that, then run", "doctor");
  return [
    { name: "install", run: checkInstall, remedy: anew },
    { name: "hooks", run: checkHooks, remedy: again },
    { name: "state", run: checkState, remedy: again },
    { name: "Claude Code", run: checkClaude, remedy: again },
    { name: "settings", run: checkSettings, remedy: "Mend it; until then nothing is cleared." },
    { name: "driver", run: checkDrivers, remedy: again },
    { name: "notify", run: checkNotify, remedy: again },
    { name: "live", run: checkLive, remedy: ours("Mend that, then run", "doctor", "--live") },
  ];
}

/** The settings as text that can be compared between nodes. */
function comparable(settings: Settings, home: string): Record<string, string> {
  const entries = KEYS.map((key) => [key, `${settings[key] ?? SETTINGS[key].usual}`.replace(home, "~")]);
  return { ...Object.fromEntries(entries), threshold: thresholdText(settings.threshold) };
}

/** Runs every check; one that fails never hides the others. `tell` hears of each step of the live check. */
export async function doctor(dirs: Dirs, options: DoctorOptions, tell = (_: string) => {}): Promise<DoctorReport> {
  const machine = lookAtMachine(dirs, options.project);
  const exam: Exam = { machine, options, tell, findings: [], drivers: [] };
  for (const { name, run, remedy } of checksFor(dirs)) {
    try {
      await run(exam);
    } catch (error) {
      exam.findings.push(fail(name, messageOf(error), remedy));
    }
  }
  return {
    build: exam.record?.build ?? null,
    claude: machine.claude?.version ?? null,
    settings: exam.settings ? comparable(exam.settings, dirs.home) : null,
    findings: exam.findings,
  };
}
