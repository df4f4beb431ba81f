/** The words of `report`, for a terminal and for a message alike. */
import { durationText, tokensText } from "../../base/format.ts";
import { type Sentence, withoutRemedy } from "../../base/remedy.ts";
import { isStall } from "../../lane/reports.ts";
import { counted, minuteText } from "../layout.ts";
import type { LaneNight, Night } from "./read_night.ts";
import { isOpen, needsHand, type Stall } from "./sum_up.ts";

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

/** A stall that is over needs no remedy. */
function stallSentence(stall: Stall): Sentence {
  const { reason, from, until, seconds, text, fix, cause = withoutRemedy(stall) } = stall;
  const start = minuteText(from);
  const what = isStall(reason) ? "Stalled" : "Trouble";
  if (seconds === null) return { text: `${what} at ${start}, until a time that was not recorded: ${cause}` };
  const length = durationText(seconds * 1000);
  if (until !== null) return { text: `${what} at ${start}, over after ${length}: ${cause}` };
  return { text: `${isStall(reason) ? "Stuck since" : "Since"} ${start}, ${length} so far: ${text}`, fix };
}

/** An outage that is seen to has no line but that of the errors. */
function isRetried({ reason, mending }: Stall): boolean {
  return reason === "api-error" && mending === true;
}

function errorsText({ errors, errorKinds, revivals, failedRevivals, stalls }: LaneNight): string {
  const kinds = Object.entries(errorKinds).map(([kind, count]) => `${count} ${kind}`).join(", ");
  const failed = failedRevivals > 0 ? `, ${failedRevivals} of which failed` : "";
  const goesOn = stalls.some((stall) => isRetried(stall) && isOpen(stall)) ? " It is still being tried." : "";
  return `${counted(errors, "API error")}${kinds && ` (${kinds})`}, ${counted(revivals, "revival")}${failed}.${goesOn}`;
}

function pausedText({ since, unsaid }: NonNullable<LaneNight["paused"]>): string {
  return `Paused${since ? ` since ${minuteText(since)}` : ""}.${unsaid ? ` Else it would say: ${unsaid}` : ""}`;
}

/** What went wrong in a lane, a sentence each, with what still waits for the user first. */
export function troublesOf(lane: LaneNight): (Sentence & { open: boolean })[] {
  const { unlogged, stalls, errors, resumes, relaunches } = lane;
  const troubles: ReturnType<typeof troublesOf> = [
    ...stalls.filter((stall) => !isRetried(stall)).map((stall) => ({
      ...stallSentence(stall),
      open: needsHand(stall),
    })),
    ...unlogged.map((said) => ({ ...said, open: !said.mending })),
  ];
  if (errors > 0 || stalls.some(isRetried)) troubles.push({ text: errorsText(lane), open: false });
  if (lane.mode && lane.mode !== "on") {
    troubles.push({ text: `Mode is ${lane.mode}: nothing is cleared.`, open: false });
  }
  for (const { at, text } of lane.endings) troubles.push({ text: `${minuteText(at)}: ${text}`, open: false });
  if (lane.paused) troubles.push({ text: pausedText(lane.paused), open: false });
  if (relaunches > 0) {
    troubles.push({ text: `${counted(relaunches, "time")}, next-cycle started Claude Code again.`, open: false });
  }
  if (resumes.length > 0) troubles.push({ text: `Resumed from process ${resumes.join(", ")}.`, open: false });
  return [...troubles.filter(({ open }) => open), ...troubles.filter(({ open }) => !open)];
}

/** What the figures of the nodes that answered leave out. Nodes with the same gap share a sentence. */
export function gapsOf(nights: ({ node: string } & Partial<Night>)[]): string[] {
  const gapOf = ({ lanes, complete, journalFrom }: Partial<Night>): string => {
    if (!lanes) return "";
    if (!complete && journalFrom) return `the journal reaches back only to ${minuteText(journalFrom)}.`;
    return lanes.length === 0 ? "no lane ran." : "";
  };
  return [...Map.groupBy(nights, gapOf)].filter(([gap]) => gap)
    .map(([gap, group]) => `On ${group.map(({ node }) => node).join(", ")} ${gap}`);
}
