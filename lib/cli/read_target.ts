/** Getting a notify target from the user. It holds secrets, so it comes on standard input and is never shown. */
import process from "node:process";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { readAllInput } from "../core/input.ts";
import type { Json } from "../core/json.ts";
import { parseEdited } from "../base/edited_json.ts";
import { NOTIFY_EVENTS, parseTargetType, TARGET_TYPES } from "../config/targets.ts";
import { printError } from "./terminal.ts";

type Ask = (question: string, options?: { secret: boolean }) => Promise<string>;

async function askAddress(type: string, ask: Ask): Promise<Json> {
  if (type === "telegram") {
    const token = await ask("The bot's token (not shown)", { secret: true });
    return { token, chatId: await ask("The chat's id") };
  }
  if (type === "command") return { command: [await ask("The program's path")] };
  const url = await ask("The URL (not shown)", { secret: true });
  const login = await ask("An Authorization header, or Enter for none (not shown)", { secret: true });
  return login ? { url, headers: { Authorization: login } } : { url };
}

async function askFields(ask: Ask): Promise<Json> {
  const type = parseTargetType(await ask("telegram, webhook or command?"));
  const entry = { type, ...await askAddress(type, ask) };
  const usual = TARGET_TYPES[type].events.join(", ");
  const events = await ask(`Which of ${NOTIFY_EVENTS.join(", ")}? Enter gives ${usual}.`);
  return events ? { ...entry, events: events.split(/[ ,]+/) } : entry;
}

async function askOnTerminal(): Promise<Json> {
  let hidden = false;
  // Readline echoes what is typed to its output, so that is where a secret is held back.
  const output = new Writable({
    write(chunk, _encoding, done) {
      if (!hidden) process.stderr.write(chunk);
      done();
    },
  });
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0, prompt: "> " });
  reader.on("SIGINT", () => reader.close());
  const lines = reader[Symbol.asyncIterator]();
  try {
    return await askFields(async (question, { secret } = { secret: false }) => {
      printError(question);
      reader.prompt();
      hidden = secret;
      const { value, done } = await lines.next();
      hidden = false;
      if (secret || done) process.stderr.write("\n");
      if (done) throw new Error("the questions were not finished");
      return value.trim();
    });
  } finally {
    reader.close();
  }
}

/** One entry for `notify`, unchecked: JSON from a pipe, or the answers to a few questions on a terminal. */
export async function readTarget(): Promise<Json> {
  if (process.stdin.isTTY) return await askOnTerminal();
  const text = await readAllInput(1, { fatal: true });
  if (!text.trim()) throw new Error('standard input is empty. Give it JSON, like {"type": "webhook", "url": "…"}');
  return parseEdited(text, "standard input");
}
