/** Sending one message to one target, once, or with a few tries. */
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { codeOf, type Json, object, parseObject, sleep, string } from "../core/runtime.ts";
import { signal } from "../base/processes.ts";
import { cutText } from "../base/text.ts";
import { type Address, NODE_IN_URL } from "../config/targets.ts";
import type { Message } from "./message.ts";

/** How often and how long to try. */
interface SendOptions {
  tries?: number;
  limitMs?: number;
  /** The first pause between tries; each further one is twice as long. */
  pauseMs?: number;
}

/** Why a try failed, with no secret in it. */
interface Failure {
  problem: string;
  /** The least pause before another try; absent if another cannot help. */
  retryMs?: number;
  /** The new id of a Telegram group that has become a supergroup. */
  movedTo?: number;
}

/** How a try has ended: with a failure, or with none. */
type Sent = Failure | undefined;

type Telegram = Address & { type: "telegram" };

const TRY_MS = 10_000;
const LONGEST_PAUSE_MS = 300_000;
const TELEGRAM_CHARACTERS = 4096;
const MAX_ANSWER_BYTES = 1 << 20;
/** The events for which a phone is not to buzz. */
const ROUTINE = ["cleared", "reading", "heartbeat"];
/** Nor is it to buzz for what the user has just done: these ends, and the end of a trouble that needed a hand. */
const BY_THE_USER: Record<string, string[]> = {
  ended: ["stop", "exit", "goal-removed"],
  recovered: ["dialog", "unprompted", "loop-dropped", "goal-paused", "gave-up", "not-restarted", "hooks-gone", "fault"],
};

/** One try. Gives what went wrong, or nothing if all went well. */
export async function sendOnce(target: Address, message: Message, limitMs = TRY_MS): Promise<Sent> {
  try {
    if (target.type === "command") return await runCommand(target.command, message, limitMs);
    if (target.type === "telegram") return await postToTelegram(target, message, limitMs);
    const url = target.url.replaceAll(NODE_IN_URL, encodeURIComponent(message.node));
    const response = await post(url, target.headers, message, limitMs);
    await response.body?.cancel().catch(() => {});
    return failureOf(response);
  } catch (error) {
    // A runtime's own message may hold the URL or the arguments, so only its kind is passed on.
    if (target.type === "command") return { problem: "the command could not start", retryMs: 0 };
    const timedOut = error instanceof Error && ["TimeoutError", "AbortError"].includes(error.name);
    return { problem: timedOut ? "no answer came in time" : "the connection failed", retryMs: 0 };
  }
}

/** Sends a message. Gives the last problem, which holds no secret, or nothing if all went well. */
export async function sendMessage(target: Address, message: Message, options: SendOptions = {}) {
  const { tries = 4, limitMs = TRY_MS, pauseMs = 1000 } = options;
  for (let count = 1;; count++) {
    const failure = await sendOnce(target, message, limitMs);
    if (!failure) return undefined;
    const { problem, retryMs = Infinity } = failure;
    if (count >= tries || retryMs > LONGEST_PAUSE_MS) return count > 1 ? `${problem}, after ${count} tries` : problem;
    await sleep(Math.max(retryMs, pauseMs * 2 ** (count - 1)));
  }
}

/** `Retry-After` is seconds or a date. A date is held against the server's own clock, where it gives one. */
function retryAfterMs(headers: Headers): number {
  const value = headers.get("retry-after") ?? "0";
  if (!Number.isNaN(Number(value))) return Number(value) * 1000;
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  return Math.max(0, Date.parse(value) - now) || 0;
}

function failureOf({ ok, status, headers }: Response): Sent {
  if (ok) return undefined;
  // Any other refusal may pass: it may be a captive portal's, or last only until a token is mended.
  const isOfMessage = [400, 413, 422].includes(status);
  return { problem: `HTTP ${status}`, retryMs: isOfMessage ? undefined : retryAfterMs(headers) };
}

