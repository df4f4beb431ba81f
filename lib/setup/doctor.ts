/** `doctor`: whether the cycle can work on this machine. */
import { dirname } from "node:path";
import { messageOf } from "../core/json.ts";
import { thresholdText } from "../base/format.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { ours, type Remedy } from "../base/remedy.ts";
import { loadSettings } from "../config/load.ts";
import { KEYS, SETTINGS, type Settings, variablesIn } from "../config/settings.ts";
import { policyFindings, thresholdFindings } from "./checks/claude.ts";
import { gateFinding, modFinding, pathFindings } from "./checks/install.ts";
import { otherHookFindings } from "./checks/other_hooks.ts";
import { laneFindings, modlessFindings, notifyFindings, writingFindings } from "./checks/state.ts";
import { isIntact } from "./copies.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "./finding.ts";
import { lastLiveFinding, liveFindings } from "./live/check.ts";
import { claudeFinding, lookAtMachine, type Machine, runtimeFinding } from "./machine.ts";
import { readRecord } from "./record.ts";

/** What to check besides the usual. */
interface DoctorOptions {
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
export type DoctorReport = Awaited<ReturnType<typeof examine>>;

function settingsFindings(machine: Machine, settings: Settings): Finding[] {
  const { threshold, scope, mode, driver } = settings;
  const summary = `The threshold is ${thresholdText(threshold)}, the scope is ${scope} and the driver is ${driver}.`;
  const isOff = warn("settings", `The mode is ${mode}, so nothing is cleared.`, ours("Run", "config", "mode", "on"));
  return [
    mode === "on" ? ok("settings", summary) : isOff,
    ...thresholdFindings(machine, settings),
    ...otherHookFindings(machine, settings),
    ...driver === "marker" ? writingFindings(dirname(settings.marker), "marker") : [],
  ];
}

/** The settings as text that can be compared between nodes. `notify` holds secrets, and is left out. */
function comparable(settings: Settings, home: string): Record<string, string> {
  const entries = KEYS.map((key) => [key, `${settings[key] ?? SETTINGS[key].usual}`.replace(home, "~")]);
  return { ...Object.fromEntries(entries), threshold: thresholdText(settings.threshold) };
}

/** Runs every check. One that fails never hides the others. */
export async function examine(dirs: Dirs, options: DoctorOptions) {
  const machine = lookAtMachine(dirs, options.project);
  const findings: Finding[] = [];
  /** Gives what `run` gives. If it throws, that is a finding. */
  async function attempt<T>(name: string, remedy: string | Remedy, run: () => T) {
    try {
      return await run();
    } catch (error) {
      findings.push(fail(name, messageOf(error), remedy));
    }
  }
  async function check(name: string, run: () => Finding | Finding[] | Promise<Finding | Finding[]>) {
    findings.push(...[await attempt(name, INSTALL_FROM_CLONE, run) ?? []].flat());
  }

  const anew = { text: "To write it anew, run", commands: [["rm", recordPath(dirs)], ["next-cycle", "install"]] };
  const record = await attempt("install", anew, () => readRecord(dirs));
  if (record) {
    const { build, runtime } = record;
    const changed = warn("install", "The installed copy has been changed.", INSTALL_FROM_CLONE);
    await check("install", () => isIntact(dirs, build) ? ok("install", `The version is ${build}.`) : changed);
    findings.push(runtimeFinding(runtime), ...pathFindings(dirs, runtime, { overSsh: Boolean(options.node) }));
    await check(
      "state",
      () => [...writingFindings(dirs.state, "state"), ...modlessFindings(dirs), ...laneFindings(dirs)],
    );
    await check("hooks", () => gateFinding(dirs, runtime));
    await check("mod", () => modFinding(dirs, runtime));
  } else if (findings.length === 0) findings.push(fail("install", "next-cycle is not installed.", INSTALL_FROM_CLONE));
  findings.push(claudeFinding(machine), ...policyFindings(machine));

  const load = (): Settings => loadSettings(dirs, variablesIn(machine.variables));
  const settings = await attempt("settings", "Mend it. Until then nothing is cleared.", load);
  if (settings) await check("settings", () => settingsFindings(machine, settings));
  if (settings) await check("notify", () => notifyFindings(dirs, { test: options.notify }));
  const setup = record && settings && { machine, record, driver: settings.driver };
  if (setup) await check("live", () => options.live ? liveFindings(setup) : lastLiveFinding(setup));
  const versions = { build: record?.build ?? null, claude: machine.claude?.version ?? null };
  return { ...versions, home: dirs.home, settings: settings ? comparable(settings, dirs.home) : null, findings };
}
