/** As much of the Messages API as Claude Code needs, on loopback. */
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readAll } from "node:stream/consumers";
import { array, type Json, newId, object, parseObject } from "../../core/json.ts";

/** The text of a message's content, with that of its tool results. */
export function allTextOf(content: unknown): string {
  if (typeof content === "string") return content;
  return array(content).map(object).map((block) => block.text ?? allTextOf(block.content)).join("\n");
}

/** The model's reply to a request, in a context of so many tokens. */
export function replyOf({ model }: Json, content: Json[], tokens: number): Json {
  const stop_reason = content[0]?.type === "tool_use" ? "tool_use" : "end_turn";
  const usage = { input_tokens: tokens, output_tokens: 7 };
  return { id: `msg_${newId()}`, type: "message", role: "assistant", model, content, stop_reason, usage };
}

function blockEvents(block: Json, index: number): Json[] {
  const isText = block.type === "text";
  const empty = isText ? { ...block, text: "" } : { ...block, input: {} };
  const delta = isText
    ? { type: "text_delta", text: block.text }
    : { type: "input_json_delta", partial_json: JSON.stringify(block.input) };
  return [
    { type: "content_block_start", index, content_block: empty },
    { type: "content_block_delta", index, delta },
    { type: "content_block_stop", index },
  ];
}

/** Sends a message, as a stream if the request asks for one. */
export function sendReply(response: ServerResponse, { stream }: Json, message: Json): void {
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  const { content, stop_reason, usage } = message;
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...array(content).map(object).flatMap(blockEvents),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: object(usage).output_tokens } },
    { type: "message_stop" },
  ];
  const lines = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end(stream ? lines.join("") : JSON.stringify(message));
}

/** Starts the API on a free port. `answer` gets each request for a message. */
export async function listen(answer: (request: Json, response: ServerResponse) => void) {
  const server = createServer(async (request, response) => {
    // A client that is killed in the middle of a request wants no answer.
    const text = await readAll(request).catch(() => undefined);
    if (text === undefined) return;
    if (/^\/v1\/messages(\?|$)/.test(request.url ?? "")) answer(parseObject(text), response);
    else sendReply(response, {}, { input_tokens: 100 });
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close(): void {
      server.closeAllConnections();
      server.close();
    },
  };
}
