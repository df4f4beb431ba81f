// Drives the gate and the lane's transitions through random orders of events, against a model of Claude Code.
import * as fc from "fast-check";
import { DEFAULTS } from "../../lib/config/settings.ts";
import { beginSession, newLane } from "../../lib/lane/lane.ts";
import * as moves from "../../lib/lane/moves.ts";
import { stopped } from "../../lib/lane/stopped.ts";
import { assert, test } from "../harness/test.ts";

const settings = { ...DEFAULTS, scope: "all", maxClearsPerHour: 3 };
const MAX_AGE = settings.handoffMaxAge * 1000;

const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([name, count]) => Array(count).fill(name)));
const step = fc.record({
  name: weighted({
    prompt: 2,
    write: 5,
    stop: 7,
    look: 6,
    claim: 6,
    act: 6,
    holdBack: 1,
    clearRuns: 5,
    userClear: 1,
    fail: 1,
    pause: 1,
    resume: 3,
    kill: 1,
    sleep: 1,
  }),
  tokens: fc.constantFrom(null, 30_000, 299_999, 300_000, 310_000, 350_000, 350_000, 350_000),
  looping: fc.boolean(),
  worker: fc.nat(1),
  // The process dies before its change is published, so nothing of the change happens.
  crash: fc.nat(11).map((number) => number === 0),
});

