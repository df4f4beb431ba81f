import { sleep } from "../harness/scratch.ts";
import { DISTURBANCES } from "./disturbances.ts";
import { mayTell, seen, settle } from "./stage.ts";

/** Fills the context with directives, and waits until a random moment shortly after the ask or the verdict to clear. */
async function aim(stage, cycle) {
  const { random, lane } = stage;
  const atVerdict = random() < 0.5;
  const wait = random() * 300;
  const isWork = cycle.nth === 1 || random() < 0.5;
  const mark = DISTURBANCES[cycle.kind].mark ?? (isWork ? "WORK" : undefined);
  stage.model.fullTokens = 305_000 + Math.floor(random() * 35_000);

  // A session's first reply is small, so it takes a second directive.
  if (stage.clears() > stage.session.requests.at(-1).clears) {
    await stage.run();
    await settle(stage);
  }
  const sent = stage.send(mark);
  await seen(() => (atVerdict ? lane().clear?.waitsFor === "us" : lane().clear) || stage.clears() > cycle.clearsBefore);
  await Promise.all([sent, sleep(wait)]);
}

/** Counts a fault unless Claude Code's own list, at the last Stop, held one wake-up or cron. */
export function checkLoop(stage) {
  if (stage.witnessed("Stop").at(-1).session_crons.length !== 1) stage.faults.notOneLoop++;
}

/** Takes the session to a clear, with the `nth` disturbance of a kind aimed at it. Gives the cycle's record. */
export async function runCycle(stage, kind, nth) {
  const cycle = { kind, nth, from: Date.now(), clearsBefore: stage.clears(), stalls: [] };
  const before = { ...stage.faults };
  mayTell(cycle, "overdue", /A clear is due/, cycle.from);
  await aim(stage, cycle);
  await DISTURBANCES[kind].make(stage, cycle);
  const hasCleared = await seen(() => stage.clears() > cycle.clearsBefore);
  // A disturbance that came after the clear may have brought the next one due already.
  const hasSettled = await settle(stage);
  if (!hasCleared || !hasSettled) stage.faults.neverCame++;
  checkLoop(stage);
  const faults = Object.keys(before).filter((name) => stage.faults[name] > before[name]);
  return { ...cycle, faults, until: Date.now() };
}
