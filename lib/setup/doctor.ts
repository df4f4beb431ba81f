/** `doctor`: whether the cycle can work on this machine. */
import { dirname } from "node:path";
import { messageOf } from "../core/runtime.ts";
import { thresholdText } from "../base/format.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { ours, type Remedy } from "../base/remedy.ts";
import { loadSettings } from "../config/load.ts";
import { KEYS, SETTINGS, type Settings, variablesIn } from "../config/settings.ts";
import { claudeFinding, thresholdFindings } from "./checks/claude.ts";
import { checkGate, modFinding, pathFindings, runtimeFinding } from "./checks/install.ts";
import { clearHookFindings, otherHookFindings } from "./checks/other_hooks.ts";
import { laneFindings, modlessFindings, notifyFindings, stateFindings } from "./checks/state.ts";
import { isIntact } from "./copies.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "./finding.ts";
import { lastLiveFinding, liveFindings } from "./live/check.ts";
import { lookAtMachine, type Machine, RUNTIME_TITLES, runtimeVersion } from "./machine.ts";
import { readRecord } from "./record.ts";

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

function settingsFindings(machine: Machine, settings: Settings): Finding[] {
  const { threshold, scope, mode, driver } = settings;
  const summary = `The threshold is ${
    thresholdText(threshold)
  }, scope is ${scope}, driver is ${driver} and mode is ${mode}.`;
  return [
    mode === "on"
      ? ok("settings", summary)
      : warn("settings", `${summary} Nothing is cleared.`, ours("Run", "config", "mode", "on")),
    ...thresholdFindings(machine, settings),
    ...otherHookFindings(machine, settings),
    ...driver === "auto" || driver === "mod" ? clearHookFindings(machine) : [],
    ...driver === "marker" ? stateFindings(dirname(settings.marker), "marker") : [],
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
  const findings: Finding[] = [];
  /** Gives what a check gives. If it throws, that is a finding. */
  async function check<T>(name: string, run: () => T, remedy: string | Remedy = ours("Mend that, then run", "doctor")) {
    try {
      return await run();
    } catch (error) {
      findings.push(fail(name, messageOf(error), remedy));
    }
  }

  const anew = { text: "To write it anew, run", commands: [["rm", recordPath(dirs)], ["next-cycle", "install"]] };
  const record = await check("install", () => readRecord(dirs), anew);
  if (!record && findings.length === 0) {
    findings.push(fail("install", "next-cycle is not installed.", INSTALL_FROM_CLONE));
  }
  const version = record && runtimeVersion(record.runtime);
  const gate = record && await check("hooks", async () => {
    const { build, runtime } = record;
    const changed = warn("install", "The installed copy has been changed.", INSTALL_FROM_CLONE);
    findings.push(
      isIntact(dirs, build) ? ok("install", `Version ${build}.`) : changed,
      runtimeFinding(runtime, version),
    );
    findings.push(...pathFindings(dirs, runtime, { overSsh: Boolean(options.node) }));
    findings.push(...stateFindings(dirs.state, "state"), ...modlessFindings(dirs), ...laneFindings(dirs));
    const { gate, finding } = await checkGate(dirs, runtime);
    findings.push(finding);
    return gate;
  });
  if (record) await check("mod", () => findings.push(modFinding(dirs, record.runtime)), INSTALL_FROM_CLONE);
  findings.push(claudeFinding(machine));

  const settings = await check(
    "settings",
    () => loadSettings(dirs, variablesIn(machine.variables)),
    "Mend it. Until then nothing is cleared.",
  );
  if (settings) await check("settings", () => findings.push(...settingsFindings(machine, settings)));
  if (settings) {
    await check("notify", async () => findings.push(...await notifyFindings(dirs, { test: options.notify })));
  }

  const runtime = `${record ? RUNTIME_TITLES[record.runtime.name] : "runtime"} ${version ?? "unknown"}`;
  if (options.live) {
    await check(
      "live",
      async () => findings.push(...await liveFindings(machine, { gate, runtime, driver: settings?.driver }, tell)),
    );
  } else if (record) findings.push(lastLiveFinding(machine, runtime));
  const comparableSettings = settings ? comparable(settings, dirs.home) : null;
  return {
    build: record?.build ?? null,
    claude: machine.claude?.version ?? null,
    settings: comparableSettings,
    findings,
  };
}
