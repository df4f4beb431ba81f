/** A model of Claude Code: turns, wake-ups, one cron, a goal, errors, clears and restarts. */
import { outlookOf } from "../../../lib/claude/words.ts";
import { isPaused, isUnattended } from "../../../lib/lane/lane.ts";
import { startsWorkOf } from "../../../lib/lane/take_over.ts";
import { OWN_PROMPTS } from "../../../lib/lane/wording.ts";
import { confirmGiven, hear } from "./commands.ts";
import { assert } from "../../harness/test.ts";
import { gateFactsOf, positionOf, readingOf, runHook, schedulingOf, stopFactsOf } from "./hooks.ts";
import { checkAsk, checkCleared, hasCronOfLoop, PRIVATE } from "./promises.ts";
import { carryOutNow, noteDeath } from "./workers.ts";
import { count, dispatch, has, laneOf, MINUTE, newId, newProcess } from "./world.ts";

export const ROUND = `/loop ${PRIVATE} work`;
export const CRON_LOOP = `/loop 30m ${PRIVATE} check`;
export const GOAL = `/goal ${PRIVATE} passes`;
const PERIOD = 30 * MINUTE;

export function isIdle({ claude }) {
  return !claude.turn && !claude.dialog;
}

function record(world, row) {
  world.claude.rows.push({ at: world.now, ...row });
}

/** A prompt is typed, or fires. During a turn it is queued, though its hook runs at once. */
export function submit(world, prompt) {
  const { claude, settings } = world;
  runHook(world, { type: "prompted", prompt, settings, reading: readingOf(world) });
  claude.asks = 0;
  claude.promptCount = (claude.promptCount ?? 0) + 1;
  if (claude.turn) claude.queue.push(prompt);
  else beginTurn(world, prompt);
}

function beginTurn(world, prompt) {
  const { claude, now, handoff } = world;
  claude.turn = { prompt, isRound: prompt === ROUND || prompt === CRON_LOOP };
  claude.since = now;
  claude.seenAt = now;
  claude.asks = 0;
  claude.isHeld = false;
  hear(world, prompt);
  record(world, { isRound: claude.turn.isRound });
  if (handoff) handoff.isOutdated = true;
  if (prompt.startsWith("/goal ")) {
    world.hasGoal = true;
    Object.assign(claude, { goal: prompt.slice("/goal ".length), goalAt: now, goalEnd: "met" });
  }
}

function leaveTurn(world, { finished }) {
  const { claude } = world;
  claude.turn = undefined;
  claude.dialog = undefined;
  claude.since = world.now;
  claude.finished = finished;
  if (claude.queue.length > 0) beginTurn(world, claude.queue.shift());
}

export function writeHandoff(world) {
  world.handoff = { at: world.now, text: newId(world, PRIVATE), session: world.claude.session };
}

/** The model's last tool call: a round schedules the next, and a prompt that asks for the cron gets it. */
export function schedule(world) {
  const { claude, now } = world;
  const { prompt, isRound } = claude.turn;
  const id = newId(world, "c");
  const { session } = claude;
  if (isRound && world.loop === "self-paced") {
    claude.wakeUp = { id, schedule: id, recurring: false, at: now + PERIOD, prompt: ROUND, wakeUp: true, session };
    record(world, { wakeUp: claude.wakeUp });
  }
  if (prompt === OWN_PROMPTS.endLoop) unschedule(world, { byMod: false });
  if (prompt === CRON_LOOP || prompt.includes("CronCreate")) makeCron(world);
}

export function makeCron(world, { byMod = false } = {}) {
  const { claude, now } = world;
  if (claude.cron || world.loop !== "cron") return;
  const session = byMod ? undefined : claude.session;
  const id = newId(world, "c");
  claude.cron = { id, schedule: "*/30 * * * *", recurring: true, at: now + PERIOD, prompt: PRIVATE, session };
  if (!byMod) record(world, { cron: claude.cron });
}

