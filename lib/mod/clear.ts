/** The clear in place, `/clear` as its one fallback, and the briefing that follows either. */
import type { SessionCompactInput, SessionCompactResult, SessionLoadResult } from "claude-code";
import type { Keepsakes } from "../lane/briefing.ts";
import { onCleared } from "../lane/clearing.ts";
import { isPaused, isUnattended, newContext } from "../lane/lane.ts";
import { onGoalEnded } from "../lane/turn.ts";
import { askPlace, askUsage, readGoal } from "./ask.ts";
import { archiveHandoff, gather, keepWords } from "./keepsakes.ts";
import { type Api, hear, note, type Owner, publish, read, remove, replaceFile, tellModel } from "./owner.ts";

/** What we give `/compact`, by which we know that compaction from any other. */
export const OUR_COMPACTION = "for next-cycle";
export const PUT_OFF = { skip: "next-cycle has put the clear off." };

/** Removes the marker that the user's script looks for, if it names this lane. Two lanes may share its path. */
export async function removeMarker($: Api, { lane, settings }: Owner): Promise<void> {
  if (settings.driver === "marker" && await read($, settings.marker) === `${lane.key}\n`) {
    await remove($, settings.marker);
  }
}

function fallBack($: Api, owner: Owner, why: string): void {
  const text = `It is cleared with /clear, because ${why}. That loses the hooks of skills, such as a guard.`;
  owner.lane.view.fallback = why;
  note(owner, { event: "fallback", reason: "clear", text });
  $.ui.log(text);
}

/** Starts a compaction for `answerCompaction` to answer. Gives what is still to be done, if that did not happen. */
async function clearInPlace($: Api, owner: Owner): Promise<Owner["clearing"]> {
  owner.clearing = "compact";
  try {
    await $.command.run({ command: "compact", args: OUR_COMPACTION });
  } catch (error) {
    if (owner.wasEscaped) throw error;
    fallBack($, owner, "/compact is disabled");
    return "clear";
  }
  if (!owner.clearing) return;
  fallBack($, owner, "another mod answers every compaction");
  // The conversation is that mod's summary by now, so it needs the briefing even if a prompt comes first.
  return "clear-anyway";
}

/** The step `clear`. Claude Code runs our command once the turn has ended, and after any prompt that was typed. */
export async function clear($: Api, owner: Owner): Promise<void> {
  const { lane, settings } = owner;
  const wantsInPlace = (settings.driver === "auto" || settings.driver === "mod") && !lane.view.fallback;
  if (wantsInPlace && lane.view.hearsHooks === false) {
    fallBack($, owner, "managed settings or a Team login keep compactions from mods");
  }
  const isInPlace = wantsInPlace && lane.view.hearsHooks;
  const reason = settings.driver === "marker" ? "marker" : isInPlace ? "mod" : "clear";
  note(owner, { event: "sent", reason, text: "The clear was begun." });
  if (reason === "marker") {
    await replaceFile($, settings.marker, `${lane.key}\n`);
    if (lane.clear) lane.clear.waitsFor = "script";
    return;
  }
  try {
    owner.clearing = isInPlace ? await clearInPlace($, owner) : "clear";
    if (!owner.clearing) return;
    // Auto mode's classifier reads no note of ours, but it takes the words after `/clear` for the user's.
    const args = lane.place.permissionMode === "auto" ? await keepWords($, owner) : "";
    await $.command.run({ command: "clear", args });
  } finally {
    owner.clearing = undefined;
  }
}

/** We have the last word: a clear is called off if anything has happened since the gate decided on it. */
function isCalledOff(owner: Owner): boolean {
  if (owner.lane.clear?.waitsFor === "us") return false;
  const text = "The clear was called off, because something else came first.";
  hear(owner, ({ notes }) => notes.push({ event: "withdrawn", reason: "prompt", text }));
  return true;
}

