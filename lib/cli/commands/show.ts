import { durationText } from "../../base/format.ts";
import type { Dirs } from "../../base/paths.ts";
import { withoutRemedy } from "../../base/remedy.ts";
import type { Lane } from "../../lane/lane.ts";
import { lookAtPane, tmuxAt } from "../../watch/tmux.ts";
import type { NodeTask } from "../command.ts";
import { type Fleet, fromNodes, printFailures, runOn } from "../fleet.ts";
import { chooseLane, fleetForLane, LANE_FLAG, rowOf } from "../lane_command.ts";
import { lanesWithStatus } from "../lane_status.ts";
import { laneTitle } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { hanging, print, printText } from "../terminal.ts";

/** A dialog of Claude Code's own is about no tool call, so only the pane has its question. */
function screenOf({ end, view, place: { pane } }: Lane): string | null {
  if (end || !view.dialog || view.calls.length > 0 || !pane) return null;
  return lookAtPane(tmuxAt(pane.socket), pane.id)?.lines.join("\n") ?? null;
}

/** The model's words and a tool's input are read from the lane for this verb alone. They enter no journal or alert. */
function lanesOnNode(dirs: Dirs) {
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

const task: NodeTask<object, ReturnType<typeof lanesOnNode>> = { verb: "show", copy: "installed", run: lanesOnNode };

function printPart(heading: string, text: string): void {
  print(`\n${hanging("", heading, { style: "bold" })}`);
  printText(text);
}

function printLane(
  fleet: Fleet | undefined,
  node: string,
  lane: ReturnType<typeof lanesOnNode>["lanes"][number],
): void {
  const { activity, sentences, stuck, calls, dialog, needsYou, answer, answerAge, queued, nextWakeIn, stopIn } = lane;
  print(hanging("", laneTitle(fleet && node, lane), { style: "bold" }));
  if (lane.phase !== "crashed" && activity.text) print(hanging("", fromNodes(fleet, [node], activity, lane.lane)));
  if (nextWakeIn !== null && nextWakeIn > 0) print(`The next round is in ${durationText(nextWakeIn * 1000)}.`);
  if (stopIn) print(`It stops in ${durationText(stopIn * 1000)}.`);
  for (const said of stuck ? sentences : []) {
    // The advice to run `show` has just been followed.
    const text = said.fix?.commands[0]?.[1] === "show"
      ? withoutRemedy(said)
      : fromNodes(fleet, [node], said, lane.lane);
    print(hanging("", text, { style: "red" }));
  }
  for (const { name, input } of calls) {
    printPart(dialog ? `The dialog is about ${name}:` : `${name} is running:`, input);
  }
  if (lane.screen) printPart("Its pane ends with:", lane.screen);
  if (needsYou) printPart("It needs you:", needsYou);
  if (answer) printPart(`Its last answer, ${durationText((answerAge ?? 0) * 1000)} ago:`, answer);
  if (queued.length > 0) printPart("These jobs wait:", queued.map((text, index) => `${index + 1}. ${text}`).join("\n"));
}

/** `next-cycle show`. */
export const command = nodeVerb({
  about: "Show one lane: what it is doing, what it needs, its last answer and its queue",
  flags: LANE_FLAG,
  examples: ["show", "show --lane billing"],
  task,
  usualFleet: fleetForLane,
  async ask(call, fleet) {
    const results = await runOn(fleet, task, {});
    const { node, ...lane } = chooseLane(fleet, call, "show", results);
    const chosen = results.filter((result) => result.node === node).map((result) => ({ ...result, lanes: [lane] }));
    return { nodes: [...chosen, ...results.filter(({ error }) => error)] };
  },
  print({ nodes }, fleet) {
    for (const { node, lanes = [] } of nodes) for (const lane of lanes) printLane(fleet, node, lane);
    printFailures(fleet, nodes);
  },
});
