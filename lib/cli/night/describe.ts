/** The words of `report`, for a terminal and for a message alike. */
import { durationText, tokensText } from "../../base/format.ts";
import type { Sentence } from "../../base/remedy.ts";
import { isStall } from "../../lane/reports.ts";
import { counted, minuteText } from "../layout.ts";
import type { LaneNight, Night } from "./read_night.ts";
import { isOpen, type Stall } from "./sum_up.ts";

/** `312k of 1M`. */
export function sizeText(size: LaneNight["now"]): string {
  if (!size) return "-";
  return size.window ? `${tokensText(size.tokens)} of ${tokensText(size.window)}` : tokensText(size.tokens);
}

/** The present reading, or why there is none. */
export function nowText({ state, now }: LaneNight): string {
  if (state === "live") return sizeText(now);
  return state === "paused" ? `${sizeText(now)}, paused` : state;
}

/** The figures of a lane, a few words each. */
export function figuresOf(lane: LaneNight): string[] {
  const figures = [counted(lane.rounds, "round"), counted(lane.clears, "clear")];
  if (lane.peak) figures.push(`peak ${tokensText(lane.peak.tokens)}`);
  if (lane.now) figures.push(`now ${sizeText(lane.now)}`);
  if (lane.state !== "live") figures.push(lane.state);
  return figures;
}

function stallText({ reason, from, until, seconds, text }: Stall): string {
  const start = minuteText(from);
  const what = isStall(reason) ? "Stalled" : "Trouble";
  if (seconds === null) return `${what} at ${start}, until a time that was not recorded: ${text}`;
  const length = durationText(seconds * 1000);
  if (until === null) return `Stuck since ${start}, ${length} so far: ${text}`;
  return `${what} at ${start}, over after ${length}: ${text}`;
}

function pausedText({ since, unsaid }: NonNullable<LaneNight["paused"]>): string {
  return `Paused${since ? ` since ${minuteText(since)}` : ""}.${unsaid ? ` Else it would say: ${unsaid}` : ""}`;
}

/** What went wrong in a lane, a sentence each, with what still waits for the user first. */
export function troublesOf(lane: LaneNight): (Sentence & { open: boolean })[] {
  const { unlogged, stalls, errors, errorKinds, revivals, resumes } = lane;
  const troubles: ReturnType<typeof troublesOf> = [
    ...stalls.map((stall) => ({ text: stallText(stall), fix: stall.fix, open: isOpen(stall) })),
    ...unlogged.map((said) => ({ ...said, open: true })),
  ];
  if (errors + revivals > 0) {
    const kinds = Object.entries(errorKinds).map(([kind, count]) => `${count} ${kind}`).join(", ");
    const text = `${counted(errors, "API error")}${kinds && ` (${kinds})`}, ${counted(revivals, "revival")}.`;
    troubles.push({ text, open: false });
  }
  for (const { at, text } of lane.endings) troubles.push({ text: `${minuteText(at)}: ${text}`, open: false });
  if (lane.paused) troubles.push({ text: pausedText(lane.paused), open: false });
  if (resumes.length > 0) troubles.push({ text: `Resumed from process ${resumes.join(", ")}.`, open: false });
  return [...troubles.filter(({ open }) => open), ...troubles.filter(({ open }) => !open)];
}

/** What the figures of the nodes that answered leave out. Nodes with the same gap share a sentence. */
export function gapsOf(nights: ({ node: string } & Partial<Night>)[]): string[] {
  const gapOf = ({ lanes, complete, journalFrom }: Partial<Night>): string => {
    if (!lanes) return "";
    if (!journalFrom) return "the journal is empty.";
    if (!complete) return `the journal reaches back only to ${minuteText(journalFrom)}.`;
    return lanes.length === 0 ? "no lane ran." : "";
  };
  return [...Map.groupBy(nights, gapOf)].filter(([gap]) => gap)
    .map(([gap, group]) => `On ${group.map(({ node }) => node).join(", ")} ${gap}`);
}
