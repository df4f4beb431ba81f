/** The promises, checked against what really happened in the world. The numbers are those of docs/reliability.md. */
import { hasLoop } from "../../../lib/lane/lane.ts";
import { isStall } from "../../../lib/lane/reports.ts";
import { assert } from "../../harness/test.ts";

/** Every prompt and handoff of the world holds this word. */
export const PRIVATE = "PRIVATE";
const THRESHOLD = 300_000;

const isPaused = (lane, now) => now < (lane.pausedUntil ?? 0);

/** A stopped cron that a resume has brought back is no loop: it is deleted before any prompt is submitted. */
export function hasCronOfLoop({ claude }) {
  return Boolean(claude.cron) && !claude.cron.isStopped;
}

/** Checks one stored change. */
export function checkChange(world, change) {
  const { before, lane, event, notes, effects } = change;
  checkReports(world, change);
  if (effects.some(({ type }) => type === "heartbeat")) {
    assert.ok(!Object.keys(lane.reports).some(isStall), "10: no heartbeat while it is late");
  }
  const hasEnded = (hasLoop(before) && !hasLoop(lane)) || (before.goal !== undefined && lane.goal === undefined);
  const isTold = notes.some((note) => note.event === "ended") || Object.keys(lane.reports).some(isStall);
  assert.ok(!hasEnded || isTold, "10: work ends only in a way that is told");
  for (const { reason, text } of notes) {
    assert.ok(reason && text, "5: every decision has its reason");
    assert.ok(!text.includes(PRIVATE), "the journal holds no prompt or handoff");
  }
  if (lane.request?.phase !== before.request?.phase) assert.ok(notes.length > 0, "5: it is journaled");
  if (lane.session !== before.session) assert.equal(lane.request, undefined, "3: no request outlives its session");
  if (event.place) assert.equal(lane.session, world.claude.session, "3: a lane is in the session that runs");
  if (event.type === "prompted") assert.notEqual(lane.request?.phase, "requested", "2: a prompt withdraws the request");
  if (event.type === "stopped") assert.ok(notes.some((note) => note.event === "stop"), "5: every Stop is journaled");
  if (event.type === "stopped" || event.type === "clear-commanded") checkDecision(world, change);
  if (event.type === "job-claimed" && effects.length > 0) checkClaim(world, change);
  if (event.type === "faulted" || event.type === "worker-faulted") {
    assert.notEqual(lane.request?.phase, "requested", "6: a fault clears nothing");
    assert.ok(effects.every(({ type }) => type === "remove-marker" || type === "show-user"), "6: it decides nothing");
    assert.ok(lane.reports.fault, "6: it says what went wrong");
  }
}

/** Follows the reports by the journal alone, which must agree with the lane. */
function checkReports({ ledger }, { lane, event, notes }) {
  const open = ledger.reports.get(lane.key) ?? new Set(ledger.reports.get(event.resumes?.lane.key));
  ledger.reports.set(lane.key, open);
  for (const code of event.resumes ? open : []) if (code !== "crashed") open.delete(code);
  if (event.dead?.reports.crashed) open.add("crashed");
  for (const { event, reason } of notes) {
    if (event === "report") {
      assert.ok(!open.has(reason), `5: ${reason} is reported once`);
      open.add(reason);
    }
    if (event === "recovered" || event === "closed") assert.ok(open.delete(reason), `5: ${reason} is closed once`);
  }
  assert.equal(Object.keys(lane.reports).sort().join(), [...open].sort().join(), "5: no report comes or goes unseen");
}

function checkDecision(world, { lane, event, notes }) {
  const { claude, handoff, ledger, now, settings } = world;
  const decision = notes.findLast((note) => note.event === "stop");
  if (decision?.action !== "clear" || settings.mode !== "on") {
    const hasGated = decision && decision.reason !== "no-wake-up";
    if (hasGated) assert.notEqual(lane.request?.phase, "requested", "1: no request outlives another decision");
    return;
  }
  assert.notEqual(claude.tokens, null, "1: an unknown reading never clears");
  assert.ok(claude.tokens >= THRESHOLD || world.wasCommanded, "1: a low reading never clears");
  assert.ok(now - handoff.at < settings.handoffMaxAge * 1000, "1: the handoff is not old");
  // Times are all that there is to go by, so a clock that went back may put a handoff after a later prompt.
  assert.ok(handoff.at >= claude.seenAt, "1: the handoff is dated after the last prompt");
  assert.ok(!handoff.isOutdated || handoff.clockWentBack, "1: the handoff was written after the last prompt");
  assert.equal(claude.queue.length, 0, "2: a queued prompt runs first");
  const recent = ledger.clears.filter(({ at, pid }) => now - at < 3_600_000 && pid === claude.pid);
  assert.ok(recent.length < settings.maxClearsPerHour, "the breaker holds");
  ledger.requests.set(event.facts.id, { session: claude.session, handoff });
}

