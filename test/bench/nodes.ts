/** A command on five nodes against the same on one, over real SSH with a second added to each connection. */
import assert from "node:assert/strict";
import { model } from "../harness/model.ts";
import { FIVE, startNodes } from "../harness/nodes.ts";
import { startSession } from "../harness/session.ts";
import { newBox } from "./boxes.ts";
import { inTurn, median, verdict } from "./figures.ts";

const ALL = Object.keys(FIVE);
/** It has Deno, the slower runtime of the five. */
const ONE = ["mini"];
/** `show` looks for its one lane on every node that is named. */
const VERBS = { status: [], show: ["--lane", `${ONE[0]}-lane`] };

/** Runs a verb, checks that it found the lanes, and gives the time. */
async function timeVerb(box, verb, names, ssh) {
  const start = performance.now();
  const { code, stdout, stderr } = await box.cli([verb, ...VERBS[verb], "--nodes", names.join(), ...ssh]);
  const ms = performance.now() - start;
  assert.equal(code, 0, `${verb}: ${stderr}${stdout}`);
  for (const name of verb === "show" ? ONE : names) assert.ok(stdout.includes(`${name}-lane`), stdout);
  return ms;
}

export async function nodes({ quick }) {
  const box = newBox();
  const { nodes, configure } = await startNodes(box);
  const ssh = ["--ssh-config", configure()];
  await box.install(["--nodes", ALL.join(), ...ssh]);
  for (const [name, node] of Object.entries(nodes)) {
    const session = await startSession(node, model(), { args: ["--name", `${name}-lane`] });
    await session.turn("/loop work");
    node.write("login", "shell=/bin/sh\nsleep 1\n");
  }

  const runs = quick ? 1 : 5;
  console.log(`\nThree Bun and two Deno nodes, each 1 s away and with a live lane: the median of ${runs}`);
  for (const verb of Object.keys(VERBS)) {
    const times = new Map([[ONE, []], [ALL, []]]);
    for (let run = 0; run < runs; run++) {
      for (const names of inTurn([ONE, ALL], run)) times.get(names).push(await timeVerb(box, verb, names, ssh));
    }
    const [one, five] = [...times.values()].map(median);
    verdict(`${verb}, five (${five.toFixed(0)} ms) against one (${one.toFixed(0)} ms)`, five / one, 1.5);
  }
}
