/**
 * The live check's Messages API, with what only tests need: errors, side requests and several calls in one reply.
 *
 * A script gets a view of a request and answers with `{ text }`, `{ tool, input }` or `{ tools }`. It may add `tokens`
 * (0 gives no usage, as some gateways do), `model` and `stopReason`. It may also answer with an HTTP error,
 * `{ status, headers, errorType, message }`, or cut the connection with `{ drop: true }`.
 */
import { allTextOf, listen, replyOf, sendReply } from "../../lib/setup/live/messages_api.ts";

function viewOf(body) {
  const { messages = [] } = body;
  const texts = messages.map(({ content }) => allTextOf(content));
  const spoke = messages.findLastIndex(({ role }) => role === "assistant");
  const view = {
    model: body.model ?? "",
    session: /session_id":"([^"]+)/.exec(body.metadata?.user_id)?.[1],
    /** The text of the whole conversation, and what came after the model last spoke. */
    all: texts.join("\n"),
    news: texts.slice(spoke + 1).join("\n"),
    /** Whether the model has not spoken yet. After a clear in place, the briefing stands as its own message. */
    first: spoke < 0 || /next-cycle cleared the context at/.test(texts[spoke]),
    /** The first tool that the model called when it last spoke. */
    afterTool: [messages[spoke]?.content].flat().find((block) => block?.type === "tool_use")?.name,
  };
  // It is not enumerable, so that a printed view stays short.
  return Object.defineProperty(view, "body", { value: body });
}

function usageOf(tokens) {
  const uncached = Math.min(tokens, 10);
  const written = Math.min(tokens - uncached, 990);
  return {
    input_tokens: uncached,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: tokens - uncached - written,
    output_tokens: tokens === 0 ? 0 : 7,
  };
}

function sendAnswer(response, answer, { body }, id) {
  if ("drop" in answer) return response.destroy();
  if ("status" in answer) {
    const error = { type: answer.errorType ?? "invalid_request_error", message: answer.message ?? "Scripted." };
    response.writeHead(answer.status, { "content-type": "application/json", ...answer.headers });
    return response.end(JSON.stringify({ type: "error", error }));
  }
  const call = ({ tool, input }, index) => ({ type: "tool_use", id: `toolu_${id}_${index}`, name: tool, input });
  const content = "text" in answer ? [{ type: "text", text: answer.text }] : (answer.tools ?? [answer]).map(call);
  const message = { ...replyOf(body, content, 0), id: `msg_${id}`, usage: usageOf(answer.tokens ?? 20_000) };
  message.model = answer.model ?? message.model;
  message.stop_reason = answer.stopReason ?? message.stop_reason;
  sendReply(response, body, message);
}

/** Starts the API. `script` answers each request that offers tools, and `aside` may answer any other, such as a title's. */
export async function startScriptedApi(script, { aside } = {}) {
  const requests = [];
  let count = 0;
  const server = await listen(async (body, response) => {
    const [id, view] = [++count, viewOf(body)];
    const offersTools = body.tools?.length > 0;
    if (offersTools) requests.push(view);
    const answer = offersTools ? await script(view) : await aside?.(view);
    sendAnswer(response, answer ?? { text: "Aside." }, view, id);
  });
  return { ...server, requests };
}
