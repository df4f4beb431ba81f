/** One whole cycle, step by step. Each step throws what it missed. */
import { existsSync } from "node:fs";
import { sleep } from "../../core/runtime.ts";
import type { Entry } from "../../lane/entry.ts";
import { readJournal } from "../../state/journal.ts";
import { readLane, readLanes } from "../../state/lanes.ts";
import type { Answer, View } from "./scripted_api.ts";
import { INPUT_MARK, type Session } from "./session.ts";

/** The prompt that starts the loop. */
const ROUND = "/loop check the cycle";
/** The prompt for the new context. */
const NEXT_PROMPT = "Go on after the clear.";
/** What the model writes when it is asked. */
const HANDOFF = "The live check's handoff.";

const OVER = 60_000;
const UNDER = 20_000;

/** Whether a request brings the Stop hook's ask. */
function isAsk({ news }: View): boolean {
  return news.includes("no fresh handoff");
}

/** The model. It writes a handoff only when it is asked for one. */
export function loopModel(view: View): Answer {
  const wakeUp = { delaySeconds: 3600, prompt: ROUND, reason: "The next round.", noop: false };
  if (view.all.includes(NEXT_PROMPT)) return { text: "Going on.", tokens: UNDER };
  if (view.first) return { tool: "ScheduleWakeup", input: wakeUp, tokens: OVER };
  if (isAsk(view)) return { tool: "mcp__next-cycle__handoff", input: { text: HANDOFF }, tokens: OVER };
  return { text: "Done.", tokens: OVER };
}

/** How long one thing is waited for. Each takes a second or two. */
const PATIENCE_S = 20;

/** The cycle of one driver, as far as it can be seen. */
export interface Run {
  driver: string;
  session: Session;
  requests: View[];
}

function entries({ session }: Run, event: Entry["event"]): Entry[] {
  return readJournal(session.dirs).filter((entry) => entry.event === event);
}

/** The end of what a screen says, on one line. */
function lastWords(screen: string): string {
  const words = screen.replace(/[\s\u2500-\u259f]+/g, " ").trim();
  return words ? `The screen ends: ${words.slice(-300)}` : "The screen is empty";
}

/** Waits until `find` gives something. A report from the scratch lane, or Claude Code's exit, ends the wait at once. */
async function waitFor<T>(run: Run, what: string, find: (screen: string) => T | undefined | false): Promise<T> {
  const deadline = performance.now() + PATIENCE_S * 1000;
  while (true) {
    const { screen, exited } = await run.session.look();
    const found = find(screen);
    if (found) return found;
    const [report] = entries(run, "report");
    if (report) throw new Error(`The scratch lane reported: ${report.text}`);
    if (exited) throw new Error(`Claude Code exited. ${lastWords(screen)}`);
    if (performance.now() > deadline) throw new Error(`Waited ${PATIENCE_S} s for ${what}. ${lastWords(screen)}`);
    await sleep(100);
  }
}

/** Types as a person does. Enter in the same read as the text would count as part of a paste. */
async function submit(run: Run, text: string): Promise<void> {
  await run.session.type(text);
  await waitFor(run, `"${text}" in the input box`, (screen) => screen.includes(INPUT_MARK + text));
  await run.session.pressEnter();
}

async function start(run: Run): Promise<void> {
  await waitFor(run, "Claude Code's input box", (screen) => screen.includes(INPUT_MARK));
  await submit(run, ROUND);
  await waitFor(run, "a request to the scripted API", () => run.requests[0]);
}

async function mod(run: Run): Promise<void> {
  await waitFor(run, "the mod to open a lane", () => readLanes(run.session.dirs)[0]);
}

async function ask(run: Run): Promise<void> {
  const stop = await waitFor(run, "the Stop hook", () => entries(run, "stop")[0]);
  if (stop.action !== "ask") throw new Error(`The Stop hook asked for no handoff: ${stop.text}`);
  await waitFor(run, "the ask to reach the model", () => run.requests.some(isAsk));
}

async function handoff(run: Run): Promise<void> {
  const isAccepted = (): boolean => entries(run, "stop").some(({ action }) => action === "clear");
  await waitFor(run, "the handoff to be written and accepted", isAccepted);
}

async function clear(run: Run): Promise<void> {
  if (run.driver === "marker") {
    await waitFor(run, "the marker", () => existsSync(run.session.marker));
    await submit(run, "/clear");
  }
  await waitFor(run, "the mod to confirm a clear", () => entries(run, "cleared")[0]);
}

async function injection(run: Run): Promise<void> {
  await submit(run, NEXT_PROMPT);
  const isNew = ({ news }: View): boolean => news.includes(NEXT_PROMPT);
  const request = await waitFor(run, "the first request after the clear", () => run.requests.find(isNew));
  if (request.all.includes("no fresh handoff")) throw new Error("The old conversation is still there");
  if (!request.all.includes(`<handoff>\n${HANDOFF}`)) {
    throw new Error("The first request after the clear has no handoff");
  }
}

async function wakeUp(run: Run): Promise<void> {
  const isNew = ({ reason }: Entry): boolean => reason === "below";
  const stop = await waitFor(run, "the Stop hook after the clear", () => entries(run, "stop").find(isNew));
  const { round, crons } = await waitFor(run, "the turn to end", () => {
    const lane = readLane(run.session.dirs, stop.lane);
    return lane && !lane.turn && lane;
  });
  if (!round?.at || round.lapse || crons.length > 0) throw new Error("The wake-up is not as it was before the clear");
}

/** The steps by name, in order. */
export const STEPS = { start, mod, ask, handoff, clear, injection, "wake-up": wakeUp };
