/** The `notify` setting. Errors name the field and never the value, which may be a secret. */
import { array, type Json, object, string } from "../core/json.ts";
import { checkFields } from "../base/edited_json.ts";

/** What a target can ask for. */
export const NOTIFY_EVENTS = ["reading", "cleared", "report", "recovered", "ended", "heartbeat"] as const;
/** One of `NOTIFY_EVENTS`. */
export type NotifyEvent = typeof NOTIFY_EVENTS[number];

/** Where a message goes. */
export type Address =
  | { type: "webhook"; url: string; headers: Record<string, string> }
  | { type: "telegram"; token: string; chatId: string; baseUrl: string }
  | { type: "command"; command: string[] };

/** One entry of the `notify` setting. */
export type Target = Address & { events: NotifyEvent[] };

/** In a webhook's URL, this stands for the node's name. */
export const NODE_IN_URL = "{node}";

/** Each type's own fields, and the events that it gets if it names none. A program gets no event that is new to it. */
export const TARGET_TYPES: Record<Address["type"], { fields: string[]; events: NotifyEvent[] }> = {
  telegram: { fields: ["token", "chatId", "baseUrl"], events: ["cleared", "report", "recovered", "ended"] },
  webhook: { fields: ["url", "headers"], events: ["cleared", "report"] },
  command: { fields: ["command"], events: ["cleared", "report"] },
};

function parseUrl(name: string, value: unknown): string {
  const url = string(value).trim();
  if (/^https?:\/\/[^/]*@/i.test(url)) throw new Error(`"${name}" holds a login. Put it in an Authorization header`);
  if (!/^https?:\/\/[^\s/]\S*$/i.test(url)) throw new Error(`"${name}" must be an http:// or https:// address`);
  return url;
}

function parseWebhook(entry: Json): Address {
  const given = entry.headers || {};
  const headers = Object.entries(object(given)).map(([name, text]) => [name, string(text)] as const);
  const valid = headers.every(([name, text]) => /^[\w.-]+$/.test(name) && /^[ -~]+$/.test(text));
  if (!valid || object(given) !== given) throw new Error('"headers" must map names to single lines of ASCII text');
  return { type: "webhook", url: parseUrl("url", entry.url), headers: Object.fromEntries(headers) };
}

function parseTelegram(entry: Json): Address {
  const token = string(entry.token).trim();
  const chatId = typeof entry.chatId === "number" ? `${entry.chatId}` : string(entry.chatId).trim();
  if (!/^[\w:-]+$/.test(token)) throw new Error('"token" must be the bot\'s token, as BotFather gave it');
  if (!chatId) throw new Error('"chatId" must be the id of the chat');
  const baseUrl = parseUrl("baseUrl", entry.baseUrl ?? "https://api.telegram.org").replace(/\/+$/, "");
  return { type: "telegram", token, chatId, baseUrl };
}

function parseCommand(entry: Json): Address {
  const command = array(entry.command);
  if (!command[0] || command.some((word) => typeof word !== "string")) {
    throw new Error('"command" must be a list of strings, like ["/path/to/program", "--flag"]');
  }
  if (/^[^/]+\//.test(string(command[0]))) {
    throw new Error('"command" must start with an absolute path, or a name on PATH');
  }
  return { type: "command", command: command.map(string) };
}

const PARSERS = { webhook: parseWebhook, telegram: parseTelegram, command: parseCommand };

function parseEvent(name: unknown): NotifyEvent {
  const event = NOTIFY_EVENTS.find((event) => event === string(name).trim().toLowerCase());
  if (!event) throw new Error(`"events" may hold ${NOTIFY_EVENTS.join(", ")}`);
  return event;
}

/** The type of that name, in any case. */
export function parseTargetType(name: unknown): Address["type"] {
  const type = string(name).trim().toLowerCase();
  if (!Object.hasOwn(TARGET_TYPES, type)) throw new Error('"type" must be webhook, telegram or command');
  return type as Address["type"];
}

/** Checks one target. It throws the end of a sentence. */
export function parseTarget(value: unknown): Target {
  const entry = object(value);
  const type = parseTargetType(entry.type);
  checkFields(entry, ["type", "events", ...TARGET_TYPES[type].fields], "it");
  const events = [entry.events ?? TARGET_TYPES[type].events].flat().map(parseEvent);
  return { ...PARSERS[type](entry), events };
}

/** The entries of the `notify` setting, unchecked. */
export function targetEntries({ notify = [] }: Json, path: string): unknown[] {
  if (!Array.isArray(notify)) throw new Error(`notify in ${path} must be a list, like [{"type": "webhook", …}].`);
  return notify;
}
