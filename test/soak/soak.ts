import { processes } from "../harness/scratch.ts";
import { differences, ownCounts } from "./audit_report.ts";
import { auditBriefings, auditDelivery } from "./audit_requests.ts";
import { auditStalls, webhookGaps } from "./audit_stalls.ts";
import { DISTURBANCES } from "./disturbances.ts";
import { ROUND, STANDING_RULE } from "./model.ts";
import { shuffled } from "./random.ts";
import { checkLoop, runCycle } from "./run_cycle.ts";
import { seen, setStage, settle } from "./stage.ts";

/** A soak that has waited in vain this often ends early. */
const MOST_WAITS_IN_VAIN = 3;

/** Each kind once, then each by its share, for ever. */
function* deal(kinds, random) {
  yield* shuffled(kinds, random);
  const deck = kinds.flatMap((kind) => Array(DISTURBANCES[kind].share).fill(kind));
  while (true) yield* shuffled(deck, random);
}

/** Runs cycles until there have been enough clears and every kind of disturbance. Gives their records. */
async function runCycles(stage, { clears, kinds, progress }) {
  const cycles = [];
  for (const kind of deal(kinds, stage.random)) {
    const nth = cycles.filter((cycle) => cycle.kind === kind).length + 1;
    cycles.push(await runCycle(stage, kind, nth));
    progress(stage.clears());
    const isDone = stage.clears() >= clears && cycles.length >= kinds.length;
    if (isDone || stage.faults.neverCame + stage.faults.notRevived >= MOST_WAITS_IN_VAIN) return cycles;
  }
}

/** Closes Claude Code, and gives the command lines of the box's processes that do not end with it. */
async function close({ box, session }) {
  const left = () => processes().filter(({ args }) => args.includes(box.root) && !args.includes("tmux"));
  session.tmux("kill-pane", "-t", session.pane);
  // Twice, since one look can miss both a process that is leaving and the one that it has just started.
  const haveEnded = await seen(() => left().length === 0 && left().length === 0);
  return haveEnded ? [] : left().map(({ args }) => args);
}

/** The time from the Stop that requests a clear to the new session, in the middle one of the undisturbed cycles. */
function medianClearMs(cycles, journal) {
  const times = cycles.filter(({ kind }) => kind === "calm").flatMap(({ from, until }) => {
    const entries = journal.filter(({ ts }) => Date.parse(ts) >= from && Date.parse(ts) <= until);
    const [stop, clear] = ["stop", "cleared"].map((name) => entries.findLast(({ event }) => event === name));
    return clear ? Date.parse(clear.ts) - Date.parse(stop.ts) : [];
  });
  return times.sort((a, b) => a - b)[times.length >> 1];
}

/**
 * Takes a real session through at least `clears` clears. Each cycle aims one disturbance at a random moment between the
 * ask and the new session. `kinds` limits the disturbances, and `broken` names something to break in the product.
 */
export async function soak(box, options) {
  const { clears, runtime, kinds = Object.keys(DISTURBANCES), progress = () => {} } = options;
  const started = Date.now();
  const stage = await setStage(box, options);
  stage.model.fullTokens = 20_000;
  await stage.session.turn(STANDING_RULE);
  await stage.session.turn(ROUND);
  stage.rounds.sent++;
  await settle(stage);

  const cycles = await runCycles(stage, { clears, kinds, progress });
  // The last session's briefing shows only in a request.
  await stage.run();
  await settle(stage);
  checkLoop(stage);
  await seen(() => webhookGaps(box.journal(), stage.messages) === 0);
  const reportJson = (await box.cli(["report", "--json"], { runtime })).stdout;
  const reportText = (await box.cli(["report"], { runtime })).stdout;
  // Closing the pane is a crash of its own, which is no part of the night.
  const journal = box.journal();
  const messages = [...stage.messages];
  const left = await close(stage);

  const briefings = auditBriefings(stage);
  const told = auditStalls(cycles, journal, messages);
  const counted = ownCounts(stage, told.stalls);
  const disagreements = differences(counted, reportJson, stage);
  const faults = {
    ...auditDelivery(stage),
    ...briefings.faults,
    ...stage.faults,
    extraRounds: Math.max(0, stage.model.rounds.length - stage.rounds.sent - stage.rounds.owed),
    ...told.faults,
    reportDiffers: disagreements.length,
    processesLeft: left.length,
  };
  const made = Object.keys(DISTURBANCES).map((kind) => [kind, cycles.filter((cycle) => cycle.kind === kind).length]);
  const figures = {
    ...counted,
    ...briefings.checked,
    ...Object.fromEntries(made),
    directives: stage.directives.size,
    stalls: told.stalls.length,
    withdrawn: box.journal("withdrawn").length,
    unsent: box.journal("unsent").length,
    medianMs: medianClearMs(cycles, journal),
    seconds: Math.round((Date.now() - started) / 1000),
  };
  const requests = stage.session.requests.map(({ at, context, news, refused }) => ({ at, context, news, refused }));
  const witnessed = stage.witnessed("SessionStart", "Stop", "StopFailure");
  const evidence = { cycles, journal, messages, requests, witnessed };
  const details = [...disagreements, ...left.map((command) => `Still running: ${command}`)];
  return { faults, details, figures, reportText, evidence };
}
