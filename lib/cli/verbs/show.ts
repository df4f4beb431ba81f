/** `show`: one lane, for a phone. */
import { durationText } from "../../base/format.ts";
import type { Dirs } from "../../base/paths.ts";
import { withoutRemedy } from "../../base/remedy.ts";
import type { Lane } from "../../lane/lane.ts";
import { lookAtPane, tmuxAt } from "../../watch/tmux.ts";
import { advised, printFailures } from "../advice.ts";
import { type Fleet, lanesIn, runOn } from "../fleet.ts";
import { lanesWithStatus } from "../lane_status.ts";
import { chooseLane, isElsewhere, LANE_FLAG, rowOf } from "../lane_verb.ts";
import { laneTitle } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { hanging, print, printText, printWrapped } from "../terminal.ts";

/** A dialog of Claude Code's own is about no tool call, so only the pane has its question. */
function screenOf({ end, view, place: { pane } }: Lane): string | null {
  if (end || !view.dialog || view.calls.length > 0 || !pane) return null;
  return lookAtPane(tmuxAt(pane.socket), pane.id)?.lines.join("\n") ?? null;
}

/** The model's words and a tool's input are read from the lane for this verb alone. They enter no journal or alert. */
function task(dirs: Dirs) {
  const lanes = lanesWithStatus(dirs).map(({ lane, row }) => ({
    ...row,
    ...rowOf(lane),
    calls: lane.end ? [] : lane.view.calls.map(({ name, input }) => ({ name, input })),
    dialog: lane.end ? null : lane.view.dialog ?? null,
    screen: screenOf(lane),
    answer: lane.answer?.text ?? null,
    answerAge: lane.answer ? Math.round((Date.now() - lane.answer.at) / 1000) : null,
  }));
  return { lanes };
}

function printPart(heading: string, text: string | null): void {
  if (!text) return;
  print(`\n${hanging("", heading, { style: "bold" })}`);
  printText(text);
}

function printLane(fleet: Fleet, row: ReturnType<typeof task>["lanes"][number] & { node: string }): void {
  const { activity, nextWakeIn, stopIn } = row;
  printWrapped(laneTitle(row, fleet), "bold");
  if (!row.isCrashed && activity.text) print(hanging("", advised(fleet, row, activity)));
  if (nextWakeIn !== null && nextWakeIn > 0) print(`The next round is in ${durationText(nextWakeIn * 1000)}.`);
  if (stopIn) print(`It stops in ${durationText(stopIn * 1000)}.`);
  for (const said of row.stuck ? row.sentences : []) {
    // The advice to run `show` has just been followed.
    const text = said.fix?.commands[0]?.[1] === "show" ? withoutRemedy(said) : advised(fleet, row, said);
    print(hanging("", text, { style: "red" }));
  }
  for (const { name, input } of row.calls) {
    printPart(row.dialog ? `The dialog is about ${name}:` : `${name} is running:`, input);
  }
  printPart("Its pane ends with:", row.screen);
  printPart("It needs you:", row.needsYou);
  printPart(`Its last answer, ${durationText((row.answerAge ?? 0) * 1000)} ago:`, row.answer);
  printPart("These jobs wait:", row.queued.map((text, index) => `${index + 1}. ${text}`).join("\n"));
}

export const show = nodeVerb({
  about: "Show one lane: what it is doing, what it needs, its last answer and its queue",
  flags: LANE_FLAG,
  examples: ["show", "show --lane billing"],
  task,
  coversHub: isElsewhere,
  async ask(call, fleet) {
    const results = await runOn(fleet, task, {});
    const { node, ...lane } = chooseLane(fleet, call, results);
    const chosen = results.filter((result) => result.node === node).map((result) => ({ ...result, lanes: [lane] }));
    return { nodes: [...chosen, ...results.filter(({ error }) => error)] };
  },
  print({ nodes }, fleet) {
    for (const row of lanesIn(nodes)) printLane(fleet, row);
    printFailures(fleet, nodes);
  },
});
