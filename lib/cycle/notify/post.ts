/** One try at a webhook or at Telegram. */
import { object, parseObject, string } from "../../base/files.ts";
import type { Address } from "../../config/targets.ts";
import type { Message } from "./message.ts";

/** Why a try failed, with no secret in it. */
export interface Failure {
  problem: string;
  /** The least pause before another try; absent if another cannot help. */
  retryMs?: number;
}

const TELEGRAM_CHARACTERS = 4096;

/** `Retry-After` is seconds or a date. A date is held against the server's own clock, where it gives one. */
function retryAfterMs(headers: Headers): number {
  const value = headers.get("retry-after") ?? "0";
  if (!Number.isNaN(Number(value))) return Number(value) * 1000;
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  return Math.max(0, Date.parse(value) - now) || 0;
}

function failureOf({ ok, status, headers }: Response): Failure | undefined {
  if (ok) return undefined;
  const isPassing = status === 408 || status === 429 || status >= 500;
  return { problem: `HTTP ${status}`, retryMs: isPassing ? retryAfterMs(headers) : undefined };
}

function post(url: string, extraHeaders: Record<string, string>, body: unknown, limitMs: number): Promise<Response> {
  const headers = new Headers({ "content-type": "application/json" });
  for (const [name, value] of Object.entries(extraHeaders)) headers.set(name, value);
  // A redirect is not followed, as it would carry the headers to another host.
  const options = { method: "POST", headers, body: JSON.stringify(body), redirect: "manual" } as const;
  return fetch(url, { ...options, signal: AbortSignal.timeout(limitMs) });
}

/** Posts the message as JSON. It throws if no answer comes. */
export async function postToWebhook(
  { url, headers }: Address & { type: "webhook" },
  message: Message,
  limitMs: number,
): Promise<Failure | undefined> {
  const response = await post(url, headers, message, limitMs);
  await response.body?.cancel().catch(() => {});
  return failureOf(response);
}

function cutForTelegram(text: string): string {
  if (text.length <= TELEGRAM_CHARACTERS) return text;
  return `${text.slice(0, TELEGRAM_CHARACTERS - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

async function sendMessage(
  { baseUrl, token, chatId }: Address & { type: "telegram" },
  text: string,
  limitMs: number,
): Promise<(Failure & { movedTo?: number }) | undefined> {
  const response = await post(`${baseUrl}/bot${token}/sendMessage`, {}, { chat_id: chatId, text }, limitMs);
  // An answer that is cut off after a good status must not make us send twice.
  const answer = await response.text().then(parseObject, () => object({ ok: response.ok }));
  const failure = failureOf(response);
  if (!failure && answer.ok === true) return undefined;
  const description = string(answer.description).replaceAll(token, "…").slice(0, 200);
  const { retry_after, migrate_to_chat_id } = object(answer.parameters);
  return {
    problem: [failure?.problem ?? "the answer was not ok", description].filter(Boolean).join(", "),
    retryMs: Number(retry_after) * 1000 || failure?.retryMs,
    movedTo: Number(migrate_to_chat_id) || undefined,
  };
}

/** Sends the message's text. A group that became a supergroup gets it at its new id, and the failure names that id. */
export async function postToTelegram(
  target: Address & { type: "telegram" },
  message: Message,
  limitMs: number,
): Promise<Failure | undefined> {
  const text = cutForTelegram(message.text);
  const failure = await sendMessage(target, text, limitMs);
  if (!failure?.movedTo) return failure;
  const second = await sendMessage({ ...target, chatId: `${failure.movedTo}` }, text, limitMs);
  const outcome = second ? `that failed too (${second.problem})` : "the message was sent there";
  return {
    problem: `the group has moved to chat ${failure.movedTo}, and ${outcome}; make that the "chatId"`,
    retryMs: second?.retryMs,
  };
}
