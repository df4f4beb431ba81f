/** What is sent, and the targets that this node sends it to. */
import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { newId, peekJson, string } from "../core/runtime.ts";
import { clockText } from "../base/format.ts";
import { configPath, type Dirs, recordPath } from "../base/paths.ts";
import { aimed, causeOf } from "../base/remedy.ts";
import { readConfig } from "../config/load.ts";
import { parseTarget, type Target, targetEntries } from "../config/targets.ts";
import { type Entry, SENT_AS } from "../lane/entry.ts";
import { timed } from "../lane/reports.ts";

/** An alert that is sent later than this says when it happened. */
const LATE_MS = 60_000;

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

/** The message about a journal entry. It is read elsewhere, so its remedies name the node's SSH alias, if it has one. */
export function messageOfEntry(dirs: Dirs, entry: Entry): Message {
  const { ts, lane, project, name, tokens, window, percent, reason } = entry;
  const alias = aliasOf(dirs);
  const node = nodeName(dirs);
  const event = SENT_AS[entry.event] ?? entry.event;
  const aim = alias ? { nodeFlags: `--nodes ${alias}`, ssh: [`ssh ${alias}`], lane } : { lane };
  const when = Date.now() - Date.parse(ts) > LATE_MS ? ` (This happened at ${clockText(Date.parse(ts))}.)` : "";
  const text = `${node} · ${name || project.split("/").at(-1)}: ${aimed(timed(entry, Date.parse(ts)), aim)}${when}`;
  const ctx_pct = percent === null ? null : Math.round(percent * 100) / 100;
  return { id: newId(), node, event, ts, lane, project, ctx_pct, tokens, window, reason, text };
}

/** A message that a verb sends, which is about no one lane. */
export function messageOfVerb(node: string, event: string, verb: string, text: string): Message {
  const blank = { lane: null, project: null, ctx_pct: null, tokens: null, window: null };
  return { id: newId(), node, event, ts: new Date().toISOString(), ...blank, reason: verb, text };
}

/** An entry of `notify` in config.json: a target, or what is wrong with it. */
export interface StoredTarget {
  /** Its place in the list, from 1. */
  number: number;
  id: string;
  target?: Target;
  problem?: string;
}

function shortHash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 6);
}

/** A name for where a target sends to, whatever its events. It is the same on every node, and gives no secret away. */
export function targetId(target: Target): string {
  if (target.type === "command") return shortHash(target.command);
  if (target.type === "telegram") return shortHash([target.baseUrl, target.token, target.chatId]);
  const headers = Object.entries(target.headers).map(([name, text]) => `${name.toLowerCase()}: ${text}`);
  return shortHash([target.url, ...headers.sort()]);
}

/** This node's targets. A fault in another setting, or in another target, keeps none of them from being used. */
export function storedTargets(dirs: Dirs): StoredTarget[] {
  return targetEntries(readConfig(dirs), configPath(dirs)).map((entry, index) => {
    try {
      const target = parseTarget(entry);
      return { number: index + 1, id: targetId(target), target };
    } catch (error) {
      return { number: index + 1, id: shortHash(entry), problem: causeOf(error) };
    }
  });
}

/** The same, but while config.json cannot be read, one target that is not valid stands in for those that it may have. */
export function readTargets(dirs: Dirs): StoredTarget[] {
  try {
    return storedTargets(dirs);
  } catch (error) {
    return [{ number: 1, id: "config", problem: causeOf(error) }];
  }
}

/** The SSH alias that this node was installed under. A damaged record gives none. */
export function aliasOf(dirs: Dirs): string {
  return string(peekJson(recordPath(dirs)).node);
}

/** This node's name in tables and notifications. */
export function nodeName(dirs: Dirs): string {
  return aliasOf(dirs) || hostname().replace(/\..*/, "");
}
