/** One warning for each script of a home-made cycle. None of them keeps ours from working. */
import { peekJson } from "../../base/files.ts";
import { hookEntries } from "../../claude/hook_settings.ts";
import { claudeSettingsFiles } from "../../claude/settings_files.ts";
import type { Settings } from "../../config/settings.ts";
import { type Finding, warn } from "../finding.ts";
import { scriptOf } from "../hook_commands.ts";
import type { Machine } from "../machine.ts";
import { type OtherScript, servesMarker, type Sign } from "../other_scripts.ts";

const SEEN: Record<Sign, string> = {
  "creates-marker": "has a line that creates the marker",
  "names-marker": "names the marker",
  "types-clear": "has a line that types /clear",
  "injects-handoff": "names next-cycle.md",
  "comment": "mentions the marker or /clear, but only in a comment",
};

function adviceOn(script: OtherScript, { driver }: Settings): { effect: string; remedy: string } {
  const { signs } = script;
  const remedy = "Take those lines out, and keep whatever else it does.";
  if (signs.includes("comment")) {
    return { effect: "That does nothing.", remedy: "Delete the comment to end this warning." };
  }
  if (driver === "marker" && servesMarker(script)) {
    return {
      effect: "The driver is marker, so next-cycle relies on it.",
      remedy: "Keep it. To do without it, run: next-cycle config driver auto",
    };
  }
  if (signs.includes("injects-handoff")) {
    return { effect: "If it injects that file, a new session gets a second handoff, or an old one.", remedy };
  }
  if (signs.includes("names-marker") && signs.length === 1) {
    return {
      effect: "No line of it was seen to create the marker or to type /clear.",
      remedy: "If it is part of a home-made gate, take that part out.",
    };
  }
  return { effect: "It may clear a session that has no fresh handoff.", remedy };
}

/** The SessionStart hooks that wait for a `/clear`, and so miss the mod's clear in place. */
export function clearHookFindings({ dirs, project }: Machine): Finding[] {
  const matches = (matcher: string, source: string): boolean => matcher.split(/\W+/).includes(source);
  return claudeSettingsFiles(dirs.claude, project).flatMap((path) => {
    const missed = hookEntries(peekJson(path).hooks).filter(({ event, matcher, hook }) =>
      event === "SessionStart" && !scriptOf(hook) && matches(matcher, "clear") && !matches(matcher, "compact")
    );
    return [...new Set(missed.map(({ group }) => group))].map((group) =>
      warn(
        "other hook",
        `The hook at hooks.SessionStart[${group}] in ${path} runs after /clear, but not after the mod's clear.`,
        "Add compact to its matcher, or run: next-cycle config driver tmux",
      )
    );
  });
}

/** Says what was seen in each script, and what follows from it. */
export function otherHookFindings(scripts: OtherScript[], settings: Settings): Finding[] {
  return scripts.map((script) => {
    const { effect, remedy } = adviceOn(script, settings);
    const seen = script.signs.map((sign) => SEEN[sign]).join(" and ");
    return warn("other hook", `${script.title} ${seen}. ${effect}`, remedy);
  });
}
