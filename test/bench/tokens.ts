/** The tokens that the API reads per round over a whole cycle, against Claude Code alone with its auto-compaction. */
import assert from "node:assert/strict";
import { startSession } from "../harness/session.ts";
import { boxWith, closeBox } from "./boxes.ts";
import { verdict } from "./figures.ts";
import { CHARS_A_TOKEN, NOTES_CHARS, ROUND, STEPS_A_ROUND, tokenModel } from "./token_model.ts";

/** For each threshold, its size in tokens, and the most that a lane may read as a share of Claude Code alone. */
const THRESHOLDS = {
  "30%": { limit: 300_000, atMost: 0.85 },
  "15%": { limit: 150_000, atMost: 0.5 },
  "60k": { limit: 60_000, atMost: 0.25 },
};
const MOST_ROUNDS = 80;

/** Waits until a round's Stop has passed, or its clear has come. */
async function settle(session, round) {
  const lastStops = () => session.journal("stop").filter(({ action }) => action !== "ask");
  const { action } = await session.until("the round's last Stop", () => lastStops()[round - 1]);
  if (action !== "clear") return;
  await session.event("cleared", lastStops().filter((stop) => stop.action === "clear").length);
}

/** The cycle was ended by what it is meant to measure, and at the size that the model reported. */
function checkCycle(cycle, session, threshold) {
  assert.ok(cycle.hasNotes, "the cycle did not start from a handoff or a summary");
  assert.equal(cycle.compactions, threshold ? 0 : 1);
  if (!threshold) return;
  const stop = session.journal("stop").filter(({ action }) => action === "clear")[1];
  assert.equal(stop.tokens, cycle.lastTokens);
  assert.ok(stop.tokens >= THRESHOLDS[threshold].limit, "the clear came below the threshold");
}

/** Types rounds until the second cycle is over, and gives its figures. The first has no briefing or summary to read. */
async function secondCycle(runtime, threshold) {
  const name = threshold ? `cleared at ${threshold}` : "Claude Code alone";
  const box = await boxWith(threshold ? "now" : "alone", runtime, ["--threshold", threshold]);
  const model = tokenModel(box.write(`${box.project}/notes.txt`, "Text.\n"));
  const session = await startSession(box, model.script);

  for (let round = 1; model.contexts.length < 3; round++) {
    assert.ok(round <= MOST_ROUNDS, `${name} never cycles`);
    session.send(ROUND);
    await session.until("the round's last request", () => model.error ?? model.rounds === round, 120);
    if (model.error) throw model.error;
    if (threshold) await settle(session, round);
    await session.idle();
    // Each request holds the whole conversation.
    session.requests.length = 0;
  }
  const cycle = model.contexts[1];
  checkCycle(cycle, session, threshold);
  await closeBox(box);
  const rounds = cycle.steps / STEPS_A_ROUND;
  return { name, threshold, ...cycle, rounds, perRound: cycle.tokens / rounds };
}

export async function tokens({ quick, runtime }) {
  const thresholds = quick ? ["60k"] : Object.keys(THRESHOLDS);
  // The figures do not depend on the machine's load, so the sessions run side by side.
  const outcomes = await Promise.allSettled([undefined, ...thresholds].map((each) => secondCycle(runtime, each)));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
  const [alone, ...ours] = outcomes.map(({ value }) => value);
  const thousands = (count) => `${Math.round(count / 1000)}k`;

  console.log(`\nTokens read in one whole cycle. A handoff or a summary has ${NOTES_CHARS} characters,`);
  console.log(`and our text counts at ${CHARS_A_TOKEN} characters a token.`);
  for (const { name, lastTokens, rounds, perRound } of [alone, ...ours]) {
    console.log(`  ${name.padEnd(18)} ${thousands(perRound)} a round; ${rounds} rounds, to ${thousands(lastTokens)}`);
  }
  for (const { name, threshold, perRound } of ours) {
    verdict(`${name}, against Claude Code alone`, perRound / alone.perRound, THRESHOLDS[threshold].atMost);
  }
}
