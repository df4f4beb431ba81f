/** `send`, `stop` and `relaunch` in the world, and what is promised of each. */
import { isPaused } from "../../../lib/lane/lane.ts";
import { assert } from "../../harness/test.ts";
import { PRIVATE } from "./promises.ts";
import { dispatch, has, HOUR, laneOf, newId } from "./world.ts";

export function send(world) {
  const id = newId(world, "q");
  const text = `${PRIVATE} directive ${id}`;
  if (!dispatch(world, { type: "queued", id, text })) return;
  world.ledger.queued.push(text);
  world.hadDirective = true;
}

/** The model gets a prompt. */
export function hear(world, prompt) {
  const { ledger, blind } = world;
  // What was rightly on its way starts the work again, whatever has happened since.
  if (prompt.startsWith("/loop") && world.loop !== "cron") world.loop = "self-paced";
  const place = ledger.queued.indexOf(prompt);
  if (place >= 0) world.hadDirective = true;
  const isLater = (other) => ledger.queued.indexOf(other) >= place;
  assert.ok(place < 0 || blind || !ledger.heard.some(isLater), "2: what is sent is given once, and in order");
  ledger.heard.push(prompt);
}

/** What every hook, and the worker, do first. */
export function confirmGiven(world) {
  const { id, text, seek } = laneOf(world)?.queue?.[0] ?? {};
  if (seek && world.ledger.heard.includes(text, seek.from)) dispatch(world, { type: "given", id });
}

/** The prompts that were sent, and that the model has not had. A person may take one back. */
export function ungiven({ ledger }) {
  return ledger.queued.filter((text) => !ledger.heard.includes(text) && !ledger.takenBack.includes(text));
}

/** Checks a stop that the lane calls done, and follows what the user then means. */
export function followStop(world, { before, notes }) {
  const { claude } = world;
  const isNoted = (event, reason) => notes.some((note) => note.event === event && note.reason === reason);
  if (isNoted("halt", "done")) {
    assert.ok(world.blind || !(claude.wakeUp || claude.cron || claude.goal), "4: a stop that is done has left nothing");
    Object.assign(world, { loop: world.loop === "none" ? "none" : "ended", hasGoal: false, mayRest: true });
  }
  if (isNoted("resumed", "stop")) {
    const { round, crons, goal } = before.halt;
    if (crons.length > 0) world.loop = "cron";
    else if (round) world.loop = "self-paced";
    for (const name of crons.length > 0 ? ["cron", "deletedCron"] : []) {
      claude[name] &&= { ...claude[name], isStopped: false };
    }
    world.hasGoal = goal !== undefined;
    world.wasClosed = false;
  }
}

/** The worker asks to start Claude Code again. Gives whether it may. */
export function mayRelaunch(world) {
  const { claude, ledger, now, settings } = world;
  const lane = laneOf(world);
  if (!has(dispatch(world, { type: "relaunching" }), "granted")) return false;
  assert.ok(settings.relaunch && !claude.saidGoodbye && !isPaused(lane, lane.end.at), "only a crash is undone");
  ledger.relaunches.push(now);
  assert.ok(ledger.relaunches.filter((at) => now - at < HOUR).length <= 3, "at most three relaunches an hour");
  return true;
}
