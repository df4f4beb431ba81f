import * as fs from "node:fs";
import { configPath, type Dirs } from "../base/paths.ts";
import { claudeSettingsFiles, policyFiles } from "../claude/settings_files.ts";
import { newId, object, peekJson } from "../base/files.ts";
import { thresholdText } from "../base/format.ts";
import { findProgram } from "../base/programs.ts";
import { KEYS, loadSettings, type Settings, variablesIn } from "../config/settings.ts";
import { makeDir, messageOf, remove, write } from "../base/runtime.ts";
import { writablePath } from "../claude/permissions.ts";
import { liveLanes } from "../state/live.ts";
import * as checks from "./finding.ts";
import { fail, type Finding, warn } from "./finding.ts";
import { hasOurMod, modDir } from "./launcher.ts";
import { nodeName, readRecord } from "./record.ts";
import { findRivals, rivalFindings } from "./other_hooks.ts";
import { trial } from "./trial.ts";
import { isIntact } from "./copies.ts";
import { EVENTS, type HookCommands, hooksIn, OLDEST_CLAUDE, readClaudeSettings, resolved } from "./wiring.ts";
import { send, testMessage } from "../cycle/send.ts";

export interface DoctorOptions {
  /** Send a test message to each target. */
  notify?: boolean;
  /** Prove the cycle on this node's own Claude Code. */
  live?: boolean;
  /** The project whose own Claude settings count too. */
  project?: string;
  node?: string;
}

export interface DoctorReport {
  build: string | null;
  claude: string | null;
  /** All but `notify`, which holds secrets. */
  settings: Record<string, string> | null;
  findings: Finding[];
}

const REINSTALL = "Run next-cycle install, or install.ts from a clone.";
const FIRST_WITH_MODS = "2.1.287";

function ok(check: string, text: string): Finding {
  return { check, level: "ok", text };
}

async function hookFinding(claudeSettings: string): Promise<Finding> {
  const ours = hooksIn(claudeSettings).filter((found) => found.ours);
  const missing = EVENTS.filter((event) => !ours.some((found) => found.event === event));
  if (missing.length > 0) return fail("hooks", `settings.json lacks our ${missing.join(", ")} hook.`, REINSTALL);
  const hooks = Object.fromEntries(ours.map(({ event, hook }) => [event, hook])) as HookCommands;
  const gone = Object.values(hooks).find(({ command }) => !fs.existsSync(command));
  if (gone) return fail("runtime", `The hooks run ${gone.command}, which is gone.`, "Run install.ts from a clone.");
  await trial(hooks, { whole: true });
  return ok("hooks", `They took a scratch lane through a cycle, under ${hooks.Stop.command}.`);
}

function driverFindings(dirs: Dirs, { driver, marker }: Settings, claude?: string): Finding[] {
  const plugins = Object.entries(object(peekJson(`${dirs.claude}/settings.json`).enabledPlugins));
  const noMod = !hasOurMod(dirs.claude) || !fs.existsSync(`${modDir(dirs.claude)}/hooks/register.ts`)
    ? warn("mod", "It is not installed.", REINSTALL)
    : checks.isOlder(claude, FIRST_WITH_MODS)
    ? warn("mod", `Claude Code ${claude} has no mods.`, `Upgrade to ${FIRST_WITH_MODS} or later to clear with no keys.`)
    : plugins.some(([name, on]) => name.startsWith("next-cycle@") && on === false)
    ? warn("mod", "It is turned off in enabledPlugins.", "Turn it on with /plugin, then restart Claude Code.")
    : policyFiles(dirs.claude).some((path) => peekJson(path).allowManagedModsOnly)
    ? warn("mod", "Managed policy allows only its own mods.", "Run Claude Code in tmux, or ask your administrator.")
    : undefined;
  const tmux = findProgram("tmux");
  const auto = !noMod ? "mod" : tmux ? "tmux" : "marker";
  const text = driver === "auto" ? `auto would take ${auto}.` : `It is set to ${driver}; auto would take ${auto}.`;
  return [
    noMod ?? ok("mod", "It is installed, and loads when Claude Code starts."),
    (driver === "mod" && noMod) || (driver === "tmux" && !tmux)
      ? fail("driver", `${text} ${driver} cannot work here.`, "Run next-cycle install --driver auto.")
      : driver === "auto" && auto === "marker"
      ? warn("driver", `${text} A script of yours must type /clear for ${marker}.`, "Install tmux, or mend the mod.")
      : ok("driver", text),
  ];
}

