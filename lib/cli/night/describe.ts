/** The words of `report`, for a terminal and for a message alike. */
import { counted, durationText, tokensText } from "../../base/format.ts";
import { type Sentence, withoutRemedy } from "../../base/remedy.ts";
import { kindOf } from "../../lane/reports.ts";
import { minuteText } from "../layout.ts";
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
  return lane.cost > 0 ? [...figures, costText(lane)] : figures;
}

/** `$12.34`. */
export function costText({ cost }: LaneNight): string {
  return `$${cost.toFixed(2)}`;
}

/** A stall that is over needs no remedy. */
function stallSentence(stall: Stall): Sentence {
  const { reason, from, until, seconds, text, fix, cause = withoutRemedy(stall) } = stall;
  const start = minuteText(from);
  if (seconds === null) return { text: `${start} ${cause} It is over.` };
  const length = durationText(seconds * 1000);
  if (until !== null) return { text: `${start} ${cause} It was over after ${length}.` };
  return {
    text: `${kindOf(reason).work ? "It has been stuck" : "This has lasted"} for ${length}, since ${start}. ${text}`,
    fix,
  };
}

/** An outage that is seen to has no line but that of the errors. */
function isRetried({ reason, mending }: Stall): boolean {
  return reason === "api-error" && mending === true;
}

function errorsText({ errors, errorKinds, revivals, failedRevivals, stalls }: LaneNight): string {
  const kinds = Object.entries(errorKinds).map(([kind, count]) => `${count} ${kind}`).join(", ");
  return [
    errors > 0 && `${counted(errors, "turn")} ended in an API error (${kinds}).`,
    revivals > 0 && `next-cycle tried again ${counted(revivals, "time")}.`,
    failedRevivals > 0 && `${failedRevivals} of those tries failed.`,
    stalls.some((stall) => isRetried(stall) && isOpen(stall)) && "The API still fails, and the tries go on.",
  ].filter(Boolean).join(" ");
}

function pausedText({ since, unsaid }: NonNullable<LaneNight["paused"]>): string {
  return `It has been paused since ${minuteText(since)}.${unsaid ? ` Without the pause it would say: ${unsaid}` : ""}`;
}

/** A lane's night, a sentence each: what still waits for the user, then what happened in its order, then the sums. */
export function troublesOf(lane: LaneNight): (Sentence & { open: boolean })[] {
  const { unlogged, stalls, relaunches, endings, mode, paused } = lane;
  const told = stalls.filter((stall) => !isRetried(stall));
  const waiting = [...told.filter(needsHand).map(stallSentence), ...unlogged.filter(({ mending }) => !mending)];
  const happened = [
    ...told.filter((stall) => !needsHand(stall)).map((stall) => ({ at: stall.from, ...stallSentence(stall) })),
    ...endings.map(({ at, text }) => ({ at, text: `${minuteText(at)} ${text}` })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const sums = [
    errorsText(lane),
    relaunches > 0 && `next-cycle started Claude Code again ${counted(relaunches, "time")}.`,
    mode && mode !== "on" && `Mode is ${mode}, so nothing is cleared.`,
    paused && pausedText(paused),
  ].flatMap((text) => text ? { text } : []);
  const rest = [...happened, ...unlogged.filter(({ mending }) => mending), ...sums];
  return [...waiting.map((said) => ({ ...said, open: true })), ...rest.map((said) => ({ ...said, open: false }))];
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
