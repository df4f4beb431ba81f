/** The tokens that the API reads per round over a whole cycle, against Claude Code alone with its auto-compaction. */
import assert from "node:assert/strict";
import { startSession } from "../harness/session.ts";
import { closeBox, newBox } from "./boxes.ts";
import { verdict } from "./figures.ts";
import { CHARS_A_TOKEN, NOTES_CHARS, ROUND, STEPS_A_ROUND, tokenModel } from "./token_model.ts";

/** The most that a lane may read, as a share of Claude Code alone, by its threshold in percent. */
const TARGETS = { 30: 0.9, 15: 0.55 };
const MOST_ROUNDS = 80;
/** The figures do not depend on the machine's load, so sessions run side by side. */
const AT_ONCE = 3;

const ALONE = { name: "Claude Code alone" };
const SETUPS = [30, 15].flatMap((percent) =>
  ["always", "near"].flatMap((when) =>
    [true, false].map((joins) => {
      const name = `${percent}%, ${when}, ${joins ? "joined" : "a request of its own"}`;
      return { name, percent, when, joins };
    })
  )
);

/** Waits until a round's Stop has passed, or its clear has come. */
async function settle(session, round) {
  const lastStops = () => session.journal("stop").filter(({ action }) => action !== "ask");
  const { action } = await session.until("the round's last Stop", () => lastStops()[round - 1]);
  if (action !== "clear") return;
  await session.event("cleared", lastStops().filter((stop) => stop.action === "clear").length);
}

/** The cycle was ended by what it is meant to measure, and at the size that the model reported. */
function checkCycle(cycle, session, { percent }) {
  assert.ok(cycle.hasNotes, "the cycle did not start from a handoff or a summary");
  assert.equal(cycle.compactions, percent ? 0 : 1);
  if (!percent) return;
  const stop = session.journal("stop").filter(({ action }) => action === "clear")[1];
  assert.equal(stop.tokens, cycle.lastTokens);
  assert.ok(stop.percent >= percent, "the clear came below the threshold");
}

/** Types rounds until the second cycle is over, and gives its figures. The first has no briefing or summary to read. */
async function secondCycle(setup) {
  const { percent, when, joins } = setup;
  const box = newBox();
  if (percent) await box.install(["--threshold", `${percent}%`, ...when === "near" ? ["--handoff-when", when] : []]);
  const model = tokenModel({ file: box.write(`${box.project}/notes.txt`, "Text.\n"), joins });
  const session = await startSession(box, model.script);

  for (let round = 1; model.contexts.length < 3; round++) {
    assert.ok(round <= MOST_ROUNDS, `${setup.name} never cycles`);
    session.send(ROUND);
    await session.until("the round's last request", () => model.error ?? model.rounds === round, 120);
    if (model.error) throw model.error;
    if (percent) await settle(session, round);
    await session.idle();
    // Each request holds the whole conversation.
    session.requests.length = 0;
  }
  const cycle = model.contexts[1];
  checkCycle(cycle, session, setup);
  await closeBox(box);
  const rounds = cycle.steps / STEPS_A_ROUND;
  return { ...setup, ...cycle, rounds, perRound: cycle.tokens / rounds };
}

async function runAll(setups) {
  const waiting = [...setups.entries()];
  const results = [];
  const takeTurns = async () => {
    while (waiting.length > 0) {
      const [index, setup] = waiting.shift();
      results[index] = await secondCycle(setup);
    }
  };
  // All are awaited before a failure is passed on, so that no session starts after the boxes are closed.
  const outcomes = await Promise.allSettled(Array.from({ length: AT_ONCE }, takeTurns));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
  return results;
}

function printRow(name, cells) {
  console.log(`  ${name.padEnd(34)}${cells.map((cell) => `${cell}`.padStart(10)).join("")}`);
}

export async function tokens({ quick }) {
  const results = await runAll([ALONE, ...quick ? SETUPS.slice(4, 5) : SETUPS]);
  const [alone, ...ours] = results;
  const thousands = (count) => `${Math.round(count / 1000)}k`;

  console.log(`\nTokens read in one whole cycle. A handoff or summary has ${NOTES_CHARS} characters,`);
  console.log(`and our text counts at ${CHARS_A_TOKEN} characters a token.`);
  printRow("", ["ends at", "rounds", "requests", "handoffs", "asks", "a round", "ratio"]);
  for (const { name, lastTokens, rounds, requests, handoffs, asks, perRound } of results) {
    const ratio = (perRound / alone.perRound).toFixed(3);
    printRow(name, [thousands(lastTokens), rounds, requests, handoffs, asks, thousands(perRound), ratio]);
  }
  // A request spent on the handoff in every round has no target: `near` is the remedy for such a model.
  for (const { name, percent, perRound } of ours.filter(({ when, joins }) => when === "near" || joins)) {
    verdict(name, perRound / alone.perRound, { atMost: TARGETS[percent] });
  }
}
