/** The script of one whole cycle: what the model replies, and the steps that a person takes and waits for. */
import { existsSync } from "node:fs";
import { array, type Json, newId, object, sleep } from "../../core/runtime.ts";
import type { Entry } from "../../lane/entry.ts";
import { readJournal } from "../../state/journal.ts";
import { readLane, readLanes } from "../../state/lanes.ts";
import { allTextOf, listen, replyOf, sendReply } from "./messages_api.ts";
import { LIVE_THRESHOLD, type Session } from "./session.ts";

const ROUND = "/loop check the cycle";
/** The words by which the Stop hook's ask is known. */
const ASK = "no fresh handoff";
const HANDOFF = "The live check's handoff.";
const NEXT_PROMPT = "Go on after the clear.";
const DONE = { type: "text", text: "Done." };
/** The start of the input box's first line. A dialog shows the arrow too, but never the no-break space. */
const INPUT_MARK = "❯\u00a0";
/** How long one thing is waited for. Each takes a second or two. */
const PATIENCE_S = 30;

/** The cycle of one driver. `requests` has the whole conversation of each request to the model, as text. */
interface Run extends Session {
  requests: string[];
}

/** The model runs a loop above the threshold, and writes a handoff only when it is asked for one. */
function replyTo(messages: Json[]): Json {
  const call = (name: string, input: Json): Json => ({ type: "tool_use", id: `toolu_${newId()}`, name, input });
  const spokeAt = messages.findLastIndex(({ role }) => role === "assistant");
  const news = messages.slice(spokeAt + 1).map(({ content }) => allTextOf(content)).join("\n");
  if (news.includes(NEXT_PROMPT)) return DONE;
  if (spokeAt < 0) {
    return call("ScheduleWakeup", { delaySeconds: 3600, prompt: ROUND, reason: "It goes on.", noop: false });
  }
  return news.includes(ASK) ? call("mcp__next-cycle__handoff", { text: HANDOFF }) : DONE;
}

/** Starts the model. It adds the text of each request to `requests`, but for those with no tools, such as a title's. */
export function startModel(requests: string[]): ReturnType<typeof listen> {
  return listen((request, response) => {
    const messages = array(request.messages).map(object);
    const text = messages.map(({ content }) => allTextOf(content)).join("\n");
    const offersTools = array(request.tools).length > 0;
    if (offersTools) requests.push(text);
    const tokens = LIVE_THRESHOLD * (text.includes(NEXT_PROMPT) ? 0.4 : 1.2);
    sendReply(response, request, replyOf(request, [offersTools ? replyTo(messages) : DONE], tokens));
  });
}

function entries({ dirs }: Run, event: Entry["event"]): Entry[] {
  return readJournal(dirs).filter((entry) => entry.event === event);
}

/** The end of what a screen says, on one line. */
function lastWords(screen: string): string {
  const words = screen.replace(/[\s\u2500-\u259f]+/g, " ").trim();
  return words ? `The screen ends with: ${words.slice(-300)}` : "The screen is empty";
}

/** Waits until `find` gives something. A report from the scratch lane, or Claude Code's exit, ends the wait at once. */
async function waitFor<T>(run: Run, what: string, find: (screen: string) => T | undefined | false): Promise<T> {
  const deadline = performance.now() + PATIENCE_S * 1000;
  while (true) {
    const screen = await run.tmux("display-message", "-p", "#{pane_dead}", ";", "capture-pane", "-p", "-J", "-S", "-");
    const found = find(screen);
    if (found) return found;
    const [report] = entries(run, "report");
    const ending = lastWords(screen.slice(1));
    if (report) throw new Error(`The scratch lane reported this: ${report.text}`);
    if (screen.startsWith("1")) throw new Error(`Claude Code exited. ${ending}`);
    if (performance.now() > deadline) throw new Error(`The check waited ${PATIENCE_S} s for ${what}. ${ending}`);
    await sleep(100);
  }
}

/** Types as a person does. Enter in the same read as the text would count as part of a paste. */
async function submit(run: Run, text: string): Promise<void> {
  await run.tmux("send-keys", "-l", text);
  await waitFor(run, `"${text}" in the input box`, (screen) => screen.includes(INPUT_MARK + text));
  await run.tmux("send-keys", "Enter");
}

/** The steps by name, in order. Each throws what it has missed. */
export const STEPS: Record<string, (run: Run) => Promise<unknown>> = {
  start: (run) => waitFor(run, "Claude Code's input box", (screen) => screen.includes(INPUT_MARK)),

  mod: (run) => waitFor(run, "the mod to open a lane", () => readLanes(run.dirs)[0]),

  async ask(run) {
    await submit(run, ROUND);
    const stop = await waitFor(run, "the Stop hook", () => entries(run, "stop")[0]);
    if (stop.action !== "ask") throw new Error(`The Stop hook asked for no handoff. ${stop.text}`);
    await waitFor(run, "the ask to reach the model", () => run.requests.some((text) => text.includes(ASK)));
  },

  async handoff(run) {
    const isAccepted = (): boolean => entries(run, "stop").some(({ action }) => action === "clear");
    await waitFor(run, "the handoff to be written and accepted", isAccepted);
  },

  async clear(run) {
    if (run.driver === "marker") {
      await waitFor(run, "the marker", () => existsSync(run.marker));
      await submit(run, "/clear");
    }
    await waitFor(run, "the mod to confirm a clear", () => entries(run, "cleared")[0]);
  },

  async injection(run) {
    await submit(run, NEXT_PROMPT);
    const isNext = (text: string): boolean => text.includes(NEXT_PROMPT);
    const request = await waitFor(run, "the next request", () => run.requests.find(isNext));
    if (request.includes(ASK)) throw new Error("The old conversation is still there");
    if (!request.includes(`<handoff>\n${HANDOFF}`)) throw new Error("The first request after the clear has no handoff");
  },

  async "wake-up"(run) {
    const isNew = ({ reason }: Entry): boolean => reason === "below";
    const stop = await waitFor(run, "the Stop hook after the clear", () => entries(run, "stop").find(isNew));
    const { round, crons } = await waitFor(run, "the turn to end", () => {
      const lane = readLane(run.dirs, stop.lane);
      return lane && !lane.turn && lane;
    });
    if (!round?.at || round.lapse || crons.length > 0) throw new Error("The wake-up is not as it was before the clear");
  },
};
