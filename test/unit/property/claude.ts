// Claude Code, its model and the API, as far as the rules can tell them apart.
import { onHandoff } from "../../../lib/lane/clearing.ts";
import { onErrorRow } from "../../../lib/lane/outage.ts";
import { onCronMade, onWakeUpMade } from "../../../lib/lane/schedule.ts";
import {
  isKeptBack,
  maySchedule,
  onGoalEnded,
  onKeptBack,
  onPrompt,
  onReply,
  onTurnEnded,
} from "../../../lib/lane/turn.ts";
import { cutOffLines } from "../../../lib/lane/wording.ts";
import { apply, clear, gate, look, SMALL, submit } from "./mod.ts";

export const MINUTE = 60_000;
const ROUND_MS = 20 * MINUTE;
const ERRORS = {
  down: { error: "server_error", status: 500 },
  limit: { error: "rate_limit", status: 429 },
  account: { error: "invalid_request", status: 400 },
  conversation: { error: "invalid_request", status: 400 },
};

/** A Claude Code that has just started. */
export const newClaude = (more) => ({ tokens: SMALL, waiting: [], schedule: [], ...more });

function take(world, prompt) {
  const { claude, judge, lane, now } = world;
  claude.waiting = claude.waiting.filter((other) => other !== prompt);
  if (!prompt.by) return clear(world);
  if (isKeptBack(lane, prompt, now)) return world.saw("kept back", prompt.by), apply(world, onKeptBack, prompt);
  prompt.lines = cutOffLines(lane, prompt).join("\n");
  judge.given(prompt);
  claude.turn ??= {};
  claude.turn.loop = /loop-\d+|cron-\d+ every hour/.exec(prompt.command?.args ?? "")?.[0] ?? claude.turn.loop;
  // A model that hears of an event, or of a round that was cut off, may well schedule that loop.
  if (prompt.by === "event" && claude.lastLoop) claude.turn.meddles = true;
  claude.turn.loop ??= /round was cut off[^]*?(loop-\d+)/.exec(prompt.lines)?.[1];
  if (prompt.step === "ask") claude.turn.ask = "not-fresh";
  if (prompt.command?.name === "goal") claude.goal = prompt.command.args;
  apply(world, onPrompt, prompt);
}

/** The turn ends. */
export function endTurn(world, ending) {
  const { claude } = world;
  claude.turn = undefined;
  world.judge.turnEnded(ending);
  apply(world, onTurnEnded, ending, "Done.");
}

function schedule(world, loop) {
  const { claude, lane, now } = world;
  if (!maySchedule(lane)) return world.saw("scheduling", "denied");
  const recurring = loop.startsWith("cron");
  const cron = { id: world.newId("id"), cron: "", prompt: recurring ? loop.split(" ")[0] : `/loop ${loop}`, recurring };
  world.judge.scheduled(loop.split(" ")[0]);
  claude.schedule = claude.schedule.filter((other) => recurring ? other.prompt !== cron.prompt : other.recurring);
  claude.schedule.push({ ...cron, nextFireAt: now + ROUND_MS });
  if (recurring) return apply(world, onCronMade, cron);
  claude.lastLoop = loop;
  apply(world, onWakeUpMade, cron.prompt, now + ROUND_MS);
}

/** The model's tool calls. Unless the night is calm, it sometimes leaves one out. */
function callTools(world) {
  const { claude, lane, judge, slips } = world;
  const { turn } = claude;
  if (turn.meddles && lane.stopped) schedule(world, claude.lastLoop);
  const loop = turn.loop ?? (turn.ask === "no-wake-up" && /loop-\d+/.exec(lane.round?.prompt)?.[0]);
  if (loop && loop.startsWith("loop") && slips(0.08)) {
    claude.schedule = claude.schedule.filter(({ recurring }) => recurring);
    lane.round = undefined;
    judge.ended("loop");
  } else if (loop && !slips(0.15)) schedule(world, loop);
  if (turn.ask === "not-fresh" ? !slips(0.25) : slips(0.3)) judge.wroteHandoff(), apply(world, onHandoff);
  claude.turn = { hasCalled: true };
}

function request(world) {
  const { claude, lane, api, now } = world;
  if (api !== "up") {
    endTurn(world, "error");
    if (api === "limit") claude.goesOnAt = world.slips(0.5) ? undefined : world.resetAt;
    return apply(world, onErrorRow, { ...ERRORS[api], resetAt: api === "limit" ? world.resetAt : undefined });
  }
  world.judge.replied();
  lane.context.firstTokens ??= claude.tokens;
  lane.view.progressAt = now;
  claude.tokens += 30_000;
  apply(world, onReply);
  if (!claude.turn.hasCalled) return lane.context.barrenStops = 0, callTools(world);
  const { ask, endsTurn } = gate(world);
  const isMet = claude.goal !== undefined && world.random() < 0.15;
  if (ask || (claude.goal !== undefined && !endsTurn && !isMet)) return void (claude.turn = { ask });
  endTurn(world, "answer");
  if (!isMet) return;
  claude.goal = undefined;
  world.judge.ended("goal");
  apply(world, onGoalEnded, "met");
}

function fire(world) {
  const { claude, now } = world;
  const due = claude.schedule.find(({ nextFireAt = now }) => nextFireAt <= now);
  if (claude.goesOnAt <= now) {
    claude.goesOnAt = undefined;
    submit(world, { by: "event", text: "Continue.", isRetry: true });
  } else if (due && !claude.goesOnAt) {
    due.nextFireAt = now + ROUND_MS;
    if (!due.recurring) claude.schedule = claude.schedule.filter((other) => other !== due);
    submit(world, { by: "schedule", text: due.prompt });
  }
}

/** Some time passes, Claude Code does one thing, and the mod looks. */
export function tick(world, ms = 1000) {
  const { claude, lane } = world;
  world.now += ms;
  if (world.api === "limit" && world.now >= world.resetAt) world.api = "up";
  if (lane.end) return;
  if (!claude.turn && claude.waiting.length === 0) fire(world);
  const typed = claude.waiting.find(({ by, step }) => by === "user" && !step);
  const isAbsorbed = typed && !typed.command && claude.turn?.hasCalled && world.slips(0.5);
  if (claude.turn && !isAbsorbed) request(world);
  else if (claude.waiting.length > 0) {
    if (claude.waiting[0].by) claude.goesOnAt = undefined;
    take(world, !typed || claude.waiting[0].isAtOnce ? claude.waiting[0] : typed);
  }
  look(world);
}

/** Time passes: a second at a time while Claude Code is busy, and else a minute. */
export function pass(world, ms) {
  for (const end = world.now + ms; world.now < end;) {
    const { turn, waiting } = world.claude;
    tick(world, turn || waiting.length > 0 ? 1000 : MINUTE);
  }
}
