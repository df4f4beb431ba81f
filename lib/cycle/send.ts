import { spawn } from "node:child_process";
import { newId, object, parseObject, string } from "../base/files.ts";
import { codeOf, messageOf, sleep } from "../base/runtime.ts";
import type { Target } from "../config/targets.ts";
import type { Entry } from "../state/journal.ts";

/** What a target is sent. It never holds text of a prompt or a handoff. */
export interface Message {
  /** The same in every retry, so that a receiver can drop a double. */
  id: string;
  node: string;
  event: string;
  ts: string;
  lane: string | null;
  project: string | null;
  ctx_pct: number | null;
  tokens: number | null;
  window: number | null;
  reason: string;
  text: string;
}

export interface SendOptions {
  tries?: number;
  limitMs?: number;
  /** The first pause between tries; each further one is twice as long. */
  pauseMs?: number;
}

/** `retryMs` is the least pause before another try; absent if another cannot help. */
type Failure = { problem: string; retryMs?: number };

const TELEGRAM_CHARACTERS = 4096;
const LONGEST_PAUSE_MS = 300_000;

export function messageOfEntry(node: string, event: string, entry: Entry): Message {
  const { ts, lane, project, tokens, window, percent, reason } = entry;
  const text = `${node} · ${project.split("/").at(-1)}: ${entry.text}`;
  const ctx_pct = percent === null ? null : Math.round(percent * 100) / 100;
  return { id: newId(), node, event, ts, lane, project, ctx_pct, tokens, window, reason, text };
}

export function testMessage(node: string): Message {
  const blank = { lane: null, project: null, ctx_pct: null, tokens: null, window: null };
  const text = `${node}: a test message from next-cycle.`;
  return { id: newId(), node, event: "test", ts: new Date().toISOString(), ...blank, reason: "doctor", text };
}

async function post(url: string, headers: Record<string, string>, body: unknown, limitMs: number) {
  const all = new Headers({ "content-type": "application/json" });
  for (const [name, value] of Object.entries(headers)) all.set(name, value);
  // A redirect is not followed, as it would carry the headers to another host.
  const options = { method: "POST", headers: all, body: JSON.stringify(body), redirect: "manual" } as const;
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(limitMs) });
  const { status } = response;
  const again = status === 408 || status === 429 || status >= 500;
  const retryMs = again ? Number(response.headers.get("retry-after")) * 1000 || 0 : undefined;
  return { response, failure: response.ok ? undefined : { problem: `HTTP ${status}`, retryMs } };
}

function runCommand(
  [program = "", ...argv]: string[],
  message: Message,
  limitMs: number,
): Promise<Failure | undefined> {
  return new Promise((resolve) => {
    const child = spawn(program, argv, { stdio: ["pipe", "ignore", "ignore"] });
    const timer = setTimeout(() => child.kill("SIGKILL"), limitMs);
    const end = (failure?: Failure): void => (clearTimeout(timer), resolve(failure));
    child.on("error", (error) => end({ problem: `the command could not start (${codeOf(error)})` }));
    child.on("exit", (code) => {
      const problem = code === null ? "the command did not end in time" : `the command exited with ${code}`;
      end(code === 0 ? undefined : { problem, retryMs: 0 });
    });
    child.stdin?.on("error", () => {}).end(`${JSON.stringify(message)}\n`);
  });
}

async function sendOnce(target: Target, message: Message, limitMs: number): Promise<Failure | undefined> {
  try {
    if (target.type === "command") return await runCommand(target.command, message, limitMs);
    if (target.type === "webhook") {
      const { response, failure } = await post(target.url, target.headers, message, limitMs);
      await response.body?.cancel().catch(() => {});
      return failure;
    }
    const { text: whole } = message;
    const text = whole.length > TELEGRAM_CHARACTERS
      ? `${whole.slice(0, TELEGRAM_CHARACTERS - 1).replace(/[\ud800-\udbff]$/, "")}…`
      : whole;
    const url = `${target.baseUrl}/bot${target.token}/sendMessage`;
    const { response, failure } = await post(url, {}, { chat_id: target.chatId, text }, limitMs);
    const answer = parseObject(await response.text().catch(() => response.ok ? '{"ok": true}' : ""));
    if (!failure && answer.ok === true) return;
    const description = string(answer.description).replaceAll(target.token, "…").slice(0, 200);
    const problem = [failure?.problem ?? "the answer was not ok", description].filter(Boolean).join(", ");
    return { problem, retryMs: Number(object(answer.parameters).retry_after) * 1000 || failure?.retryMs };
  } catch (error) {
    // A runtime's own message may hold the URL, so only its kind is passed on.
    const kind = `${error instanceof Error && error.name} ${codeOf(error)} ${messageOf(error)}`;
    const problem = /^(Timeout|Abort)Error/.test(kind) ? "no answer in time" : "the connection failed";
    return { problem, retryMs: 0 };
  }
}

/** Sends a message, with a time limit and bounded retries. Gives the last problem, which holds no secret. */
export async function send(target: Target, message: Message, options: SendOptions = {}): Promise<string | undefined> {
  const { tries = 4, limitMs = 10_000, pauseMs = 1000 } = options;
  for (let count = 1;; count++) {
    const failure = await sendOnce(target, message, limitMs);
    if (!failure) return;
    const { problem, retryMs = Infinity } = failure;
    if (count >= tries || retryMs > LONGEST_PAUSE_MS) return count > 1 ? `${problem}, after ${count} tries` : problem;
    await sleep(Math.max(retryMs, pauseMs * 2 ** (count - 1)));
  }
}
