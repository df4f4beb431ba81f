/** The tokens that the API reads per round over a whole cycle, against Claude Code alone with its auto-compaction. */
import assert from "node:assert/strict";
import { startSession } from "../harness/session.ts";
import { closeBox, newBox } from "./boxes.ts";
import { verdict } from "./figures.ts";
import { CHARS_A_TOKEN, NOTES_CHARS, PRICES, ROUND, STEPS_A_ROUND, tokenModel } from "./token_model.ts";

/** For each threshold, its size in tokens, and the most that a lane may read as a share of Claude Code alone. */
const THRESHOLDS = {
  "30%": { limit: 300_000, atMost: 0.85 },
  "15%": { limit: 150_000, atMost: 0.5 },
  "60k": { limit: 60_000, atMost: 0.25 },
};
const MOST_ROUNDS = 80;
/** The figures do not depend on the machine's load, so sessions run side by side. */
const AT_ONCE = 3;

const ALONE = { name: "Claude Code alone" };
const SETUPS = Object.keys(THRESHOLDS).flatMap((threshold) =>
  ["always", "near"].flatMap((when) =>
    [true, false].map((joins) => {
      const name = `${threshold}, ${when}, ${joins ? "joined" : "a request of its own"}`;
      return { name, threshold, when, joins };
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
function checkCycle(cycle, session, { threshold }) {
  assert.ok(cycle.hasNotes, "the cycle did not start from a handoff or a summary");
  assert.equal(cycle.compactions, threshold ? 0 : 1);
  if (!threshold) return;
  const stop = session.journal("stop").filter(({ action }) => action === "clear")[1];
  assert.equal(stop.tokens, cycle.lastTokens);
  assert.ok(stop.tokens >= THRESHOLDS[threshold].limit, "the clear came below the threshold");
}

/** Types rounds until the second cycle is over, and gives its figures. The first has no briefing or summary to read. */
async function secondCycle(setup) {
  const { threshold, when, joins } = setup;
  const box = newBox();
  if (threshold) await box.install(["--threshold", threshold, ...when === "near" ? ["--handoff-when", when] : []]);
  const model = tokenModel({ file: box.write(`${box.project}/notes.txt`, "Text.\n"), joins });
  const session = await startSession(box, model.script);

  for (let round = 1; model.contexts.length < 3; round++) {
    assert.ok(round <= MOST_ROUNDS, `${setup.name} never cycles`);
    session.send(ROUND);
    await session.until("the round's last request", () => model.error ?? model.rounds === round, 120);
    if (model.error) throw model.error;
    if (threshold) await settle(session, round);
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
  console.log(`"warm" and "cold" weigh them by price: ${PRICES.read} for a cached token, and for a new one`);
  console.log(
    `${PRICES.writeForAnHour} with a cache that lasts from round to round, or ${PRICES.write} with one that does not.`,
  );
  printRow("", ["ends at", "rounds", "requests", "handoffs", "asks", "a round", "ratio", "warm", "cold"]);
  for (const result of results) {
    const { name, lastTokens, rounds, requests, handoffs, asks, perRound } = result;
    const ratios = ["tokens", "warm", "cold"].map((cost) => result[cost] / rounds / (alone[cost] / alone.rounds));
    const counts = [thousands(lastTokens), rounds, requests, handoffs, asks, thousands(perRound)];
    printRow(name, [...counts, ...ratios.map((ratio) => ratio.toFixed(3))]);
  }
  // The targets are for the default setting, and a model that writes its handoff as it is asked to.
  for (const { name, threshold, perRound } of ours.filter(({ when, joins }) => when === "always" && joins)) {
    verdict(name, perRound / alone.perRound, { atMost: THRESHOLDS[threshold].atMost, digits: 3 });
  }
}
