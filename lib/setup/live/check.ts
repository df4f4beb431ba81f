/** `doctor --live`: each way of clearing takes the node's own Claude Code through a whole cycle, with a scripted model. */
import { type Json, messageOf, object, peekJson, replaceFile, string } from "../../core/runtime.ts";
import { findProgram } from "../../base/processes.ts";
import { ours, type Remedy } from "../../base/remedy.ts";
import type { Settings } from "../../config/settings.ts";
import type { HookCommand } from "../../claude/hook_settings.ts";
import { claudeSettingsFiles } from "../../claude/own_files.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "../finding.ts";
import type { Machine } from "../machine.ts";
import { withScratch } from "../scratch.ts";
import { startScriptedApi } from "./scripted_api.ts";
import { type Installed, startSession } from "./session.ts";
import { loopModel, STEPS } from "./steps.ts";

const RUN_LIVE = ours("Run", "doctor", "--live");

function remedyFor(step: string, { claude }: Installed): Remedy {
  if (step === "start") return { text: "See whether it starts inside tmux, with", commands: [[claude]] };
  const text =
    `A setting or a policy may have turned hooks or mods off, or the install is damaged or too old. ${INSTALL_FROM_CLONE.text}`;
  return { ...INSTALL_FROM_CLONE, text };
}

async function checkDriver(root: string, installed: Installed, driver: string, tell: (text: string) => void) {
  const check = `live ${driver}`;
  const api = await startScriptedApi(loopModel);
  let step = "start";
  try {
    const session = await startSession(root, api.url, installed, driver);
    for (const [name, perform] of Object.entries(STEPS)) {
      step = name;
      tell(`${check}: ${step}`);
      await perform({ driver, session, requests: api.requests });
    }
    const aside = driver === "marker" ? " The check typed /clear itself, and your script was not run." : "";
    return ok(check, `A whole cycle passed: ${Object.keys(STEPS).join(", ")}.${aside}`);
  } catch (error) {
    return fail(
      check,
      `The step "${step}" failed. ${messageOf(error).replace(/\.$/, "")}.`,
      remedyFor(step, installed),
    );
  } finally {
    api.close();
  }
}

/** The user's settings that can turn hooks or mods off. The check takes these over, and nothing else of theirs. */
function switchesOf({ dirs, project, variables }: Machine): Installed["switches"] {
  const merged: Json = Object.assign({}, ...claudeSettingsFiles(dirs.claude, project).toReversed().map(peekJson));
  const enabledPlugins = Object.fromEntries(
    Object.entries(object(merged.enabledPlugins)).filter(([name]) => name.startsWith("next-cycle@")),
  );
  const env = {
    CLAUDE_CODE_SIMPLE: variables.CLAUDE_CODE_SIMPLE,
    CLAUDE_CODE_SAFE_MODE: variables.CLAUDE_CODE_SAFE_MODE,
  };
  return { disableAllHooks: merged.disableAllHooks, enabledPlugins, env };
}

/** What a live check holds for. When any of it changes, the check is to be run again. */
function conditionsOf(machine: Machine, runtime: string): Record<string, string> {
  return {
    claude: `Claude Code ${machine.claude?.version ?? "unknown"}`,
    runtime,
    switches: JSON.stringify(switchesOf(machine)),
  };
}

/** Runs the live check and remembers how it ended, or says what it lacks. */
export async function liveFindings(
  machine: Machine,
  { gate, runtime, driver = "auto" }: { gate?: HookCommand; runtime: string; driver?: Settings["driver"] },
  tell: (text: string) => void,
): Promise<Finding[]> {
  const { dirs, claude } = machine;
  const tmux = findProgram("tmux");
  const cannotStart = (
    cause: string,
    remedy: string,
  ): Finding[] => [fail("live", `The step "start" failed. ${cause}`, remedy)];
  if (!claude || !gate) {
    return cannotStart(`There is no ${claude ? "Stop hook" : "claude"} to start.`, "Mend what failed above.");
  }
  if (!tmux || !findProgram("ps")) return cannotStart("The check needs tmux and ps.", "Install them.");
  const installed = { claude: claude.path, tmux, gate, claudeDir: dirs.claude, switches: switchesOf(machine) };
  const drivers = driver === "auto" ? ["mod", "clear"] : [driver];
  const checkAll = (dir: string) =>
    Promise.all(drivers.map((name) => checkDriver(`${dir}/${name}`, installed, name, tell)));
  const findings = await withScratch("live", checkAll);
  const last = { version: 1, passed: findings.every(({ level }) => level === "ok"), ...conditionsOf(machine, runtime) };
  replaceFile(`${dirs.state}/live-check.json`, `${JSON.stringify(last, null, 2)}\n`);
  return findings;
}

/** What the last live check still says about what is here now. */
export function lastLiveFinding(machine: Machine, runtime: string): Finding {
  const last = peekJson(`${machine.dirs.state}/live-check.json`);
  if (last.version !== 1) return warn("live", "The live check has never run.", RUN_LIVE);
  const changes = Object.entries(conditionsOf(machine, runtime)).filter(([key, now]) => last[key] !== now)
    .map(([key, now]) =>
      key === "switches" ? "the settings for hooks and mods have changed" : `${string(last[key])} has become ${now}`
    );
  if (changes.length > 0) return warn("live", `Since the last live check, ${changes.join(", and ")}.`, RUN_LIVE);
  if (!last.passed) return fail("live", "The live check failed when it last ran.", RUN_LIVE);
  return ok("live", `It last passed with these very versions: ${last.claude} and ${runtime}.`);
}
