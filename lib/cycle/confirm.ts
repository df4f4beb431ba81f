import { ownHandoff } from "../base/paths.ts";
import { messageOf, remove } from "../base/runtime.ts";
import { promptsSince } from "../claude/turn.ts";
import { archive, archiveUnused } from "../state/archive.ts";
import { readHandoff } from "../state/handoffs.ts";
import type { Lane } from "../lane/lane.ts";
import { confirmed } from "../lane/moves.ts";
import type { Request } from "../lane/request.ts";
import { ensureWorker } from "../state/commit.ts";
import { type Hook, update } from "./hook.ts";

/** Claude Code shrinks more than 10,000 characters to a preview. */
const ROOM = 9_900;

function carryOver({ transcript }: Lane, { since }: Request): string {
  const items = promptsSince(transcript, since).map(({ prompt, answer }) =>
    `<prompt>\n${prompt}\n</prompt>\n` +
    (answer ? `<answer>\n${answer}\n</answer>` : "It got no answer: check whether it was carried out.")
  );
  if (items.length === 0) return "";
  const heading = "The old session also got these prompts just before the clear. Do not run an answered one again.";
  return [heading, ...items].join("\n");
}

/** What the new session is told. A part that does not fit is given by its path, whole. */
function briefing(lane: Lane, request: Request, archived: string, keep: (text: string) => string): string {
  const { path, at, text } = request.handoff;
  const when = new Date(at).toISOString();
  const intro = [
    `next-cycle cleared this session's context. The old session wrote the handoff below at ${when}, to ${path}.`,
    `Its transcript, should you need a detail, is ${lane.transcript}.`,
    lane.loop === "running" && "The loop's wake-up or cron is still scheduled. Do not start a second loop.",
    lane.loop === "ended" && "The loop has ended. Do not start it again.",
    lane.tasks.length > 0 && `Background tasks that were still running:\n${lane.tasks.slice(0, 20).join("\n")}`,
  ].filter(Boolean).join("\n");
  let later;
  try {
    later = carryOver(lane, request);
  } catch (error) {
    later = `Prompts that came after the handoff could not be listed: ${messageOf(error)}`;
  }
  const inline = `<handoff>\n${text}\n</handoff>`;
  const pointer = `The handoff is too long to show. Read all of it before anything else: ${archived}`;
  const handoff = intro.length + inline.length + (later ? 500 : 0) <= ROOM ? inline : pointer;
  if (intro.length + handoff.length + later.length > ROOM) {
    later = `The old session got more prompts after the handoff. Read them, with their answers, now: ${keep(later)}`;
  }
  return [intro, handoff, later].filter(Boolean).join("\n\n");
}

/** Counts the clear that began this session as ours, if a request is open, and gives the briefing, once. */
export function confirm(hook: Hook): string | undefined {
  const { dirs, place, lane: old } = hook;
  const { request } = old;
  if (!request) return;
  // The archive comes first: a crash after it loses nothing, and the next prompt's hook confirms instead.
  const archived = archive(dirs, request.id, request.handoff.text);
  const text = briefing(old, request, archived, (text) => archive(dirs, `${request.id}-prompts`, text));
  const { lane, result: won } = update(hook, (change) => {
    const open = change.lane.request !== undefined;
    if (open) confirmed(change, place, archived);
    return open;
  }, { enter: false });
  if (!won) return;
  try {
    const own = ownHandoff(dirs, place.key);
    if (readHandoff(own)?.text === request.handoff.text) remove(own);
    else archiveUnused(dirs, place.key);
    ensureWorker(dirs, lane);
  } catch (error) {
    hook.messages?.push(`Could not tidy up after the clear: ${messageOf(error)}`);
  }
  return text;
}
