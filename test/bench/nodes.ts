/** A command on five nodes against the same on one, over real SSH with a second added to each connection. */
import assert from "node:assert/strict";
import { model } from "../harness/model.ts";
import { FIVE, startNodes } from "../harness/nodes.ts";
import { startSession } from "../harness/session.ts";
import { closeBoxes, newBox } from "./boxes.ts";
import { inTurn, median, verdict } from "./figures.ts";

const FLEETS = {
  "Five Bun nodes": Object.fromEntries(Object.keys(FIVE).map((name) => [name, FIVE.mac])),
  "Three Bun and two Deno nodes": FIVE,
};
/** It has the slowest runtime of its fleet. */
const ONE = ["mini"];
const ALL = Object.keys(FIVE);
/** `send` and `stop` are timed until they are on the nodes' disks: what follows waits for Claude Code, on any number. */
const VERBS = {
  install: [],
  status: [],
  report: [],
  send: ["A job.", "--lane", ONE[0], "--wait", "0"],
  stop: ["8h", "--all"],
};

/** Runs a verb, checks that each of the nodes answered, and gives the time. */
async function timeVerb(box, verb, names, flags = []) {
  const start = performance.now();
  const { code, stdout, stderr } = await box.cli([verb, ...VERBS[verb], "--nodes", names.join(), "--json", ...flags]);
  const ms = performance.now() - start;
  assert.equal(code, verb === "send" ? 3 : 0, `${verb}: ${stderr}${stdout}`);
  const answers = JSON.parse(stdout).nodes.filter(({ error, installed }) => !error && installed !== false);
  assert.deepEqual(answers.map(({ node }) => node), verb === "send" ? ONE : names, stdout);
  return ms;
}

async function startLoop(node, name) {
  const session = await startSession(node, model(), { args: ["--name", name] });
  await session.turn(`/loop work ${Math.random()}`);
  return session;
}

async function timeFleet(runtimes, runs) {
  const box = newBox();
  const { nodes, configure } = await startNodes(box, runtimes);
  const ssh = ["--ssh-config", configure()];
  const delayBy = (seconds) => {
    for (const node of Object.values(nodes)) node.write("login", `shell=/bin/sh\nsleep ${seconds}\n`);
  };
  const hooked = () => ALL.filter((name) => nodes[name].read(nodes[name].settingsPath)?.includes("hooks/stop.ts"));

  const samples = [];
  for (let run = 0; run < runs; run++) {
    for (const names of inTurn([ONE, ALL], run)) {
      assert.deepEqual(hooked(), [], "each install is a first install");
      delayBy(1);
      const sessions = [];
      for (const verb of Object.keys(VERBS)) {
        samples.push({ verb, names, ms: await timeVerb(box, verb, names, ssh) });
        for (const name of verb === "install" ? names : []) sessions.push(await startLoop(nodes[name], name));
      }
      for (const session of sessions) await session.end();
      assert.deepEqual(hooked(), names);
      delayBy(0);
      await box.install(["--nodes", names.join(), "--uninstall", ...ssh]);
    }
  }
  return samples;
}

export async function nodes({ quick }) {
  const runs = quick ? 1 : 5;
  for (const [title, runtimes] of Object.entries(FLEETS)) {
    const samples = await timeFleet(runtimes, runs);
    const medianOf = (verb, names) =>
      median(samples.filter((sample) => sample.verb === verb && sample.names === names).map(({ ms }) => ms));

    console.log(`\n${title}, each 1 s away: medians of ${runs}`);
    for (const verb of Object.keys(VERBS)) {
      const one = medianOf(verb, ONE);
      const five = medianOf(verb, ALL);
      verdict(`${verb}, five (${five.toFixed(0)} ms) against one (${one.toFixed(0)} ms)`, five / one, { atMost: 1.5 });
    }
    await closeBoxes();
  }
}
