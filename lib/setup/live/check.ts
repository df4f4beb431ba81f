/** `doctor --live`: each driver takes the node's own Claude Code through a whole cycle, with a scripted model. */
import { messageOf, peekJson, replaceFile, string } from "../../core/runtime.ts";
import { type Dirs, dirsOf } from "../../base/paths.ts";
import { findProgram } from "../../base/processes.ts";
import { ours, type Remedy } from "../../base/remedy.ts";
import type { DriverName } from "../../config/settings.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok, warn } from "../finding.ts";
import type { HookCommands } from "../hook_commands.ts";
import { startScriptedApi } from "./scripted_api.ts";
import { type Installed, startSession } from "./session.ts";
import { loopModel, STEPS } from "./steps.ts";
import type { Machine } from "../machine.ts";
import { modDir } from "../mod_files.ts";
import { withScratch } from "../scratch.ts";

function remedyFor(step: string, driver: DriverName, installed: Installed): Remedy {
  if (step === "start") return { text: "See whether it starts inside tmux, with", commands: [[installed.claude]] };
  if (step === "clear" && driver !== "marker") {
    const other = driver === "mod" ? "tmux" : "mod";
    return ours("Install the newest next-cycle. Or leave this driver out, with", "config", "driver", other);
  }
  const text = `The install is damaged, or older than this Claude Code needs. ${INSTALL_FROM_CLONE.text}`;
  return { ...INSTALL_FROM_CLONE, text };
}

async function checkDriver(root: string, installed: Installed, driver: DriverName, tell: (text: string) => void) {
  const check = `live ${driver}`;
  const api = await startScriptedApi(loopModel(dirsOf({ HOME: `${root}/home` }).state));
  let step = "start";
  try {
    const session = await startSession(root, api.url, installed, driver);
    for (const [name, perform] of Object.entries(STEPS)) {
      step = name;
      tell(`${check}: ${step}`);
      await perform({ driver, session, requests: api.requests });
    }
    const aside = driver === "marker" ? " The check typed /clear itself; your script was not run." : "";
    return ok(check, `A whole cycle passed: ${Object.keys(STEPS).join(", ")}.${aside}`);
  } catch (error) {
    const cause = messageOf(error).replace(/\.$/, "");
    return fail(check, `The step "${step}" failed. ${cause}.`, remedyFor(step, driver, installed));
  } finally {
    api.close();
  }
}

/** Checks the drivers side by side, and gives one finding for each. `tell` hears of each step. */
function liveCheck(
  installed: Installed,
  drivers: DriverName[],
  tell: (text: string) => void,
): Promise<Finding[]> {
  return withScratch("live", (dir) => {
    return Promise.all(drivers.map((driver) => checkDriver(`${dir}/${driver}`, installed, driver, tell)));
  });
}

/** What the other checks found. A part is absent if its check failed. */
export interface Ready {
  hooks: HookCommands | undefined;
  drivers: DriverName[];
}

function cannotStart(
  cause: string,
  remedy: string | Remedy = { ...RUN_LIVE, text: "Mend what failed above, then run" },
): Finding[] {
  return [fail("live", `The step "start" failed. ${cause}`, remedy)];
}

/** Runs the live check, or says what it lacks. */
export async function liveFindings(
  { dirs, claude, tmux }: Machine,
  { hooks, drivers }: Ready,
  tell: (text: string) => void,
): Promise<Finding[]> {
  if (!claude) return cannotStart("There is no claude to start.");
  if (!hooks) return cannotStart("There are no installed hooks to run.");
  if (!tmux) return cannotStart("The check runs Claude Code in tmux, and none was found.", "Install tmux.");
  if (!findProgram("ps")) return cannotStart("The check needs ps to clean up, and none was found.", "Install ps.");
  if (drivers.length === 0) return cannotStart("There is no driver to try.");
  return await liveCheck({ claude: claude.path, tmux: tmux.path, hooks, mod: modDir(dirs.claude) }, drivers, tell);
}

/** Each program with its version, such as `tmux 3.3a`. */
export type Programs = Record<"claude" | "tmux" | "runtime", string>;

const RUN_LIVE = ours("Run", "doctor", "--live");

function lastCheckPath(dirs: Dirs): string {
  return `${dirs.state}/live-check.json`;
}

/** Remembers how the live check ended. */
export function rememberLiveCheck(dirs: Dirs, programs: Programs, passed: boolean): void {
  replaceFile(lastCheckPath(dirs), `${JSON.stringify({ version: 1, passed, ...programs }, null, 2)}\n`);
}

/** What the last live check still says about the programs that are here now. */
export function lastLiveFinding(dirs: Dirs, programs: Programs): Finding {
  const last = peekJson(lastCheckPath(dirs));
  if (last.version !== 1) return warn("live", "The live check has never run.", RUN_LIVE);
  const changes = Object.entries(programs).filter(([key, now]) => last[key] !== now)
    .map(([key, now]) => `${string(last[key])} has become ${now}`);
  if (changes.length > 0) {
    return warn(
      "live",
      `Since the live check ${last.passed ? "passed" : "failed"}, ${changes.join(", and ")}.`,
      RUN_LIVE,
    );
  }
  if (!last.passed) return fail("live", "The live check failed when it last ran.", RUN_LIVE);
  return ok("live", `It last passed with these very versions: ${Object.values(programs).join(", ")}.`);
}
