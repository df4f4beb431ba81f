/** Sending one message to one target, with bounded retries. */
import { sleep } from "../base/runtime.ts";
import type { Address } from "../config/targets.ts";
import { type Message, messageOfVerb } from "./notify/message.ts";
import { type Failure, postToTelegram, postToWebhook } from "./notify/post.ts";
import { runCommand } from "./notify/run_command.ts";

/** How often and how long to try. */
export interface SendOptions {
  tries?: number;
  limitMs?: number;
  /** The first pause between tries; each further one is twice as long. */
  pauseMs?: number;
}

const LONGEST_PAUSE_MS = 300_000;

/** What `doctor --notify` sends. */
export function testMessage(node: string): Message {
  return messageOfVerb(node, "test", "doctor", `${node}: a test message from next-cycle.`);
}

async function sendOnce(target: Address, message: Message, limitMs: number): Promise<Failure | undefined> {
  try {
    if (target.type === "command") return await runCommand(target.command, message, limitMs);
    if (target.type === "webhook") return await postToWebhook(target, message, limitMs);
    return await postToTelegram(target, message, limitMs);
  } catch (error) {
    // A runtime's own message may hold the URL or the arguments, so only its kind is passed on.
    if (target.type === "command") return { problem: "the command could not start" };
    const timedOut = error instanceof Error && ["TimeoutError", "AbortError"].includes(error.name);
    return { problem: timedOut ? "no answer in time" : "the connection failed", retryMs: 0 };
  }
}

/** Sends a message. Gives the last problem, which holds no secret, or nothing if all went well. */
export async function send(target: Address, message: Message, options: SendOptions = {}): Promise<string | undefined> {
  const { tries = 4, limitMs = 10_000, pauseMs = 1000 } = options;
  for (let count = 1;; count++) {
    const failure = await sendOnce(target, message, limitMs);
    if (!failure) return undefined;
    const { problem, retryMs = Infinity } = failure;
    if (count >= tries || retryMs > LONGEST_PAUSE_MS) return count > 1 ? `${problem}, after ${count} tries` : problem;
    await sleep(Math.max(retryMs, pauseMs * 2 ** (count - 1)));
  }
}