/** The model ends the loop in so many words. */
export function endLoop(world) {
  const { claude } = world;
  if (world.loop === "self-paced") record(world, { stopped: true });
  else if (claude.cron) record(world, { deleted: claude.cron.id, listed: claude.cron });
  else return;
  claude.turn.endedLoop = true;
  claude.wakeUp = undefined;
  claude.cron = undefined;
  world.loop = "ended";
}

/** A stop ends all that is scheduled. What the mod deletes is in no transcript, so a resume brings it back. */
export function unschedule(world, { byMod }) {
  const { claude } = world;
  const deleted = claude.deletedCron ?? claude.cron;
  if (byMod) claude.deletedCron = deleted && { ...deleted, isStopped: true };
  else record(world, { stopped: true, deleted: claude.cron?.id, listed: claude.cron });
  claude.wakeUp = undefined;
  claude.cron = undefined;
}

export function meetGoal(world) {
  world.claude.goal = null;
  world.hasGoal = false;
}

/** Starts the round that is due, if there is one. */
export function fireIfDue(world) {
  const { claude, now } = world;
  const due = claude.wakeUp ?? claude.cron;
  if (!due || due.at > now || !isIdle(world) || claude.isSilent) return;
  if (due.recurring) claude.cron = { ...due, at: now + PERIOD };
  else claude.wakeUp = undefined;
  record(world, { fired: due.id });
  submit(world, due.prompt);
}

/** The model stops. The turn goes on if our hook, a goal or `otherHook` continues it. */
export function stop(world, { otherHook = false, faults = false } = {}) {
  const { claude } = world;
  acceptEnd(world);
  claude.repliedAt = world.now;
  world.limitEnd = undefined;
  const event = faults ? { type: "faulted", fault: { text: "A fault." }, atStop: true } : undefined;
  const outcome = runHook(world, event ?? { type: "stopped", facts: stopFactsOf(world) });
  if (faults) world.blind = true;
  if (outcome?.effects.some((effect) => effect.what === "ask")) checkAsk(world);
  if (has(outcome, "act-now")) carryOutNow(world, { ahead: true });

  const isScheduled = claude.wakeUp || hasCronOfLoop(world);
  if (isScheduled) world.mayRest = false;
  // The end of a paused lane's loop is not reported.
  else if (isPaused(laneOf(world), world.now)) world.mayRest = true;

  const goesOn = has(outcome, "tell-model") || claude.goal || otherHook;
  if (goesOn && !has(outcome, "end-turn")) {
    claude.turn.continued = true;
    return;
  }
  claude.isHeld = Boolean(claude.goal);
  if (isScheduled && (claude.turn.isRound || claude.turn.prompt === PRIVATE)) world.rounds++;
  leaveTurn(world, { finished: true });
}

/** What the StopFailure hook observes now. Calling the result dispatches it. */
function failureHook(world, error, resetsAt) {
  const { settings, means, claude: { session } } = world;
  const lane = laneOf(world);
  const facts = {
    error,
    outlook: error === "policy" ? "policy" : outlookOf(error, {}),
    resetsAt,
    scheduling: schedulingOf(world, lane),
    position: positionOf(world),
    means,
    promptAt: lane?.promptAt ?? 0,
  };
  facts.inJob = /directive|cut off/.test(world.claude.turn.prompt);
  if (error === "unknown") {
    facts.refused = 400;
    const { handoff } = world;
    facts.rescue = handoff &&
      { id: newId(world, "r"), handoff: { path: "handoff", at: handoff.at, text: handoff.text } };
    if (handoff) world.ledger.requests.set(facts.rescue.id, { session, handoff });
  }
  return () => {
    const outcome = runHook(world, { type: "turn-failed", facts, settings }, session);
    world.limitEnd = outcome && resetsAt;
  };
}

/** The turn ends in an API error. `resetsAt` makes it a usage limit. */
export function fail(world, error, resetsAt) {
  failureHook(world, error, resetsAt)();
  leaveTurn(world, { finished: false });
}

