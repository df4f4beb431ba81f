/** A Messages API on loopback whose model is a function. `doctor --live`, the demo and the tests share it. */
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readAll } from "node:stream/consumers";
import { array, type Json, object, parseObject, string } from "../../core/runtime.ts";

/** A request as a script sees it. */
export interface View {
  model: string;
  session: string | undefined;
  /** The text of the whole conversation. */
  all: string;
  /** The text that came after the model last spoke. */
  news: string;
  /** Whether the model has not spoken yet in this context. */
  first: boolean;
  /** The first tool that the model called when it last spoke. */
  afterTool: string | undefined;
  /** The request as it came. It is not enumerable, so that a printed view stays short. */
  readonly body: Json;
}

/** One call of a tool. */
export interface ToolCall {
  tool: string;
  input: Json;
}

/** What the model says or does. `tokens` is the context's size; 0 gives no usage at all, as some gateways do. */
export type Reply =
  & ({ text: string } | ToolCall | { tools: ToolCall[] })
  & { tokens?: number; model?: string; stopReason?: string };

/** An HTTP error. */
export interface Refusal {
  status: number;
  headers?: Record<string, string>;
  errorType?: string;
  message?: string;
}

/** What a script gives for a request. `drop` cuts the connection. */
export type Answer = Reply | Refusal | { drop: true };

/** The model. */
export type Script = (view: View) => Answer | Promise<Answer>;

/** May answer a request that offers no tools, such as a title's or a goal's check. */
export type Aside = (view: View) => Answer | undefined | Promise<Answer | undefined>;

/** A running API. `requests` holds each request that offered tools, in order. */
export interface ScriptedApi {
  url: string;
  requests: View[];
  close(): void;
}

function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return array(content).map(object).map((block) => block.text ?? textOf(block.content)).join("\n");
}

function viewOf(body: Json): View {
  const messages = array(body.messages).map(object);
  const texts = messages.map((message) => textOf(message.content));
  const spoke = messages.findLastIndex((message) => message.role === "assistant");
  const call = array(messages[spoke]?.content).map(object).find((block) => block.type === "tool_use");
  const view = {
    model: string(body.model),
    session: /session_id":"([^"]+)/.exec(string(object(body.metadata).user_id))?.[1],
    all: texts.join("\n"),
    news: texts.slice(spoke + 1).join("\n"),
    // After a clear in place, the briefing stands in the conversation as the model's own message.
    first: spoke < 0 || /next-cycle cleared the context at/.test(texts[spoke] ?? ""),
    afterTool: call && string(call.name),
    body,
  };
  return Object.defineProperty(view, "body", { enumerable: false });
}

function usageOf(tokens = 20_000) {
  const uncached = Math.min(tokens, 10);
  const written = Math.min(tokens - uncached, 990);
  return {
    input_tokens: uncached,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: tokens - uncached - written,
    output_tokens: tokens === 0 ? 0 : 7,
  };
}

function contentOf(reply: Reply, id: number): Json[] {
  if ("text" in reply) return [{ type: "text", text: reply.text }];
  const calls = "tools" in reply ? reply.tools : [reply];
  return calls.map(({ tool, input }, index) => ({ type: "tool_use", id: `toolu_${id}_${index}`, name: tool, input }));
}

function messageOf(reply: Reply, view: View, id: number) {
  const content = contentOf(reply, id);
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model: reply.model ?? view.model,
    content,
    stop_reason: reply.stopReason ?? (content[0]?.type === "tool_use" ? "tool_use" : "end_turn"),
    usage: usageOf(reply.tokens),
  };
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

function sendStream(response: ServerResponse, message: ReturnType<typeof messageOf>): void {
  const { content, stop_reason, usage } = message;
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...content.flatMap(blockEvents),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

function sendJson(response: ServerResponse, value: Json, status = 200, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(value));
}

function sendAnswer(response: ServerResponse, answer: Answer, view: View, id: number): void {
  if ("drop" in answer) {
    response.destroy();
  } else if ("status" in answer) {
    const error = { type: answer.errorType ?? "invalid_request_error", message: answer.message ?? "Scripted." };
    sendJson(response, { type: "error", error }, answer.status, answer.headers);
  } else if (view.body.stream) {
    sendStream(response, messageOf(answer, view, id));
  } else {
    sendJson(response, messageOf(answer, view, id));
  }
}

/** Starts the API on a free port. `script` answers each request that offers tools. */
export async function startScriptedApi(script: Script, { aside }: { aside?: Aside } = {}): Promise<ScriptedApi> {
  const requests: View[] = [];
  let count = 0;

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A client that is killed in mid-request wants no answer.
    const text = await readAll(request).catch(() => undefined);
    if (text === undefined) return;
    if (!/^\/v1\/messages(\?|$)/.test(request.url ?? "")) return sendJson(response, { input_tokens: 100 });
    const id = ++count;
    const view = viewOf(parseObject(text));
    const offersTools = array(view.body.tools).length > 0;
    if (offersTools) requests.push(view);
    const answer = offersTools ? await script(view) : await aside?.(view);
    sendAnswer(response, answer ?? { text: "Aside." }, view, id);
  }

  const server = createServer(handle);
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
