/** `doctor --live`: each driver takes the node's own Claude Code through a whole cycle, with a scripted model. */
import { dirsOf } from "../../base/paths.ts";
import { messageOf } from "../../base/runtime.ts";
import type { DriverName } from "../../config/settings.ts";
import { fail, type Finding, INSTALL_FROM_CLONE, ok } from "../finding.ts";
import { quote } from "../quote.ts";
import { withScratch } from "../scratch.ts";
import { loopModel } from "./model.ts";
import { startScriptedApi } from "./scripted_api.ts";
import { type Installed, startSession } from "./session.ts";
import { STEPS } from "./steps.ts";

function remedyFor(step: string, driver: DriverName, installed: Installed): string {
  if (step === "start") return `See whether it starts inside tmux: ${quote(installed.claude)}`;
  if (step === "clear" && driver !== "marker") {
    const other = driver === "mod" ? "tmux" : "mod";
    return `Install the newest next-cycle. Or leave this driver out, and check again: next-cycle config driver ${other}`;
  }
  return `The install is damaged, or older than this Claude Code needs. ${INSTALL_FROM_CLONE}`;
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
export function liveCheck(
  installed: Installed,
  drivers: DriverName[],
  tell: (text: string) => void,
): Promise<Finding[]> {
  return withScratch("live", (dir) => {
    return Promise.all(drivers.map((driver) => checkDriver(`${dir}/${driver}`, installed, driver, tell)));
  });
}