/** The same, but Claude Code does not wait for the hook, which ends only after `meanwhile`. */
export function failSlowly(world, error, meanwhile) {
  const endHook = failureHook(world, error);
  leaveTurn(world, { finished: false });
  meanwhile();
  endHook();
}

/** Escape in a turn. In a round that has scheduled no next one, a person has thereby ended the loop. */
export function interrupt(world) {
  const { claude } = world;
  const isScheduled = claude.wakeUp || claude.cron;
  if (!isScheduled) world.mayRest = true;
  if (!isScheduled && claude.turn.isRound) world.loop = "ended";
  // No hook reads this turn's end of the loop, so the next turn is taken to have made it.
  if (claude.turn.endedLoop) world.blind = true;
  record(world, { interrupted: true });
  world.ledger.takenBack.push(...claude.queue);
  claude.queue = [];
  leaveTurn(world, { finished: false });
}

/** What the SessionStart hook makes of a new context. A briefing is just its handoff here. */
function briefed(world, goal, inPlace) {
  const lane = laneOf(world);
  const handoff = lane.request?.handoff ?? world.handoff;
  const briefing = { text: handoff?.text ?? "None.", at: world.now, inPlace };
  return { briefing, handoff: handoff && { path: "handoff", at: handoff.at }, goal };
}

/** `/clear` runs. The wake-up and the cron survive it, and the goal does not. */
export function clear(world) {
  const { claude, now, settings } = world;
  const { goal, session } = claude;
  // A SessionStart that cannot write is made good by the next hook, so it is not modelled as lost.
  world.diskIsFull = false;
  const scheduling = laneOf(world)?.busy ? schedulingOf(world, laneOf(world)) : undefined;
  runHook(world, { type: "session-ended", reason: "clear", scheduling });
  const lane = laneOf(world);
  const { request } = lane;
  Object.assign(claude, newProcess(claude.pid, newId(world, "s")), { goal: undefined, isHeld: false, since: now });
  const isWatched = (isUnattended(lane) || lane.briefing?.inPlace) && settings.mode === "on" && !isPaused(lane, now);
  if (request || (isWatched && lane.briefing?.inPlace !== false)) {
    const unmet = lane.goalState === "lost" ? lane.goal : goal ?? undefined;
    const event = { type: "cleared", briefed: briefed(world, request || lane.goalState ? unmet : undefined, false) };
    const outcome = runHook(world, event);
    if (request) checkCleared(world, { request, session, outcome });
    else assert.ok(has(outcome, "brief-model"), "9: watched work is briefed whoever cleared it");
  } else runHook(world, { type: "session-started", source: "clear", chosen: "" });
  if (!request) world.hasGoal &&= laneOf(world).goalState === "lost";
}

/** The mod's compaction runs. It keeps the session and its goal, and is called off by any prompt since its order. */
function clearInPlace(world) {
  const { claude, now } = world;
  const { id, promptCount } = claude.order;
  if (claude.promptCount !== promptCount) {
    claude.skipped = id;
    return;
  }
  world.diskIsFull = false;
  const { request, goal, goalState } = laneOf(world);
  assert.ok(request, "1: a clear that was sent always finds its handoff");
  if (world.broken.mod === "summarises") runHook(world, { type: "summarising" });
  claude.deletedCron = undefined;
  Object.assign(claude, { tokens: null, since: now, cron: claude.cron && { ...claude.cron, session: undefined } });
  const outcome = runHook(world, {
    type: "cleared",
    briefed: briefed(world, goalState === "lost" ? goal : claude.goal ?? undefined, true),
    swap: id,
  });
  checkCleared(world, { request, session: claude.session, outcome });
  count(world, "cleared in place");
}

