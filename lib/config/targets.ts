import { array, object, string } from "../base/files.ts";
import { nearest } from "../base/format.ts";

const EVENTS = ["reading", "cleared", "report", "recovered", "heartbeat"] as const;
export type NotifyEvent = typeof EVENTS[number];

/** One entry of the `notify` setting. */
export type Target =
  & { events: NotifyEvent[] }
  & (
    | { type: "webhook"; url: string; headers: Record<string, string> }
    | { type: "telegram"; token: string; chatId: string; baseUrl: string }
    | { type: "command"; command: string[] }
  );

const FIELDS = new Map([
  ["webhook", ["url", "headers"]],
  ["telegram", ["token", "chatId", "baseUrl"]],
  ["command", ["command"]],
]);

/** Checks the `notify` setting. Its errors name the field and never the value, which may be a secret. */
export function parseTargets(value: unknown, path: string): Target[] {
  if (!Array.isArray(value)) throw new Error(`notify in ${path} must be a list, like [{"type": "webhook", …}].`);
  return value.map(object).map((entry, index): Target => {
    const refuse = (problem: string): never => {
      throw new Error(`notify entry ${index + 1} in ${path}: ${problem}.`);
    };
    const type = string(entry.type).trim().toLowerCase();
    const fields = ["type", "events", ...FIELDS.get(type) ?? refuse('"type" must be webhook, telegram or command')];
    for (const name of Object.keys(entry)) {
      if (!fields.includes(name)) refuse(`unknown field "${name}". The nearest is "${nearest(name, fields)}"`);
    }
    const events = [entry.events ?? ["cleared", "report"]].flat().map((name) =>
      EVENTS.find((event) => event === string(name).toLowerCase()) ?? refuse(`"events" may hold ${EVENTS.join(", ")}`)
    );
    const url = (name: string, fallback?: string): string => {
      const text = string(entry[name] ?? fallback).trim();
      if (/^https?:\/\/[^/]*@/i.test(text)) refuse(`"${name}" holds a login; put it in an Authorization header`);
      return /^https?:\/\/[^\s/]\S*$/i.test(text) ? text : refuse(`"${name}" must be an http:// or https:// address`);
    };
    if (type === "webhook") {
      const headers = Object.entries(object(entry.headers)).map(([name, text]) => [name, string(text)] as const);
      const valid = headers.every(([name, text]) => /^[\w.-]+$/.test(name) && /^[ -~]+$/.test(text));
      if (!valid || (entry.headers && object(entry.headers) !== entry.headers)) {
        refuse('"headers" must map names to single lines of ASCII text');
      }
      return { type, events, url: url("url"), headers: Object.fromEntries(headers) };
    }
    if (type === "telegram") {
      const token = string(entry.token).trim();
      const chatId = typeof entry.chatId === "number" ? `${entry.chatId}` : string(entry.chatId).trim();
      if (!/^[\w:-]+$/.test(token)) refuse('"token" must be the bot\'s token, as BotFather gave it');
      if (!chatId) refuse('"chatId" must be the id of the chat');
      return { type, events, token, chatId, baseUrl: url("baseUrl", "https://api.telegram.org").replace(/\/+$/, "") };
    }
    const command = array(entry.command);
    if (!command[0] || command.some((word) => typeof word !== "string")) {
      refuse('"command" must be a list of strings, like ["/path/to/program", "--flag"]');
    }
    return { type: "command", events, command: command.map(string) };
  });
}
