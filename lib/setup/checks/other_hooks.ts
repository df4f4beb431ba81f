/** One warning for each script of a home-made cycle. None of them keeps ours from working. */
import type { Settings } from "../../config/settings.ts";
import { type Finding, warn } from "../finding.ts";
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
  return { effect: "A clear that next-cycle did not ask for gets no handoff from it.", remedy };
}

/** Says what was seen in each script, and what follows from it. */
export function otherHookFindings(scripts: OtherScript[], settings: Settings): Finding[] {
  return scripts.map((script) => {
    const { effect, remedy } = adviceOn(script, settings);
    const seen = script.signs.map((sign) => SEEN[sign]).join(" and ");
    return warn("other hook", `${script.title} ${seen}. ${effect}`, remedy);
  });
}