/** Claude Code takes what a driver has sent. A clear waits for the end of the turn. */
export function takeTyped(world) {
  const { claude } = world;
  const [text] = claude.typed;
  if (text === undefined || claude.dialog || (text === "/clear" && claude.turn)) return;
  claude.typed.shift();
  if (text === "/goal clear") {
    return void Object.assign(claude, { goal: null, goalEnd: "removed", goalAt: world.now, isHeld: false });
  }
  if (text !== "/clear") return submit(world, text);
  if (claude.order) return clearInPlace(world);
  assert.ok(laneOf(world).request, "1: a clear that was sent always finds its handoff");
  clear(world);
}

/** `next-cycle clear`. */
export function commandClear(world) {
  const outcome = dispatch(world, { type: "clear-commanded", facts: gateFactsOf(world), idle: isIdle(world) });
  if (has(outcome, "act-now")) carryOutNow(world, { ahead: false });
}

/** The user knows of a loop's end that has been reported, though a crash, a pause or a goal then closes that report. */
export function acceptEnd(world) {
  const { reports } = laneOf(world);
  if (["loop-dropped", "wake-late", "gave-up", "not-restarted"].some((code) => reports[code])) world.mayRest = true;
}

export function die(world, { saysGoodbye }) {
  if (saysGoodbye) runHook(world, { type: "session-ended", reason: "exit" });
  if (saysGoodbye && world.loop === "self-paced") world.loop = "ended";
  if (saysGoodbye && !world.claude.cron) world.mayRest = true;
  if (saysGoodbye) world.wasClosed = true;
  acceptEnd(world);
  world.claude.alive = false;
  world.claude.saidGoodbye = saysGoodbye;
  world.tasks = [];
}

/** `claude --continue`. It restores the goal, and a cron that the model made in that very session. */
export function resume(world) {
  const old = world.claude;
  world.diskIsFull = false;
  if (world.workers.size > 0) noteDeath(world);
  confirmGiven(world);
  const taken = dispatch(world, { type: "taken-over" });
  const resumes = has(taken, "granted") ? { lane: taken.lane, scheduling: schedulingOf(world, taken.lane) } : undefined;
  // Where the job had been made again, the cron that comes back stands for it.
  const stopped = old.deletedCron && { ...old.deletedCron, isStopped: old.deletedCron.isStopped && !old.cron };
  const cron = [old.cron, stopped].find((cron) => cron?.session === old.session);
  world.claude = {
    ...newProcess(old.pid + 1, old.session),
    cron,
    goalEnd: old.goalEnd,
    goal: old.goal,
    tokens: old.tokens,
    rows: old.rows,
  };
  world.claude.seenAt = old.seenAt;
  world.claude.since = world.now;
  world.limitEnd = undefined;
  world.marker = false;
  runHook(world, { type: "session-started", source: "resume", chosen: "", position: positionOf(world), resumes });
}

/** A plain `claude`, and the same `/loop` again. */
export function startAnew(world) {
  const old = world.claude;
  const prompt = world.loop === "cron" ? CRON_LOOP : ROUND;
  world.diskIsFull = false;
  noteDeath(world);
  if (world.handoff) dispatch(world, { type: "handoff-archived", handoff: { path: "handoff", at: world.handoff.at } });
  confirmGiven(world);
  const isUnfinished = startsWorkOf(laneOf(world), prompt, world.now);
  const taken = isUnfinished ? dispatch(world, { type: "taken-over" }) : undefined;
  Object.assign(world, { claude: newProcess(old.pid + 1, newId(world, "s")), hasGoal: false, marker: false });
  Object.assign(world, { limitEnd: undefined, hadDirective: false });
  if (!taken) world.ledger.takenBack.push(...world.ledger.queued);
  if (!taken) world.ledger.relaunches = [];
  runHook(world, { type: "session-started", source: "startup", chosen: "" });
  if (taken) {
    const { lane } = runHook(world, {
      type: "started-anew",
      dead: taken.lane,
      briefed: briefed(world, undefined, false),
    });
    assert.ok(lane.briefing && !lane.reports.crashed, "9: a new start is briefed, and closes the crash");
  }
  submit(world, prompt);
}
