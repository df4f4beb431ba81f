import { createServer } from "node:http";

/** An HTTP server on loopback that ends with the box. `handle` gets the request, its parsed body and the response. */
export async function serve(box, handle) {
  const server = createServer((request, response) => {
    const parts = [];
    request.on("data", (part) => parts.push(part)).on("end", async () => {
      handle(request, JSON.parse(await new Blob(parts).text() || "{}"), response);
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  box.onClose(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

function textOf(content) {
  if (typeof content === "string") return content;
  return (content ?? []).map((block) => block.text ?? textOf(block.content)).join("\n");
}

/** A request as a script sees it. `news` is all that came after the model last spoke. */
function viewOf({ messages, model, metadata }) {
  const spoke = messages.findLastIndex((message) => message.role === "assistant");
  const join = (list) => list.map((message) => textOf(message.content)).join("\n");
  const blocks = Array.isArray(messages[spoke]?.content) ? messages[spoke].content : [];
  return {
    model,
    session: /session_id":"([^"]+)/.exec(metadata?.user_id)?.[1],
    all: join(messages),
    news: join(messages.slice(spoke + 1)),
    first: spoke < 0,
    afterTool: blocks.find((block) => block.type === "tool_use")?.name,
  };
}

/**
 * A scripted Messages API. `script(view)` gives `{ text }`, `{ tool, input }` or `{ status }`, and may add `tokens`.
 * `requests` gets the view of each request that offers tools; the rest are side requests, such as titles.
 */
export async function startApi(box, script) {
  const requests = [];
  let count = 0;
  const url = await serve(box, async (request, body, response) => {
    const json = (status, value) => {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    };
    if (!/^\/v1\/messages(\?|$)/.test(request.url)) return json(200, { input_tokens: 100 });
    const id = ++count;
    const view = body.tools?.length > 0 && viewOf(body);
    if (view) requests.push(view);
    const { text, tool, input, status, tokens = 20_000 } = view ? await script(view) : { text: "Aside." };
    if (status) return json(status, { type: "error", error: { type: "invalid_request_error", message: "Scripted." } });
    const usage = {
      input_tokens: 10,
      cache_creation_input_tokens: 990,
      cache_read_input_tokens: tokens - 1000,
      output_tokens: 7,
    };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: body.model, content: [], usage };
    if (!body.stream) return json(200, { ...message, content: [{ type: "text", text }], stop_reason: "end_turn" });
    const [block, delta] = tool
      ? [
        { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
      : [{ type: "text", text: "" }, { type: "text_delta", text }];
    const events = [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage: { output_tokens: 7 } },
      { type: "message_stop" },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  return { url, requests };
}