/** Replaces the conversation, with no request to the model. `runHooks` lets other tools' PreCompact hooks run. */
export async function answerCompaction(
  $: Api,
  owner: Owner,
  { messages }: SessionCompactInput,
  runHooks: () => Promise<unknown>,
): Promise<SessionCompactResult> {
  owner.clearing = undefined;
  if (isCalledOff(owner)) return PUT_OFF;
  await runHooks();
  // Without one real reply in the conversation, `--resume` would go on with the default model.
  const isReply = ({ role, text, toolUses }: typeof messages[number]) =>
    role === "assistant" && text && !toolUses.length;
  const reply = owner.lane.clear?.refused ? [] : messages.filter(isReply).slice(-1);
  const { words, briefing, archived } = await gather($, owner, "in-place", messages);
  hear(owner, (change) => onCleared(change, `${words}\n\n${briefing}`.trim(), archived));
  await publish($, owner);
  // The user's words stand alone in the one message that is theirs. The briefing is the model's own.
  const user = { role: "user" as const, text: words || "next-cycle cleared the conversation.", toolUses: [] };
  return { messages: [user, ...reply, { role: "assistant", text: briefing, toolUses: [] }] };
}

/** Forgets a conversation that has been left with no briefing. */
export async function leaveConversation($: Api, owner: Owner, text: string): Promise<void> {
  const handoff = await archiveHandoff($, owner);
  await remove($, owner.paths.words);
  hear(owner, (change) => {
    const { lane } = change;
    lane.context = newContext();
    lane.handoff = lane.clear = lane.answer = undefined;
    onGoalEnded(change, "removed");
    change.notes.push({ event: "start", reason: "clear", text, handoff });
  });
}

/** `/clear` is being run: by us, by a person or by a script. A loop or a goal never begins a context with no briefing. */
export async function followClear(
  $: Api,
  owner: Owner,
  isOurs: boolean,
  load: () => Promise<SessionLoadResult>,
): Promise<SessionLoadResult> {
  const { lane, settings } = owner;
  if (isOurs && owner.clearing === "clear" && isCalledOff(owner)) return PUT_OFF;
  lane.place = await askPlace($, lane.place);
  await askUsage($, owner);
  // A goal that was met at the last Stop must not be set again, and the new transcript would not show that.
  if (owner.goal !== undefined) await readGoal($, owner);
  const { place: { session }, context: { briefing: unread } } = lane;
  const goesOn = isUnattended(lane) && settings.mode === "on" && !isPaused(lane, Date.now());
  const occasion: Keepsakes["occasion"] = lane.clear ? "by-us" : "by-hand";
  const isBriefed = !unread && (lane.clear || goesOn || isOurs);
  const gathered = isBriefed ? await gather($, owner, occasion, await $.session.messages({ last: 200 })) : undefined;

  const loaded = await load();
  if (!loaded.id) return loaded;
  lane.place = await askPlace($, lane.place);
  owner.goal = owner.newestRow = owner.isGoalUnread = undefined;
  owner.unreadErrors = [];
  owner.counted = 0;
  await removeMarker($, owner);
  // A context that is cleared again before its first reply passes its briefing on.
  const text = gathered ? `${gathered.words}\n\n${gathered.briefing}`.trim() : unread?.text;
  if (text === undefined) await leaveConversation($, owner, "Someone cleared the conversation.");
  else {
    const hasWords = isOurs && lane.place.permissionMode === "auto";
    await tellModel($, [hasWords && gathered ? gathered.briefing : text]);
    // `/clear` wipes the screen, perhaps before a person has read the answer to their prompt.
    const last = lane.context.words.at(-1);
    if (isOurs && last?.answer && !last.text.startsWith("/")) $.ui.log(`The last answer was: ${last.answer}`);
    hear(owner, (change) => {
      // `/clear` removes the goal. Whoever clears by hand means that, unless it was we who had held the goal.
      if (!lane.clear && !lane.start) onGoalEnded(change, "removed");
      if (lane.goal !== undefined) lane.start ??= { at: change.now, cause: "held" };
      onCleared(change, text, gathered?.archived ?? lane.handoff?.archived, unread?.previous ?? session);
    });
  }
  await publish($, owner);
  return loaded;
}