function run(steps, seen) {
  const place = (number) => ({
    key: "1",
    session: `s${number}`,
    transcript: "",
    project: "",
    claudeDir: "",
    variables: {},
  });
  let [now, sessions, ids] = [1e12, 1, 0];
  let lane = newLane(place(1));
  const world = { promptAt: 0, asks: 0, handoff: undefined, pending: 0, looping: false, everLooped: false };
  const [workers, typed, used, clears] = [[{}, {}], new Set(), new Set(), []];
  const requests = new Map();

  for (const { name, tokens, looping, worker: index, crash } of steps) {
    now += name === "sleep" ? 400_000 : 1000;
    const worker = workers[index];
    const change = (transition) => {
      const draft = { lane: JSON.parse(JSON.stringify(lane)), now, notes: [] };
      const result = transition(draft);
      if (crash) return;
      const reports = draft.notes.filter(({ event }) => event === "report");
      for (const { reason } of reports) assert.ok(!lane.reports[reason], "5: a report is made once");
      if (draft.lane.request?.phase !== lane.request?.phase && name !== "userClear") {
        assert.ok(draft.notes.length > 0, "5: it is journaled");
      }
      lane = draft.lane;
      return { result, notes: draft.notes };
    };
    const sessionStart = () => {
      const { request } = lane;
      const next = place(++sessions);
      // A crashed SessionStart is made good by the next hook, so it is not modelled as lost.
      const draft = { lane, now, notes: [] };
      if (!request) beginSession(lane, next);
      else {
        moves.confirmed(draft, next, "archive");
        assert.equal(request.handoff.session, sessions - 1, "1: the handoff is of the session that was cleared");
        assert.ok(!used.has(request.handoff.text), "1: a handoff is used once");
        assert.ok(request.since <= request.handoff.at, "2: every prompt after the handoff is carried over");
        assert.ok(!lane.say || !world.everLooped, "4: a lane that has had a loop gets no prompt");
        used.add(request.handoff.text);
        clears.push(now);
        seen.confirmed++;
      }
      assert.equal(lane.request, undefined, "3: no request outlives its session");
      world.asks = world.pending = 0;
      world.promptAt = now;
    };

    if (name === "prompt") {
      change((draft) => moves.prompted(draft, "work"));
      Object.assign(world, { promptAt: now, asks: 0 });
      if (!crash) assert.notEqual(lane.request?.phase, "requested", "2: a prompt withdraws the request");
    } else if (name === "write") world.handoff = { path: "h", at: now, text: `handoff ${++ids}`, session: sessions };
    else if (name === "stop") {
      const stop = {
        id: `r${++ids}`,
        settings,
        reading: { tokens, window: 1e6, windowSource: "event" },
        crons: looping ? [{ schedule: "", recurring: false, at: now + 60_000 }] : [],
        seenAt: world.promptAt,
        queued: false,
        handoffs: world.handoff ? [world.handoff] : [],
      };
      const done = change((draft) => {
        if (draft.lane.born) draft.lane.firstTokens ??= 30_000;
        draft.lane.worker = `w${ids}`;
        return stopped(draft, stop);
      });
      if (!done) continue;
      world.everLooped ||= looping;
      assert.ok(done.notes.some(({ event, reason }) => event === "stop" && reason), "5: every decision has its reason");
      if (done.result.action === "ask") assert.ok(++world.asks <= 2, "a turn is asked at most twice");
      if (done.result.action !== "clear") assert.notEqual(lane.request?.phase, "requested");
      else {
        assert.ok(tokens >= 300_000, "1: an unknown or low reading never clears");
        assert.ok(world.handoff.at >= world.promptAt && now - world.handoff.at < MAX_AGE, "1: the handoff is fresh");
        assert.ok(clears.filter((at) => now - at < 3_600_000).length < 3, "the breaker holds");
        requests.set(stop.id, sessions);
      }
    } else if (name === "look" && !worker.claimed) {
      Object.assign(worker, { id: lane.worker, request: lane.request?.id });
    } else if (name === "claim" && worker.request && !worker.claimed) {
      worker.claimed = change((draft) => moves.claimClear(draft, worker.id, worker.request, MAX_AGE))?.result;
      if (!worker.claimed) continue;
      assert.equal(requests.get(worker.request), sessions, "3: in the session that asked");
      assert.ok(lane.request.handoff.at >= lane.promptAt && now - lane.request.handoff.at < MAX_AGE, "1: still fresh");
      assert.ok(!(now < lane.pausedUntil), "a paused lane is not cleared");
    } else if (name === "act" && worker.claimed) {
      assert.ok(!typed.has(worker.request), "3: one request gives at most one clear");
      typed.add(worker.request);
      if (requests.get(worker.request) === sessions) world.pending++;
      worker.claimed = false;
      seen.typed++;
    } else if (name === "holdBack" && worker.claimed) {
      change((draft) => moves.unclaimClear(draft, worker.request));
      worker.claimed = false;
    } else if (name === "clearRuns" && world.pending > 0) {
      assert.ok(lane.request, "1: a clear that was sent always finds its handoff");
      sessionStart();
    } else if (name === "userClear") sessionStart();
    else if (name === "fail") change((draft) => moves.failed(draft, "overloaded", "on"));
    else if (name === "pause") change((draft) => moves.paused(draft, 5000));
    else if (name === "resume") change(moves.resumed);
    else if (name === "kill") workers[index] = {};
    else if (name === "sleep") change(moves.watchOverdue);
  }

  // Whatever came before, the next qualifying Stop leads to a request that a worker can claim.
  const draft = { lane, now: now + 4_000_000, notes: [] };
  const handoffs = [{ path: "h", at: draft.now, text: "last" }];
  const reading = { tokens: 400_000, window: 1e6, windowSource: "event" };
  Object.assign(lane, { worker: "last", firstTokens: 30_000 });
  stopped(draft, { id: "last", settings, reading, seenAt: now, queued: false, handoffs });
  assert.ok(moves.claimClear(draft, "last", "last", MAX_AGE), "nothing stays stuck");
}

test("the promises hold in any order of events, crashes included", () => {
  const seen = { typed: 0, confirmed: 0 };
  const steps = fc.array(step, { minLength: 30, maxLength: 120, size: "max" });
  fc.assert(fc.property(steps, (steps) => run(steps, seen)), { seed: 1, numRuns: 3000 });
  assert.ok(seen.typed > 300 && seen.confirmed > 300, JSON.stringify(seen));
});

test("a keystroke that fused with our /clear, and a prompt that could not be typed, are each reported once", () => {
  const lane = { ...newLane({ key: "1" }), driver: "tmux", request: { phase: "sent", sends: 1 } };
  const draft = { lane, now: 1e12, notes: [] };
  for (const text of ["h/clear", "h/clear"]) moves.prompted(draft, text);
  lane.say = { text: "Go on.", at: draft.now - moves.LATE_MS };
  moves.watchOverdue(draft);
  assert.deepEqual([draft.notes.map(({ reason }) => reason), lane.say], [["fused", "unprompted"], undefined]);
});