function checkClaim({ claude, ledger, limitEnd, now, settings }, { lane, event: { job } }) {
  assert.ok(!(now < limitEnd), "10: nothing is typed during a usage limit");
  const revives = ["revive", "set-goal", "resume-goal", "restore-crons"].includes(job.kind);
  assert.ok(!revives || !lane.halt || lane.halt.phase === "set", "4: what was stopped is not revived");
  if (job.kind === "revive" || job.kind === "finish-job") {
    assert.ok(settings.mode === "on" && settings.revive === "on", "10: only a lane that may be is revived");
    assert.ok(!isPaused(lane, now) || lane.outage.cause === "restart", "10: a paused lane is left alone");
  }
  if (job.kind !== "clear") return;
  const { handoff } = lane.request;
  assert.equal(ledger.requests.get(job.id)?.session, claude.session, "3: in the session that asked");
  assert.ok(settings.mode === "on" && !isPaused(lane, now), "a paused or observed lane is not cleared");
  if (lane.request.refused) {
    assert.ok(lane.failures >= 3 && settings.revive === "on", "1: only a conversation that is refused for good");
    return;
  }
  assert.ok(now - handoff.at < settings.handoffMaxAge * 1000, "1: the handoff is still fresh");
  assert.ok(handoff.at >= lane.promptAt, "1: no prompt has come since the handoff");
}

/** Checks a job that reaches Claude Code. */
export function checkSent({ claude, ledger, loop, blind, hasGoal }, job) {
  if (job.kind === "clear") {
    assert.ok(!ledger.sent.has(job.id), "3: one request gives at most one clear");
    assert.ok(!claude.typed.includes("/clear"), "3: no clear is sent while one is on its way");
    ledger.sent.add(job.id);
  }
  if (blind || job.kind === "send") return;
  if (job.text.startsWith("/loop") || job.kind === "restore-crons") {
    assert.ok(loop === "self-paced" || loop === "cron", "4: a loop that was ended stays ended");
  }
  if (job.text.startsWith("/loop")) {
    assert.ok(!claude.wakeUp && !claude.cron && !claude.typed.includes(job.text), "10: never two loops");
  }
  if (/goal/.test(job.text) && job.kind !== "end-goal") {
    assert.ok(hasGoal, "9: a goal that was met or removed stays so");
  }
}

/** A goal is one long turn, so the count starts again once a handoff would be old. */
export function checkAsk({ claude, now, settings }) {
  if (now - claude.askedAt >= settings.handoffMaxAge * 1000) claude.asks = 0;
  claude.askedAt = now;
  claude.asks++;
  assert.ok(claude.asks <= 2, "a turn is asked at most twice");
}

/** Checks a clear of `session` that has been counted as ours. */
export function checkCleared(world, { request, session, outcome: { lane, effects } }) {
  const { ledger, now, claude } = world;
  const { handoff } = ledger.requests.get(request.id);
  if (!request.refused) {
    assert.ok(
      handoff.session === session || handoff.clockWentBack,
      "1: the handoff is of the session that was cleared",
    );
    assert.ok(!ledger.used.has(request.handoff.text), "1: a handoff is used once");
  }
  assert.ok(request.since <= request.handoff.at || world.clockWentBack, "2: every later prompt is carried over");
  assert.ok(effects.some(({ text }) => text === request.handoff.text), "9: the new session is briefed");
  const isPrompted = lane.pendingPrompt !== undefined && !world.blind;
  assert.ok(!isPrompted || !(claude.wakeUp || hasCronOfLoop(world)), "4: a lane that has a loop gets no prompt");
  assert.ok(!isPrompted || world.loop === "none" || world.hadDirective, "4: nor does one whose loop was its last work");
  ledger.used.add(request.handoff.text);
  ledger.clears.push({ at: now, pid: claude.pid });
  world.wasCommanded = false;
}
