// The mod and the gate. They call the real rules in the order in which lib/mod and hooks/stop.ts do.
import { carriedWords } from "../../../lib/lane/briefing.ts";
import { onCleared, onVerdict } from "../../../lib/lane/clearing.ts";
import { decide, mustEndTurn } from "../../../lib/lane/gate.ts";
import { onProbed } from "../../../lib/lane/outage.ts";
import { problemsOf } from "../../../lib/lane/problems.ts";
import { followProblems, ripen } from "../../../lib/lane/reports.ts";
import { differences, roundCommand } from "../../../lib/lane/schedule.ts";
import { onStep, settle } from "../../../lib/lane/settle.ts";
import { nextStep } from "../../../lib/lane/steps.ts";
import { ASKS, finishText, GO_ON } from "../../../lib/lane/wording.ts";
import { merged } from "../../../lib/lane/words.ts";

export const SMALL = 20_000;
export const readingOf = ({ claude }) => ({ tokens: claude.tokens, window: 1_000_000, windowSource: "event" });

/** Applies a rule to the lane. */
export function apply(world, rule, ...rest) {
  const change = { lane: world.lane, settings: world.settings, now: world.now, notes: [] };
  rule(change, ...rest);
  for (const note of change.notes) world.judge.noted(note);
}

/** A prompt is submitted, and waits for its turn. Ours begins at once in an idle session. Else typed ones go first. */
export function submit({ claude }, given) {
  const [, name, args] = /^\/(loop|goal) (.*)/.exec(given.text) ?? [];
  const isAtOnce = given.step && !claude.turn && !claude.waiting.some(({ by }) => by === "user");
  claude.waiting[isAtOnce ? "unshift" : "push"]({ ...given, command: name && { name, args }, isAtOnce });
}

function sync({ lane, claude, newId }) {
  const { make, remove, endsGoal } = differences(lane, claude);
  claude.schedule = claude.schedule.filter((cron) => !remove.includes(cron));
  for (const wanted of make) claude.schedule.push({ ...Object.assign(wanted, { id: newId("id") }) });
  if (endsGoal) claude.goal = undefined;
}

function promptOf({ lane, inbox }, step) {
  if (step === "send") return { by: "user", text: inbox[lane.queue[0].id], jobId: lane.queue[0].id };
  if (step === "finish") {
    return { by: "us", text: lane.job.text.startsWith("/") ? lane.job.text : finishText(lane), isRetry: true };
  }
  if (step === "round") return { by: "us", text: roundCommand(lane.round.prompt) };
  return { by: "us", text: { "goal": `/goal ${lane.goal}`, "ask": ASKS["not-fresh"], "go-on": GO_ON }[step] };
}

function act(world, step) {
  const { lane, claude } = world;
  if (step === "probe") return apply(world, onProbed, world.api === "up" || world.api === "conversation");
  if (claude.isEscaped) return void (lane.view.isEscaped = true);
  if (step === "sync") return sync(world);
  if (step === "clear") return void claude.waiting.push({ step });
  const prompt = { ...promptOf(world, step), step };
  world.judge.submitted(prompt);
  if (!claude.blocksOurs) submit(world, prompt);
}

/** Our step that Claude Code has been handed, and has not begun. */
export const onItsWay = ({ claude }) => claude.waiting.find(({ step }) => step);

/** Looks and takes steps, until there is none to take. */
export function look(world) {
  const { lane, claude, settings, now } = world;
  for (let step = true; step && !lane.end;) {
    Object.assign(lane.view, { at: now, reading: readingOf(world) });
    const seen = {
      ...lane.view,
      isAtRest: !claude.turn && claude.waiting.length === 0,
      isActing: onItsWay(world) !== undefined,
      isSubmitting: onItsWay(world)?.by !== undefined,
      hasQueuedPrompt: claude.waiting.some(({ by, step }) => by === "user" && !step),
      schedule: claude.schedule.map((cron) => ({ ...cron })),
      goal: claude.goal,
      hasGate: true,
    };
    apply(world, settle, seen);
    step = nextStep(lane, seen, settings, now);
    if (step) world.judge.stepped(step), apply(world, onStep, step);
    const problems = problemsOf(lane, { ...seen, isActing: seen.isActing || Boolean(step) }, settings, now);
    apply(world, followProblems, ripen(lane, problems, world.waits, now - world.lookedAt));
    world.lookedAt = now;
    world.judge.looked();
    if (step) act(world, step);
  }
}

/** The Stop hook. Gives its verdict, once the mod has taken it. */
export function gate(world) {
  const { lane, claude, settings, now } = world;
  const { handoff, turn: { stops } } = lane;
  const since = stops.findLast(({ action }) => action !== "ask")?.at ?? 0;
  const isFresh = handoff?.isCurrent && handoff.at >= since && now - handoff.at < settings.handoffMaxAge * 1000;
  const facts = {
    reading: readingOf(world),
    stale: isFresh ? undefined : "there is no fresh handoff",
    hasMod: true,
    hasWakeUp: claude.schedule.some(({ recurring }) => !recurring),
    isContinued: stops.length > 0 && stops.at(-1).action !== "ask",
  };
  const decision = decide(lane, facts, settings, now);
  const isAsking = settings.mode === "on" && decision.action === "ask";
  const endsTurn = !isAsking && mustEndTurn(lane, decision, settings, now);
  world.saw("gate", decision.reason);
  apply(world, onVerdict, { ...decision, reading: facts.reading, endsTurn, answer: "Done.", tasks: [] });
  look(world);
  return { ask: isAsking && decision.reason, endsTurn };
}

/** Claude Code runs our clear, which the mod calls off if anything has come between. */
export function clear(world) {
  const { lane, claude, settings, now } = world;
  if (lane.clear?.waitsFor !== "us") return world.saw("clear", "called off");
  world.words = merged(world.words, lane.context.words);
  world.judge.cleared(carriedWords(world.words, lane, "words.md"));
  if (settings.driver === "clear") {
    claude.goal = undefined;
    if (lane.goal !== undefined) lane.start ??= { at: now, cause: "held" };
  }
  apply(world, onCleared, "The briefing.", "archived.md");
  claude.tokens = SMALL;
  if (world.api === "conversation") world.api = "up";
}
