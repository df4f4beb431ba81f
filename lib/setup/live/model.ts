/** The live check's model. It runs a loop above the threshold, and writes a handoff only when it is asked for one. */
import { array, type Json, newId, object } from "../../core/runtime.ts";
import { listen, messageOf, sendMessage, textOf } from "./messages_api.ts";

/** The prompt that starts the loop. */
export const ROUND = "/loop check the cycle";
/** The words by which the Stop hook's ask is known. */
export const ASK = "no fresh handoff";
/** What the model writes when it is asked. */
export const HANDOFF = "The live check's handoff.";
/** The prompt for the new context. */
export const NEXT_PROMPT = "Go on after the clear.";
/** It is in tokens, and far below any model's window or auto-compaction. */
export const THRESHOLD = 50_000;

const DONE = { type: "text", text: "Done." };

function replyTo(messages: Json[]): Json {
  const call = (name: string, input: Json): Json => ({ type: "tool_use", id: `toolu_${newId()}`, name, input });
  const spokeAt = messages.findLastIndex(({ role }) => role === "assistant");
  const news = messages.slice(spokeAt + 1).map(({ content }) => textOf(content)).join("\n");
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
    const text = messages.map(({ content }) => textOf(content)).join("\n");
    const offersTools = array(request.tools).length > 0;
    if (offersTools) requests.push(text);
    const tokens = THRESHOLD * (text.includes(NEXT_PROMPT) ? 0.4 : 1.2);
    sendMessage(response, request, messageOf(request, [offersTools ? replyTo(messages) : DONE], tokens));
  });
}
