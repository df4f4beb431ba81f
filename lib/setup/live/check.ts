/** `doctor --live`: each way of clearing takes the node's own Claude Code through a whole cycle, with a scripted model. */
import { createHash } from "node:crypto";
import { array, type Json, object, peekJson } from "../../core/runtime.ts";
import { findProgram } from "../../base/processes.ts";
import { causeOf, ours } from "../../base/remedy.ts";
import { claudeSettingsFiles } from "../../claude/settings_files.ts";
import { applyEdit, jsonFile } from "../edits.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";
import { type Installed, startSession } from "./session.ts";
import { startModel, STEPS } from "./steps.ts";
import { type Machine, versionOf } from "../machine.ts";
import type { InstallRecord } from "../record.ts";
import { withScratch } from "../scratch.ts";

const RUN_LIVE = ours("Run", "doctor", "--live");
/** The folders of an administrator's settings, which hold in the scratch home too. */
const POLICY_DIRS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
const MEND = "See whether a setting or a policy turns hooks or mods off. If not, install again from a clone.";

/** All that a live check holds for. */
interface Setup {
  machine: Machine;
  record: InstallRecord;
  driver: string;
}

async function checkDriver(root: string, installed: Installed, driver: string): Promise<Finding> {
  const check = `live ${driver}`;
  const requests: string[] = [];
  const api = await startModel(requests);
  let step = "start";
  try {
    const session = await startSession(root, api.url, installed, driver);
    for (const [name, perform] of Object.entries(STEPS)) {
      step = name;
      await perform({ ...session, requests });
    }
    const aside = driver === "marker" ? " The check typed /clear itself, and your script was not run." : "";
    return ok(check, `A whole cycle passed.${aside}`);
  } catch (error) {
    const tryIt = { text: "See whether it starts inside tmux, with", commands: [[installed.claude]] };
    return fail(check, `The step "${step}" failed. ${causeOf(error)}.`, step === "start" ? tryIt : MEND);
  } finally {
    api.close();
  }
}

/** Hooks of the same shape that do nothing. Claude Code stops at a dialog when one has a shape that it refuses. */
function disarmed(hooks: unknown): unknown {
  const disarm = (key: string, value: unknown): unknown =>
    object(value).type ? { type: "command", command: "true" } : key === "command" ? "true" : value;
  return JSON.parse(JSON.stringify(hooks ?? {}), disarm);
}

/** The user's settings that can keep hooks, mods or the handoff tool from working. The check takes over no others. */
function switchesOf({ dirs, project, variables }: Machine): Json {
  const files = claudeSettingsFiles(dirs.claude, project).toReversed().map(peekJson);
  const plugins = files.flatMap(({ enabledPlugins }) => Object.entries(object(enabledPlugins)));
  const { CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE } = variables;
  return {
    disableAllHooks: files.findLast((file) => "disableAllHooks" in file)?.disableAllHooks,
    enabledPlugins: Object.fromEntries(plugins.filter(([name]) => name.startsWith("next-cycle@"))),
    permissions: { deny: files.flatMap(({ permissions }) => array(object(permissions).deny)) },
    env: { CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE },
    hooks: disarmed(files[0]?.hooks),
  };
}

/** When any of these changes, the check is to be run again. Each is named as the user is told of it. */
function conditionsOf({ machine, record, driver }: Setup): Json {
  const policies = POLICY_DIRS.map((dir) => peekJson(`${dir}/managed-settings.json`));
  const hashOf = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");
  return {
    "the version of next-cycle": record.build,
    "the version of Claude Code": machine.claude?.version,
    "the runtime": `${record.runtime.name} ${versionOf(record.runtime.path)}`,
    "the driver": driver,
    "Claude Code's settings": hashOf([switchesOf(machine), policies]),
  };
}

/** Runs the live check and remembers how it ended, or says what it lacks. */
export async function liveFindings(setup: Setup): Promise<Finding[]> {
  const { machine, record: { runtime }, driver } = setup;
  const [claude, tmux] = [machine.claude?.path, findProgram("tmux")];
  if (!claude || !tmux || !findProgram("ps")) {
    return [fail("live", 'The step "start" failed. The check needs claude, tmux and ps.', "Install what is missing.")];
  }
  const installed = { dirs: machine.dirs, runtime, claude, tmux, switches: switchesOf(machine) };
  const drivers = driver === "auto" ? ["mod", "clear"] : [driver];
  const checkAll = (dir: string) => Promise.all(drivers.map((name) => checkDriver(`${dir}/${name}`, installed, name)));
  const findings = await withScratch("live", checkAll);
  const last = { version: 2, passed: findings.every(({ level }) => level === "ok"), ...conditionsOf(setup) };
  applyEdit(jsonFile(`${machine.dirs.state}/live-check.json`, last));
  return findings;
}

/** What the last live check still says about what is here now. */
export function lastLiveFinding(setup: Setup): Finding {
  const last = peekJson(`${setup.machine.dirs.state}/live-check.json`);
  if (last.version !== 2) return warn("live", "The live check has never run on this install.", RUN_LIVE);
  const changed = Object.entries(conditionsOf(setup)).filter(([name, now]) => last[name] !== now).map(([name]) => name);
  if (changed.length > 0) return warn("live", `Since the last live check, ${changed.join(" and ")} changed.`, RUN_LIVE);
  if (!last.passed) return fail("live", "The live check failed when it last ran.", RUN_LIVE);
  return ok("live", "It last passed with these versions and settings.");
}