function post(url: string, extraHeaders: Record<string, string>, body: unknown, limitMs: number): Promise<Response> {
  const headers = new Headers({ "content-type": "application/json" });
  for (const [name, value] of Object.entries(extraHeaders)) headers.set(name, value);
  // A redirect is not followed, as it would carry the headers to another host.
  const options = { method: "POST", headers, body: JSON.stringify(body), redirect: "manual" } as const;
  return fetch(url, { ...options, signal: AbortSignal.timeout(limitMs) });
}

/** Telegram's answer, which is short. A server that is not Telegram may send without end. */
async function answerOf({ body }: Response): Promise<Json> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of body ?? []) {
    size += part.length;
    if (size > MAX_ANSWER_BYTES) return { description: "it is above the limit of 1 MB" };
    parts.push(part);
  }
  return parseObject(Buffer.concat(parts).toString());
}

async function callTelegram({ baseUrl, token, chatId }: Telegram, message: Message, limitMs: number): Promise<Sent> {
  const isSilent = ROUTINE.includes(message.event) || BY_THE_USER[message.event]?.includes(message.reason);
  const text = message.text.length > TELEGRAM_CHARACTERS
    ? `${cutText(message.text, TELEGRAM_CHARACTERS - 1)}…`
    : message.text;
  const body = { chat_id: chatId, text, disable_notification: isSilent || undefined };
  const response = await post(`${baseUrl}/bot${token}/sendMessage`, {}, body, limitMs);
  // An answer that is cut off after a good status must not make us send twice.
  const answer = await answerOf(response).catch(() => object({ ok: response.ok }));
  const failure = failureOf(response);
  if (!failure && answer.ok === true) return undefined;
  const description = string(answer.description).replaceAll(token, "…").slice(0, 200);
  const { retry_after, migrate_to_chat_id } = object(answer.parameters);
  return {
    problem: [failure?.problem ?? "the answer was not ok", description].filter(Boolean).join(", "),
    // Telegram also answers 400 until the user has pressed Start in the chat, so no refusal is taken for final.
    retryMs: Number(retry_after) * 1000 || (failure?.retryMs ?? 0),
    movedTo: Number(migrate_to_chat_id) || undefined,
  };
}

/** Sends the message's text. A group that became a supergroup gets it at its new id, and the failure names that id. */
async function postToTelegram(target: Telegram, message: Message, limitMs: number): Promise<Sent> {
  const failure = await callTelegram(target, message, limitMs);
  if (!failure?.movedTo) return failure;
  const second = await callTelegram({ ...target, chatId: `${failure.movedTo}` }, message, limitMs);
  const outcome = second ? `that failed too (${second.problem})` : "the message was sent there";
  return {
    problem: `the group has moved to chat ${failure.movedTo}, and ${outcome}. Make that the "chatId"`,
    retryMs: second?.retryMs,
  };
}

/**
 * One try at a command, with the message on its standard input. It gets a process group of its own, so that all it
 * started ends with the time limit. Until then, what it left in the background may go on.
 */
async function runCommand([program = "", ...argv]: string[], message: Message, limitMs: number): Promise<Sent> {
  const deadline = performance.now() + limitMs;
  const child = spawn(program, argv, { stdio: ["pipe", "ignore", "ignore"], detached: true, cwd: "/" });
  const { pid } = child;
  if (!pid) {
    const [error] = await once(child, "error");
    return { problem: `the command could not start (${codeOf(error)})`, retryMs: 0 };
  }
  // A command need not read its input.
  child.stdin?.on("error", () => {}).end(`${JSON.stringify(message)}\n`);
  const limit = setTimeout(() => signal(-pid, "SIGKILL"), limitMs);
  const [code] = await once(child, "exit");
  clearTimeout(limit);
  while (performance.now() < deadline && signal(-pid, 0)) await sleep(50);
  signal(-pid, "SIGKILL");
  if (code === 0) return;
  return { problem: code === null ? "the command did not end in time" : `the command exited with ${code}`, retryMs: 0 };
}
