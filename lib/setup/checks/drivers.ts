/** Whether anything on this machine can clear. */
import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { peekJson } from "../../core/runtime.ts";
import { findProgram } from "../../base/processes.ts";
import { ours, REINSTALL, type Remedy } from "../../base/remedy.ts";
import type { DriverName, Settings } from "../../config/settings.ts";
import { hasOurKeys, keybindingsPath, takenKey } from "../../claude/keys.ts";
import { modBlocks } from "../../claude/policy.ts";
import { currentPath } from "../copies.ts";
import { differs } from "../edits.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";
import { isOlder, type Machine, OLDEST_TMUX, OLDEST_WITH_MOD } from "../machine.ts";
import { hasOurMod, MOD_NAME, modFiles } from "../mod_files.ts";

/** Why a driver cannot work here. */
interface Obstacle {
  text: string;
  remedy: string | Remedy;
}

/** For each driver, what is in its way; undefined if nothing is. */
export type Obstacles = Record<DriverName, Obstacle | undefined>;

/** What keeps Claude Code from running our mod, once its files are in place. */
function modObstacle({ dirs, project, claude }: Machine): Obstacle | undefined {
  if (isOlder(claude?.version, OLDEST_WITH_MOD)) {
    return {
      text: `It needs Claude Code ${OLDEST_WITH_MOD} or later, and this is ${claude?.version}.`,
      remedy: { text: "To clear with no keys, run", commands: [["claude", "update"]] },
    };
  }
  const [block] = modBlocks(MOD_NAME, dirs.claude, project);
  if (!block) return;
  return {
    text: `${block.key} in ${block.path} turns it off.`,
    remedy: block.managed
      ? "Run Claude Code in tmux, or ask your administrator."
      : "Turn it on with /plugin, then restart Claude Code.",
  };
}

function tmuxObstacle({ dirs, tmux }: Machine): Obstacle | undefined {
  if (!tmux) return { text: "No tmux was found.", remedy: `Install tmux ${OLDEST_TMUX} or later.` };
  if (isOlder(tmux.version, OLDEST_TMUX)) {
    return { text: `It needs tmux ${OLDEST_TMUX} or later, and this is ${tmux.version}.`, remedy: "Upgrade tmux." };
  }
  if (!findProgram("ps")) return { text: "No ps was found.", remedy: "Install ps, which Debian has in procps." };
  const path = keybindingsPath(dirs.claude);
  const taken = takenKey(peekJson(path));
  if (!taken) return;
  return {
    text: `It needs the key ${taken}, which ${path} binds to something else.`,
    remedy: ours("Free that key, then run", "install"),
  };
}

function markerObstacle(marker: string): Obstacle | undefined {
  try {
    accessSync(dirname(marker), constants.W_OK);
  } catch {
    return {
      text: `The marker's folder ${dirname(marker)} is missing or cannot be written to.`,
      remedy: ours("Make that folder, or run", "config", "driver", "auto"),
    };
  }
}

/** What is in each driver's way just after an install. */
export function obstaclesOf(machine: Machine, { marker }: Settings): Obstacles {
  return { mod: modObstacle(machine), tmux: tmuxObstacle(machine), marker: markerObstacle(marker) };
}

/** Whether the mod's files are missing, or differ from what the installed copy wrote. */
export function modFilesObstacle({ dirs }: Machine): Obstacle | undefined {
  if (!hasOurMod(dirs.claude)) return { text: "It is not installed.", remedy: REINSTALL };
  const changed = modFiles(dirs, currentPath(dirs)).find(differs);
  if (changed) return { text: `${changed.path} is not as it was installed.`, remedy: REINSTALL };
}

/** Whether the keys that the installer bound have gone. */
export function keysObstacle({ dirs }: Machine): Obstacle | undefined {
  if (!hasOurKeys(dirs.claude)) return { text: `${keybindingsPath(dirs.claude)} lacks our keys.`, remedy: REINSTALL };
}

/** The drivers that the setting allows, in the order in which they are tried. */
export function driversToTry({ driver }: Settings): DriverName[] {
  return driver === "auto" ? ["mod", "tmux"] : [driver];
}

function autoFindings(obstacles: Obstacles): Finding[] {
  const { mod, tmux } = obstacles;
  const findings = [];
  if (mod) findings.push(warn("mod", mod.text, mod.remedy));
  if (tmux) findings.push(warn("tmux", tmux.text, tmux.remedy));
  if (mod && tmux) findings.push(fail("driver", "Neither the mod nor tmux can clear here.", "Mend one of the two."));
  else if (mod) findings.push(ok("driver", "auto would take tmux, so Claude Code must run inside tmux."));
  else findings.push(ok("driver", tmux ? "auto would take mod." : "auto would take mod, and tmux if that fails."));
  return findings;
}

/** Whether the driver that is set can work, or under `auto` at least one. */
export function driverFindings({ driver, marker }: Settings, obstacles: Obstacles): Finding[] {
  if (driver === "auto") return autoFindings(obstacles);
  const obstacle = obstacles[driver];
  if (obstacle) return [fail("driver", `It is set to ${driver}, which cannot work. ${obstacle.text}`, obstacle.remedy)];
  if (driver === "marker") {
    return [ok("driver", `It is set to marker, so a script of yours must read ${marker} and type /clear.`)];
  }
  return [ok("driver", `It is set to ${driver}.`)];
}