async function notifyFindings(dirs: Dirs, { notify }: Settings, test?: boolean): Promise<Finding[]> {
  const path = configPath(dirs);
  if (notify.length === 0) {
    return [
      (test ? fail : warn)(
        "notify",
        "No target is set, so a stuck lane tells only its own session.",
        `Add one to ${path}.`,
      ),
    ];
  }
  const exposed = fs.statSync(path).mode & 0o077
    ? [warn("notify", `Others can read ${path}.`, "Run chmod 600 on it.")]
    : [];
  if (!test) return [ok("notify", `Targets: ${notify.map(({ type }) => type).join(", ")}.`), ...exposed];
  const sent = notify.map(async (target, index) => {
    const problem = await send(target, testMessage(nodeName(dirs)), { tries: 1 });
    const name = `Target ${index + 1} (${target.type})`;
    return problem
      ? fail("notify", `${name}: ${problem}.`, `Check it in ${path}.`)
      : ok("notify", `${name} took the test.`);
  });
  return [...await Promise.all(sent), ...exposed];
}

/** Checks that the cycle can work on this machine. One failed check never hides the others. */
export async function doctor(
  dirs: Dirs,
  options: DoctorOptions,
  _step?: (text: string) => void,
): Promise<DoctorReport> {
  const findings: Finding[] = [];
  const check = async (name: string, remedy: string, look: () => Finding[] | Promise<Finding[]>): Promise<void> => {
    try {
      findings.push(...await look());
    } catch (error) {
      findings.push(fail(name, messageOf(error), remedy));
    }
  };
  const record = readRecord(dirs);
  const claude = checks.claudeVersion();
  const claudeSettings = (): string => readClaudeSettings(`${dirs.claude}/settings.json`);
  let shown: DoctorReport["settings"] = null;

  if (!record) {
    findings.push(fail("install", "next-cycle is not installed.", "Run bun install.ts, or deno run -A install.ts."));
  } else {
    const intact = isIntact(dirs, record.build);
    findings.push(
      intact
        ? ok("install", `Version ${record.build}.`)
        : warn("install", "The installed copy has been changed.", REINSTALL),
    );
    await check("hooks", REINSTALL, async () => [await hookFinding(claudeSettings())]);
    await check("state", `Make ${dirs.state} a folder that you can write to.`, () => {
      const probe = `${dirs.state}/${newId()}.tmp`;
      makeDir(dirs.state);
      write(probe, "");
      remove(probe);
      return liveLanes(dirs).flatMap(({ key, reports }) =>
        Object.values(reports).map((text) => warn(`lane ${key}`, text, `See next-cycle log --lane ${key}.`))
      );
    });
    const place = { key: "any", project: options.project ?? "", claudeDir: dirs.claude };
    findings.push(
      writablePath(resolved(dirs), place) ? ok("allow rule", "The handoff can be written with no dialog.") : warn(
        "allow rule",
        "It is missing or overruled, so handoffs are asked for in the reply.",
        "Run next-cycle install, and look for an ask or deny rule on Edit or Write.",
      ),
      ...checks.pathFindings(dirs, record.runtime, { checkPath: !options.node }),
    );
  }
  findings.push(
    !claude
      ? warn("Claude Code", "It was not found.", "Install it, or put it on PATH.")
      : checks.isOlder(claude, OLDEST_CLAUDE)
      ? fail("Claude Code", `${claude} is older than ${OLDEST_CLAUDE}.`, "Upgrade it.")
      : ok("Claude Code", `Version ${claude}.`),
    ...checks.policyFindings(dirs, claudeSettingsFiles(dirs.claude, options.project)),
  );
  await check("settings", "Mend it; until then nothing is cleared.", async () => {
    const settings = await loadSettings(dirs, variablesIn(checks.sessionEnv(dirs)));
    const threshold = thresholdText(settings.threshold);
    shown = {
      ...Object.fromEntries(KEYS.map((key) => [key, `${settings[key] ?? "auto"}`.replace(dirs.home, "~")])),
      threshold,
    };
    const summary = `Threshold ${threshold}, scope ${settings.scope}, mode ${settings.mode}.`;
    return [
      settings.mode === "on"
        ? ok("settings", summary)
        : warn("settings", `${summary} Nothing is cleared.`, "Run next-cycle install --mode on."),
      ...checks.compactionFindings(dirs, settings, claude),
      ...record ? driverFindings(dirs, settings, claude) : [],
      ...rivalFindings(findRivals(dirs, claudeSettings(), settings.marker), settings),
      ...await notifyFindings(dirs, settings, options.notify),
    ];
  });
  return { build: record?.build ?? null, claude: claude ?? null, settings: shown, findings };
}
