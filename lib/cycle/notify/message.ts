import { newId } from "../../base/files.ts";
import { aimRemedies } from "../../base/remedy.ts";
import type { NotifyEvent } from "../../config/targets.ts";
import type { Entry } from "../../state/journal.ts";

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

/** The `notify` event that each journal event is sent as. */
export const SENT_AS: Record<string, NotifyEvent> = {
  stop: "reading",
  cleared: "cleared",
  report: "report",
  recovered: "recovered",
  heartbeat: "heartbeat",
};

/** The message about a journal entry. It is read elsewhere, so its remedies name the node's SSH alias, if it has one. */
export function messageOfEntry(node: string, alias: string | undefined, event: NotifyEvent, entry: Entry): Message {
  const { ts, lane, project, tokens, window, percent, reason } = entry;
  const sentence = aimRemedies(entry.text, { nodeFlags: alias && `--nodes ${alias}`, lane });
  const text = `${node} · ${project.split("/").at(-1)}: ${sentence}`;
  const ctx_pct = percent === null ? null : Math.round(percent * 100) / 100;
  return { id: newId(), node, event, ts, lane, project, ctx_pct, tokens, window, reason, text };
}

/** A message that a verb sends, which is about no one lane. */
export function messageOfVerb(node: string, event: string, verb: string, text: string): Message {
  const blank = { lane: null, project: null, ctx_pct: null, tokens: null, window: null };
  return { id: newId(), node, event, ts: new Date().toISOString(), ...blank, reason: verb, text };
}
