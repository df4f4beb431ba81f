import { DEFAULTS } from "../../lib/config/settings.ts";
import { onAutoCompaction, onVerdict } from "../../lib/lane/clearing.ts";
import { obey } from "../../lib/lane/commands.ts";
import { decide } from "../../lib/lane/gate.ts";
import { newLane } from "../../lib/lane/lane.ts";
import { onErrorRow } from "../../lib/lane/outage.ts";
import { problemsOf } from "../../lib/lane/problems.ts";
import { followProblems } from "../../lib/lane/reports.ts";
import { onPrompt, onTurnEnded } from "../../lib/lane/turn.ts";
import { assert, test } from "../harness/test.ts";

const TICK = { by: "schedule", text: "work" };

/** A change to a lane with a cron, whose context has so many tokens. */
function looping(tokens) {
  const lane = newLane("1", { project: "/p", transcript: "/t.jsonl" });
  lane.crons = [{ id: "1", cron: "0 * * * *", prompt: "work", recurring: true }];
  lane.view.reading = { tokens, window: 1e6, windowSource: "model" };
  return { lane, settings: DEFAULTS, now: Date.now(), notes: [] };
}

/** Takes a look at the lane, and gives the codes of its open reports. */
function look(change, more) {
  const seen = { ...change.lane.view, isAtRest: true, hasGate: true, schedule: change.lane.crons, ...more };
  followProblems(change, problemsOf(change.lane, seen, change.settings, change.now));
  return Object.keys(change.lane.reports);
}

test("the report of an API error stands after next-cycle clear, and beside a typo in config.json", () => {
  const change = looping(100_000);
  onPrompt(change, TICK);
  onTurnEnded(change, "error");
  onErrorRow(change, { error: "billing_error", status: 400 });
  assert.deepEqual(look(change), ["api-error"]);
  obey(change, { verb: "clear", id: "1", at: change.now });
  assert.deepEqual(look(change, { fault: 'unknown setting "treshold"' }), ["fault", "api-error"]);
  assert.deepEqual(change.notes.map(({ event }) => event), ["failure", "report", "forced", "report"]);
  assert.match(change.lane.reports["api-error"].text, /billing_error/);
});

test("compaction of an idle session is told apart from one in a turn, and has its own remedy", () => {
  const change = looping(220_000);
  onAutoCompaction(change);
  onPrompt(change, TICK);
  onAutoCompaction(change);
  onTurnEnded(change, "answer");
  assert.deepEqual(look(change), ["idle-compaction", "compaction"]);
  const [idle, inTurn] = change.notes.map(({ text }) => text);
  assert.match(idle, /"idleCompaction": false/);
  assert.doesNotMatch(idle, /threshold/);
  assert.match(inTurn, /next-cycle config threshold 176k/);
});

test("a turn is asked twice and then reported, though the clock steps back between its Stops", () => {
  const change = looping(310_000);
  const { reading } = change.lane.view;
  onPrompt(change, TICK);
  const actions = [1, 2, 3, 4].map(() => {
    change.now -= 40_000;
    const decision = decide(change.lane, { reading, stale: "there is none", hasMod: true }, DEFAULTS, change.now);
    onVerdict(change, { ...decision, reading, answer: "", tasks: [] });
    return decision.action;
  });
  assert.deepEqual(actions, ["ask", "ask", "report", "report"]);
  assert.deepEqual(Object.keys(change.lane.noted), ["no-handoff"]);
});
